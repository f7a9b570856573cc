version: "2"

run:
  build-tags: [e2e]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - ginkgolinter
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    gocyclo:
      min-complexity: 25
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: decisions have no clock, and their caller passes them the time
    ginkgolinter:
      forbid-focus-container: true
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    depguard:
      rules:
        contract:
          list-mode: strict
          files: ["**/api/{agent,backup}/**", "!$test"]
          allow: [$gostd]
        topology:
          list-mode: strict
          files: ["**/controllers/topology/**", "!$test"]
          allow: [$gostd, valkey.io/valkey-operator/api/agent]
        lifecycle-and-agent-decisions:
          list-mode: strict
          files: ["**/controllers/plan/*.go", "**/cmd/valkey-agent/decide/**", "!$test"]
          allow: [$gostd, valkey.io/valkey-operator/api/agent, valkey.io/valkey-operator/controllers/topology]
        planners:
          list-mode: strict
          files: ["**/controllers/plan/{cluster,replication}/**", "!$test"]
          allow: [$gostd, valkey.io/valkey-operator/api/agent, valkey.io/valkey-operator/controllers/topology, valkey.io/valkey-operator/controllers/plan$]
        execute:
          list-mode: strict
          files: ["**/controllers/plan/execute/**", "!$test"]
          allow: [$gostd, valkey.io/valkey-operator/api/agent, valkey.io/valkey-operator/controllers/topology, valkey.io/valkey-operator/controllers/plan]
        pure:
          list-mode: lax
          files:
            - "**/controllers/plan/*.go"
            - "**/controllers/plan/{cluster,replication}/**"
            - "**/controllers/{render,topology}/**"
            - "**/cmd/valkey-agent/decide/**"
            - "**/api/agent/**"
            - "**/conversion/*.go"
            - "**/webhooks/validation/**"
            - "!$test"
          allow:
            - net/netip
            - net/url
            - valkey.io/valkey-operator/api/
            - valkey.io/valkey-operator/controllers/plan$
            - valkey.io/valkey-operator/controllers/render
            - valkey.io/valkey-operator/controllers/topology
            - valkey.io/valkey-operator/conversion
            - valkey.io/valkey-operator/webhooks/validation
          deny:
            - {pkg: context, desc: &pure this package is pure}
            - {pkg: crypto/rand, desc: *pure}
            - {pkg: math/rand, desc: *pure}
            - {pkg: net, desc: *pure}
            - {pkg: os, desc: *pure}
            - {pkg: k8s.io/client-go, desc: *pure}
            - {pkg: sigs.k8s.io/controller-runtime, desc: *pure}
            - {pkg: valkey.io/valkey-operator, desc: a pure package imports only pure ones}
        conversion-does-not-validate:
          files: ["**/conversion/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/webhooks, desc: conversion validates nothing}
        only-setup-imports-a-reconciler:
          files: [$all, "!**/controllers/setup.go", "!**/cmd/manager/**", "!**/test/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/controllers$, desc: &wiring only the manager's wiring imports a reconciler}
            - {pkg: valkey.io/valkey-operator/controllers/stored, desc: *wiring}
            - {pkg: valkey.io/valkey-operator/controllers/valkey, desc: *wiring}
        nodeset-serves-two-kinds:
          files: ["**/controllers/*/**", "!**/controllers/{valkey,valkeycluster}/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/controllers/internal/nodeset, desc: only the reconcilers of a Valkey and a ValkeyCluster build on it}
        a-valkey-is-no-cluster:
          files: ["**/controllers/valkey/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/controllers/plan/cluster, desc: each kind has its own planner}
        a-cluster-is-no-valkey:
          files: ["**/controllers/valkeycluster/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/controllers/plan/replication, desc: each kind has its own planner}
        reconcilers-see-one-version:
          files: ["**/controllers/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/api/v1alpha1, desc: reconcilers see only v1alpha2}
            - {pkg: valkey.io/valkey-operator/conversion, desc: reconcilers see only v1alpha2}
        reconcilers-do-not-validate:
          files: ["**/controllers/**", "!**/controllers/stored/audit/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/webhooks, desc: only controllers/stored/audit imports the rules}
        audit-imports-only-the-rules:
          files: ["**/controllers/stored/audit/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/webhooks$, desc: import webhooks/validation}
        valkey-client:
          files: [$all, "!**/controllers/servers/*.go", "!**/cmd/generate/internal/probe/*.go", "!**/test/**"]
          deny:
            - {pkg: github.com/valkey-io/valkey-go, desc: connect through controllers/servers}
        agent:
          list-mode: lax
          files: ["**/cmd/valkey-agent/**", "**/api/agent/**", "**/controllers/servers/**", "!$test"]
          allow:
            - valkey.io/valkey-operator/api/agent
            - valkey.io/valkey-operator/controllers/topology
            - valkey.io/valkey-operator/controllers/servers
            - valkey.io/valkey-operator/cmd/valkey-agent/
            - valkey.io/valkey-operator/cmd/internal/install
          deny:
            - {pkg: k8s.io, desc: &small the agent stays small and has no Kubernetes credentials}
            - {pkg: sigs.k8s.io, desc: *small}
            - {pkg: valkey.io/valkey-operator, desc: whatever the agent links must be held by this rule too}
        backup:
          list-mode: lax
          files: ["**/cmd/valkey-backup/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: &moves a pod that moves data has no Kubernetes credentials}
            - {pkg: sigs.k8s.io, desc: *moves}
        store-client:
          files: [$all, "!**/cmd/valkey-backup/internal/store/**", "!**/test/**", "!$test"]
          deny:
            - {pkg: github.com/minio, desc: data never passes through the operator; use cmd/valkey-backup/internal/store}
        no-test-code-in-the-product:
          files: [$all, "!**/test/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/test, desc: only tests import it}
        real-parts:
          files: [$all, "!**/test/sim/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server}
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: controllers/(plan|topology)/|valkey-agent/decide/
      - linters: [forbidigo]
        path: _test\.go

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
