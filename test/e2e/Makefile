# Each phase can be run alone, and run again. See README.md.
ifndef PROVIDER
PROVIDER := $(shell docker info >/dev/null 2>&1 && echo kind || echo local)
endif
KIND_CLUSTER ?= valkey-operator
NODE_IMAGE ?=
OPERATOR_NS ?= valkey-operator-system
OVERLAY ?= default
TIMEOUT ?= 5m
LABELS ?=
SPEC_FLAGS ?=
export PROVIDER KIND_CLUSTER NODE_IMAGE OPERATOR_NS OVERLAY TIMEOUT
# As in the top Makefile, so that both share one build cache.
export CGO_ENABLED := 0

ifeq ($(filter kind local,$(PROVIDER)),)
$(error PROVIDER must be kind or local, not '$(PROVIDER)')
endif

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help cluster-up cluster-down kind-up kind-down operator-install demo operations shell

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9 -]+:.*## / {printf "  %-24s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

cluster-up kind-up: ## Start the cluster, or reuse a running one
	@providers/$(PROVIDER) up

cluster-down kind-down: ## Stop the cluster and delete its state
	@providers/$(PROVIDER) down

operator-install: ## Build and load the image, install the operator and wait until it answers
	@phases/operator-install

demo: ## Upgrade a legacy object, show what is refused, and form a cluster
	@phases/demo

operations: ## Run the specs of rolls, scaling and failures on localkube: all, or those of LABELS
	@[ $(PROVIDER) = local ] || { echo "These specs cut networks, which needs PROVIDER=local" >&2; exit 1; }
	@$(MAKE) cluster-up operator-install
	go test -vet=off -c -tags e2e -o ../../bin/operations.test ./operations
	cd operations && ../providers/local run ../../../bin/operations.test \
		-ginkgo.v -ginkgo.timeout 2h -ginkgo.label-filter '$(LABELS)' $(SPEC_FLAGS)

shell: ## Open a shell in which kubectl talks to the cluster
	@providers/$(PROVIDER) run "$${SHELL:-bash}"
