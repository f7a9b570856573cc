# Each phase can be run alone, and run again. See README.md.
ifndef PROVIDER
PROVIDER := $(shell docker info >/dev/null 2>&1 && echo kind || echo local)
endif
VALUES ?= minimal
KIND_CLUSTER ?= valkey-operator
NODE_IMAGE ?=
OPERATOR_NS ?= valkey-operator-system
CLUSTER_NS ?= valkey
RELEASE ?= my-cluster
OVERLAY ?= default
TIMEOUT ?= 5m
EXAMPLES ?= $(basename $(notdir $(wildcard ../../config/charts/valkey-resources/examples/*.yaml)))
LABELS ?=
FULL ?=
IMAGE_VOLUMES ?=
UPGRADE_FROM ?= f5760d45053edc7cfcfa83d58bd5da7e74b2fee7
SPEC_FLAGS ?=
BENCH_FLAGS ?=
export PROVIDER VALUES KIND_CLUSTER NODE_IMAGE OPERATOR_NS CLUSTER_NS RELEASE OVERLAY TIMEOUT FULL IMAGE_VOLUMES
# As in the top Makefile, so that both share one build cache.
export CGO_ENABLED := 0

ifeq ($(filter kind local,$(PROVIDER)),)
$(error PROVIDER must be kind or local, not '$(PROVIDER)')
endif

SET_UP := preflight lint template kind-up operator-install crd-check admission-check conversion-check
TRY_VALUES := install wait-ready verify-topology smoke uninstall-check

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: e2e help $(SET_UP) $(TRY_VALUES) cluster-up cluster-down kind-down diagnostics clean examples connection-check demo operations takeover upgrade packaging bench shell

# One at a time, so that not even `make -k` goes on to stop the cluster after a failure.
e2e: ## Run every phase from preflight to kind-down (the default)
	@for phase in $(SET_UP) $(TRY_VALUES) kind-down; do $(MAKE) $$phase || exit; done
	@printf '\nPASSED: e2e with VALUES=%s\n' "$$VALUES"

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9 -]+:.*## / {printf "  %-24s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

preflight: ## Check the variables, and the tools that the provider needs
lint: ## Run helm lint on both charts
template: ## Render both charts into bin/e2e

cluster-up kind-up: ## Start the cluster, or reuse a running one
	@phases/run cluster-up

operator-install: ## Build and load the image, install the operator's chart and wait until it answers
crd-check: ## Name the CRDs that are missing
admission-check: ## See mistakes refused and VALUES admitted
conversion-check: ## See old spellings read in both versions
install: ## Install the resources chart with VALUES
wait-ready: ## Wait for status.state=Ready
verify-topology: ## Check shards, replicas, nodes and pods against VALUES
smoke: ## Check the servers' state, and SET and GET a key
connection-check: ## See a pod connect from NAME-connection alone, and one without it refused
uninstall-check: ## Uninstall, and see nodes and pods collected
demo: ## Upgrade a legacy object, show what is refused, and form a cluster

$(filter-out kind-up,$(SET_UP)) $(TRY_VALUES) connection-check demo:
	@phases/run $@

# demo/legacy.yaml has this name, and the shape of the minimal example.
demo: override CLUSTER_NS := valkey-demo
demo: override RELEASE := legacy
demo: override VALUES := minimal

cluster-down kind-down: ## Stop the cluster and delete its state
	@providers/$(PROVIDER) down

diagnostics: ## Print objects, events and logs
	@phases/diagnostics

clean: cluster-down ## Stop the cluster and remove temporary files
	rm -rf ../../bin/e2e $(patsubst %,../../bin/%.test,operations takeover upgrade packaging)

examples: ## Run install to uninstall-check for each of EXAMPLES, with the operator installed
	@for example in $(EXAMPLES); do for phase in $(TRY_VALUES); do $(MAKE) $$phase VALUES=$$example || exit; done; done

operations: ## Run the specs of rolls, scaling and failures on localkube: all, or those of LABELS; FULL=1 fills the servers
	@[ $(PROVIDER) = local ] || { echo "These specs cut networks, which needs PROVIDER=local" >&2; exit 1; }
	@$(MAKE) cluster-up operator-install
	@../../.tools/provide "$(abspath ../../bin/programs)" node npm weed redis-server-8.8.0 $(if $(filter short quick-full,$(LABELS)),,kube-router)
	PATH="$(abspath ../../bin/programs):$$PATH" npm ci --prefix operations/clients --omit=optional --ignore-scripts --no-audit --no-fund
	go test -vet=off -c -tags e2e -o ../../bin/operations.test ./operations
	cd operations && PATH="$(abspath ../../bin/programs):$$PATH" ../providers/local run ../../../bin/operations.test \
		-ginkgo.v -ginkgo.timeout 2h -ginkgo.label-filter '$(LABELS)' $(SPEC_FLAGS)

takeover: ## Install over clusters as upstream's operator leaves them, on localkube: all, or those of LABELS
	@[ $(PROVIDER) = local ] || { echo "These specs reach into the nodes, which needs PROVIDER=local" >&2; exit 1; }
	@$(MAKE) cluster-up
	go test -vet=off -c -tags e2e -o ../../bin/takeover.test ./takeover
	cd takeover && ../providers/local run ../../../bin/takeover.test \
		-ginkgo.v -ginkgo.timeout 1h -ginkgo.label-filter '$(LABELS)' $(SPEC_FLAGS)

upgrade: export EARLIER_TREE := $(abspath ../../bin/e2e/earlier)
upgrade: ## Install the commit UPGRADE_FROM and upgrade it to this checkout, on localkube
	@[ $(PROVIDER) = local ] || { echo "These specs connect to the pods, which needs PROVIDER=local" >&2; exit 1; }
	@git cat-file -e '$(UPGRADE_FROM)^{commit}' || { echo "This clone lacks the commit $(UPGRADE_FROM); run: git fetch --unshallow" >&2; exit 1; }
	@$(MAKE) cluster-up
	rm -rf "$$EARLIER_TREE" && mkdir -p "$$EARLIER_TREE/bin"
	git -C ../.. archive '$(UPGRADE_FROM)' | tar -x -C "$$EARLIER_TREE"
	ln -s "$(abspath ../../bin/programs)" "$$EARLIER_TREE/bin/programs"
	@# Built before any server runs, since a busy machine starts elections.
	$(MAKE) -s -C ../.. build VERSION=dev COMMANDS='manager valkey-agent valkey-backup'
	go test -vet=off -c -tags e2e -o ../../bin/upgrade.test ./upgrade
	cd upgrade && ../providers/local run ../../../bin/upgrade.test -ginkgo.v -ginkgo.timeout 1h $(SPEC_FLAGS)

packaging: ## Try what `make dist` builds, and the failing phases, on a new localkube cluster: all, or those of LABELS
	@[ $(PROVIDER) = local ] || { echo "These specs load and retag images on the nodes, which needs PROVIDER=local" >&2; exit 1; }
	@$(MAKE) -C ../.. dist LOCAL_BASE=1 DIST=bin/e2e/dist VERSION=v1.0.0-test IMG=example.com/valkey-operator:v1.0.0-test
	@../../.tools/provide "$(abspath ../../bin/programs)" helm-3 helm-4
	go test -vet=off -c -tags e2e -o ../../bin/packaging.test ./packaging
	@$(MAKE) cluster-down cluster-up
	cd packaging && ../../../bin/packaging.test -ginkgo.v -ginkgo.timeout 1h -ginkgo.label-filter '$(LABELS)' $(SPEC_FLAGS)
	@$(MAKE) cluster-down

bench: ## Time the operator against the floor, on localkube
	@[ $(PROVIDER) = local ] || { echo "The benchmark reaches into the nodes, which needs PROVIDER=local" >&2; exit 1; }
	@$(MAKE) cluster-up operator-install >&2
	@go build -buildvcs=false -tags e2e -o ../../bin/converge ../bench/converge
	@cd operations && ../providers/local run ../../../bin/converge $(BENCH_FLAGS)

shell: ## Open a shell in which kubectl and helm talk to the cluster
	@PATH="$(abspath ../../bin/programs):$$PATH" providers/$(PROVIDER) run "$${SHELL:-bash}"
