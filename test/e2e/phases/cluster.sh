# shellcheck shell=bash
# Sourced by each phase: kubectl and helm for the provider's cluster, and ways to report and wait.
: "${PROVIDER:?run this through test/e2e/Makefile}" "${OPERATOR_NS:?}" "${OVERLAY:?}" "${TIMEOUT:?}"
e2e=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
root=${e2e%/test/e2e}
provider=$e2e/providers/$PROVIDER
programs=$root/bin/programs
# shellcheck disable=SC2034 # for the phases
charts=$root/config/charts scratch=$root/bin/e2e
[[ -x $programs/helm && -x $programs/jq ]] || "$root/.tools/provide" "$programs" helm jq

kubectl() { "$provider" run kubectl "$@"; }
helm() { "$provider" run "$programs/helm" "$@"; }
helm_offline() { KUBECONFIG=/dev/null "$programs/helm" "$@"; }
jq() { "$programs/jq" "$@"; }

fail() { # phases/run prints the message, before and after the diagnostics
  echo "$*" >>"${E2E_FAILURE:-/dev/stderr}"
  exit 1
}

seconds() { # DURATION, such as 1m30s
  [[ $1 =~ ^(([0-9]+)h)?(([0-9]+)m)?(([0-9]+)s)?$ ]] || fail "TIMEOUT must be a duration such as 90s or 5m, not '$1'"
  echo $((10#${BASH_REMATCH[2]:-0} * 3600 + 10#${BASH_REMATCH[4]:-0} * 60 + 10#${BASH_REMATCH[6]:-0}))
}

eventually() { # COMMAND...: tries until TIMEOUT, and leaves the last output in $seen
  local deadline
  deadline=$(seconds "$TIMEOUT") || exit
  deadline=$((SECONDS + deadline))
  # shellcheck disable=SC2034 # for the caller
  until seen=$("$@" 2>&1); do
    ((SECONDS < deadline)) || return 1
    sleep 2
  done
}

cluster_answers() { kubectl get --raw /readyz --request-timeout 30s >/dev/null 2>&1; }

need_cluster() { cluster_answers || fail "no cluster answers; run: make -C test/e2e PROVIDER=$PROVIDER cluster-up"; }

ensure_namespace() { # NAME: a new one enforces the restricted Pod Security level
  [[ -z $(kubectl get namespace "$1" --ignore-not-found -o name) ]] || return 0
  kubectl create -f - >/dev/null <<YAML
apiVersion: v1
kind: Namespace
metadata: {name: "$1", labels: {pod-security.kubernetes.io/enforce: restricted}}
YAML
}

helm_install() { # NAMESPACE RELEASE CHART FLAG...: whatever an earlier run or a hand edit left
  local flags=(--namespace "$1" --reset-values)
  [[ $(helm_offline version --short) == v3.* ]] || flags+=(--force-conflicts)
  ensure_namespace "$1"
  kubectl -n "$1" delete secrets --selector "owner=helm,name=$2,status in (pending-install,pending-upgrade)" >/dev/null
  helm upgrade --install "${flags[@]}" "${@:2}" >/dev/null
}
