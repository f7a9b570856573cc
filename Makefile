VERSION ?= $(shell git describe --tags --always 2>/dev/null || echo dev)
IMG ?= valkey-operator:$(VERSION)
CONTAINER_TOOL ?= $(if $(LOCAL_BASE),buildah,docker)
BUILD_FLAGS ?=
DIST ?= dist
CLI_PLATFORMS ?= $(shell go env GOOS)/$(shell go env GOARCH)
COMMANDS ?= manager valkey-agent valkey-backup kubectl-valkey
PACKAGES ?= ./...
TEST_FLAGS ?=
BENCH_FLAGS ?=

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
	config/webhook/manifests.yaml config/monitoring/alerts.yaml config/monitoring/dashboard.json
GENERATED := api config/crd/bases config/rbac/role.yaml config/webhook/manifests.yaml $(CHART)/generated docs/reference/api.md docs/reference/rules.md
RELEASE_SCRIPT = DIST='$(DIST)' CONTAINER_TOOL='$(CONTAINER_TOOL)' CLI_PLATFORMS='$(CLI_PLATFORMS)' .tools/dist
SCRIPTS = $(shell grep -rlE '^(\#!/usr/bin/env bash|\# shellcheck shell=)' .ci .tools test)

# LOCAL_BASE=1 builds the image with buildah and this machine's Go, and pulls nothing.
ifdef LOCAL_BASE
BUILD_IMAGE := localhost/valkey-operator-build
override BUILD_FLAGS += --pull-never --isolation chroot --volume $(shell go env GOCACHE):/build-cache \
	$(foreach dir,$(shell go env GOROOT GOMODCACHE),--volume $(dir):$(dir):ro)
endif

.PHONY: help build image dist generate generate-chart check-generated catalog lint-tools lint test bench bench-scale bench-backup demo FORCE

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Start a cluster, upgrade a legacy object, show what is refused, and form a Valkey cluster
	@$(MAKE) -C test/e2e demo

build: ## Build bin/manager, bin/valkey-agent, bin/valkey-backup and bin/kubectl-valkey
	go build -buildvcs=false -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ $(addprefix ./cmd/,$(COMMANDS))

image: ## Build the operator's image as IMG; BUILD_IMAGE and BASE_IMAGE replace its bases
	$(if $(LOCAL_BASE),.tools/local-base $(BUILD_IMAGE))
	$(CONTAINER_TOOL) build $(BUILD_FLAGS) --build-arg VERSION=$(VERSION) $(if $(BUILD_IMAGE),--build-arg BUILD_IMAGE=$(BUILD_IMAGE)) \
		$(if $(BASE_IMAGE),--build-arg BASE_IMAGE=$(BASE_IMAGE)) -t $(IMG) .

dist: export VERSION := $(VERSION)
dist: export IMG := $(IMG)
dist: ## Build both charts, install.yaml, the image and the CLI into DIST, all stamped with VERSION
	@$(RELEASE_SCRIPT) check
	@$(MAKE) image
	@$(RELEASE_SCRIPT)

test: ## Run the unit and envtest suites, or those of PACKAGES; fetches the programs that they need
	@.tools/provide "$(PROGRAMS)" etcd kube-apiserver kubectl helm helm-3 promtool prometheus-redis-exporter valkey-server valkey-cli weed \
		redis-server-6.2.6 redis-server-7.4.7 redis-server-8.8.0
	@servers=; \
	for server in $(SERVERS); do \
		if .tools/provide "$(PROGRAMS)" $$server; then servers+=:"$(PROGRAMS)/$$server"; \
		elif [[ -n $${CI:-} ]]; then exit 1; \
		else echo "Going on without comparing against $$server" >&2; fi; \
	done; \
	servers=$${servers#:}; \
	export PATH="$(PROGRAMS):$$PATH" KUBEBUILDER_ASSETS="$(PROGRAMS)" VALKEY_SERVERS=$${servers:-"$(PROGRAMS)/valkey-server"}; \
	go test -vet=off -timeout 20m $(PACKAGES) $(TEST_FLAGS)

bench: ## Time forming, rolling and scaling against the floor, on localkube; see docs/reference/performance.md
	@$(MAKE) -C test/e2e bench PROVIDER=local

bench-scale: ## Measure the operator with 24 and 240 servers, on a bare API server
	@.tools/provide "$(PROGRAMS)" etcd kube-apiserver valkey-server
	@$(MAKE) -s build COMMANDS=manager
	@go build -buildvcs=false -tags e2e -o bin/scale ./test/bench/scale
	@PATH="$(PROGRAMS):$$PATH" KUBEBUILDER_ASSETS="$(PROGRAMS)" bin/scale -manager bin/manager $(BENCH_FLAGS)

bench-backup: ## Time a backup, a recovery and an import against bare tools, and measure their memory
	@.tools/provide "$(PROGRAMS)" valkey-server valkey-cli weed redis-server-8.8.0
	@$(MAKE) -s build COMMANDS=valkey-backup
	@PATH="$(PROGRAMS):$$PATH" go test -vet=off -count=1 -timeout 30m -v ./cmd/valkey-backup -ginkgo.focus 'The benchmark' -measure '$(CURDIR)/bin/valkey-backup' $(BENCH_FLAGS)

lint-tools:
	@.tools/provide bin golangci-lint shellcheck actionlint helm

lint: lint-tools ## Run golangci-lint, go vet, shellcheck, actionlint and helm lint
	bin/shellcheck -x $(SCRIPTS)
	bin/actionlint -shellcheck bin/shellcheck .github/workflows/*.yaml
	bin/helm lint --strict --quiet config/charts/*
	for values in config/charts/valkey-resources/examples/*; do bin/helm lint --strict --quiet config/charts/valkey-resources -f $$values; done
	go vet -tags e2e $(PACKAGES)
	@# Its cache holds absolute paths, so one shared between checkouts gives wrong findings.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache bin/golangci-lint run $(PACKAGES)

generate: bin/controller-gen ## Regenerate deep copies, CRDs, the pages on the API and the rules, RBAC, the webhook configuration and the chart's copies
	bin/controller-gen object paths=./api/v1alpha1 paths=./api/v1alpha2
	go run ./cmd/generate crds
	go run ./cmd/generate api
	go run ./cmd/generate rules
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
	go run ./cmd/generate catalog $(addprefix bin/programs/,$(SERVERS))

bin/controller-gen: .tools/go.mod .tools/go.sum
	go -C .tools build -o ../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@

bin/golangci-lint: FORCE
	@.tools/provide bin golangci-lint

bin/cert-manager: FORCE
	go build -buildvcs=false -ldflags '-s -w' -o $@ ./test/certmanager/cmd
