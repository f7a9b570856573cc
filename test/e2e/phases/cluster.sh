# shellcheck shell=bash
# Sourced by each phase: kubectl for the provider's cluster, and ways to report and wait.
: "${PROVIDER:?run this through test/e2e/Makefile}" "${OPERATOR_NS:?}" "${OVERLAY:?}" "${TIMEOUT:?}"
e2e=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
provider=$e2e/providers/$PROVIDER

kubectl() { "$provider" run kubectl "$@"; }

fail() { printf '\nFAILED: %s\n' "$*" >&2; exit 1; }

eventually() { # SECONDS COMMAND...: shows the last output if it never succeeds
  local deadline=$((SECONDS + $1)) output
  shift
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || { echo "$output" >&2; return 1; }
    sleep 1
  done
}

show_operator() {
  kubectl -n "$OPERATOR_NS" get pods -o wide || true
  kubectl -n "$OPERATOR_NS" get events --field-selector type=Warning || true
  kubectl -n "$OPERATOR_NS" logs --selector control-plane=controller-manager --prefix --tail 40 || true
} >&2
