VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo dev)
IMG ?= valkey-operator:$(VERSION)
CONTAINER_TOOL ?= docker
COMMANDS ?= manager valkey-agent kubectl-valkey
PACKAGES ?= ./...
TEST_FLAGS ?=

# One setting for every target, so that they all share one build cache.
export CGO_ENABLED := 0

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory

PROGRAMS := $(CURDIR)/bin/programs
SERVERS := valkey-server-9.0.3 valkey-server-9.1.0
CHART := config/charts/valkey-operator
# A chart can read only its own files, so it gets copies of these. Its templates do the rest.
CHART_SOURCES := config/crd/bases/*.yaml config/rbac/role.yaml config/rbac/user_roles.yaml config/certmanager/rbac.yaml \
	config/webhook/manifests.yaml
GENERATED := api config/crd/bases config/rbac/role.yaml config/webhook/manifests.yaml $(CHART)/generated
SCRIPTS = $(shell grep -rlE '^(\#!/usr/bin/env bash|\# shellcheck shell=)' .ci .tools test)

.PHONY: help build image generate generate-chart check-generated catalog lint test demo FORCE

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Start a cluster, upgrade a legacy object, show what is refused, and form a Valkey cluster
	@$(MAKE) -C test/e2e demo

build: ## Build bin/manager, bin/valkey-agent and bin/kubectl-valkey
	go build -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ $(addprefix ./cmd/,$(COMMANDS))

image: ## Build the operator's image as IMG; BUILD_IMAGE and BASE_IMAGE replace its bases
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) $(if $(BUILD_IMAGE),--build-arg BUILD_IMAGE=$(BUILD_IMAGE)) \
		$(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) -t $(IMG) .

test: ## Run the unit and envtest suites, or those of PACKAGES; fetches the programs that they need
	@.tools/provide "$(PROGRAMS)" etcd kube-apiserver kubectl helm promtool valkey-server valkey-cli
	@servers=; \
	for server in $(SERVERS); do \
		if .tools/provide "$(PROGRAMS)" $$server; then servers+=:"$(PROGRAMS)/$$server"; \
		elif [[ -n $${CI:-} ]]; then exit 1; \
		else echo "Going on without comparing against $$server" >&2; fi; \
	done; \
	servers=$${servers#:}; \
	export PATH="$(PROGRAMS):$$PATH" KUBEBUILDER_ASSETS="$(PROGRAMS)" VALKEY_SERVERS=$${servers:-"$(PROGRAMS)/valkey-server"}; \
	go test -vet=off -timeout 20m $(PACKAGES) $(TEST_FLAGS)

lint: ## Run golangci-lint, go vet and shellcheck
	@.tools/provide bin golangci-lint shellcheck
	bin/shellcheck -x $(SCRIPTS)
	go vet -tags e2e $(PACKAGES)
	@# Its cache holds absolute paths, so one shared between checkouts gives wrong findings.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache bin/golangci-lint run $(PACKAGES)

generate: bin/controller-gen ## Regenerate deep copies, CRDs, RBAC, the webhook configuration and the chart's copies
	bin/controller-gen object paths=./api/v1alpha1 paths=./api/v1alpha2
	go run ./config/crd/generate
	bin/controller-gen rbac:roleName=manager-role webhook \
		paths='{./certs/...,./cmd/manager/...,./controllers/...,./webhooks/...}' \
		output:rbac:dir=config/rbac output:webhook:dir=config/webhook
	@$(MAKE) generate-chart

generate-chart:
	@mkdir -p $(CHART)/generated
	cp $(CHART_SOURCES) $(CHART)/generated
	@find $(CHART)/generated -type f $(foreach file,$(notdir $(wildcard $(CHART_SOURCES))),! -name $(file)) -delete

check-generated: ## Fail if `make generate` changes anything
	@sums() { find $(GENERATED) -type f -exec cksum {} + | sort -k 3; }; \
	before=$$(sums); \
	$(MAKE) generate; \
	diff <(echo "$$before") <(sums) || { echo "These generated files were stale. They are current now; commit them." >&2; exit 1; }

catalog: ## Regenerate api/catalog from real servers
	@.tools/provide "$(PROGRAMS)" $(SERVERS)
	go run ./api/catalog/generate $(addprefix bin/programs/,$(SERVERS))

bin/controller-gen: .tools/go.mod .tools/go.sum
	go -C .tools build -o ../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

bin/golangci-lint: FORCE
	@.tools/provide bin golangci-lint

bin/cert-manager: FORCE
	go build -buildvcs=false -ldflags '-s -w' -o $@ ./test/certmanager/cmd
