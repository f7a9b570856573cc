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
        topology:
          list-mode: strict
          files: ["**/controllers/topology/*.go", "!$test"]
          allow: [$gostd]
        plan:
          list-mode: strict
          files: ["**/controllers/plan/*.go", "!$test"]
          allow: [$gostd, valkey.io/valkey-operator/controllers/topology]
          deny:
            - {pkg: context, desc: the planner is pure}
        reconcilers-are-independent:
          files: ["**/controllers/*/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/controllers/audit, desc: reconcilers never import each other}
            - {pkg: valkey.io/valkey-operator/controllers/cluster, desc: reconcilers never import each other}
            - {pkg: valkey.io/valkey-operator/controllers/instance, desc: reconcilers never import each other}
            - {pkg: valkey.io/valkey-operator/controllers/migration, desc: reconcilers never import each other}
            - {pkg: valkey.io/valkey-operator/controllers/node$, desc: reconcilers never import each other}
        reconcilers-see-one-version:
          files: ["**/controllers/**", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/api/v1alpha1, desc: reconcilers see only v1alpha2}
            - {pkg: valkey.io/valkey-operator/conversion, desc: reconcilers see only v1alpha2}
        reconcilers-do-not-validate:
          files: ["**/controllers/**", "!**/controllers/audit/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/webhooks, desc: only controllers/audit imports the rules}
        audit-imports-only-the-rules:
          files: ["**/controllers/audit/*.go", "!$test"]
          deny:
            - {pkg: valkey.io/valkey-operator/webhooks$, desc: import webhooks/validation}
        valkey-client:
          files: [$all, "!**/controllers/valkey/*.go", "!**/test/**"]
          deny:
            - {pkg: github.com/valkey-io/valkey-go, desc: connect through controllers/valkey}
        agent:
          files: ["**/cmd/valkey-agent/**", "!$test"]
          deny:
            - {pkg: k8s.io, desc: the agent stays small and has no Kubernetes credentials}
            - {pkg: sigs.k8s.io, desc: the agent stays small and has no Kubernetes credentials}
            - {pkg: valkey.io/valkey-operator/api/v1alpha, desc: the API packages import k8s.io}
        real-parts:
          files: [$all, "!**/test/sim/**"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server}
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
