# shellcheck shell=bash
# Sourced by the phases that deal with the ValkeyCluster or Valkey that VALUES describes.
# shellcheck source-path=SCRIPTDIR source=cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/cluster.sh"
: "${VALUES:?}" "${CLUSTER_NS:?}" "${RELEASE:?}"

find_values() {
  local examples=$charts/valkey-resources/examples file
  for file in "$VALUES" "$root/$VALUES" "$examples/$VALUES" "$examples/$VALUES.yaml"; do
    if [[ -f $file ]]; then echo "$file"; return; fi
  done
  fail "VALUES=$VALUES is no file. Give a path, or one of the examples: $(cd "$examples" && echo *.yaml)"
}
values=$(find_values)

render() { helm_offline template "$RELEASE" "$charts/valkey-resources" --namespace "$CLUSTER_NS" --values "$values" "$@"; }

kube() { kubectl -n "$CLUSTER_NS" "$@"; }

# Sets wanted (the object as JSON), kind, name, resource (for kubectl) and members (the selector of its nodes and pods).
# shellcheck disable=SC2034 # for the phases
load_resource() {
  need_cluster
  wanted=$(render --show-only templates/resource.yaml | kubectl patch --local -f - --type merge -p '{}' -o json) ||
    fail "the resources chart does not render with $values"
  kind=$(jq -r .kind <<<"$wanted") name=$(jq -r .metadata.name <<<"$wanted")
  if [[ $kind == Valkey ]]; then
    resource=valkeys.valkey.io/$name members=valkey.io/instance=$name
  else
    resource=valkeyclusters.valkey.io/$name members=valkey.io/cluster=$name
  fi
}

need_resource() {
  local output
  load_resource
  output=$(kube get "$resource" 2>&1) ||
    fail "cannot read the $kind $CLUSTER_NS/$name; run the install phase with the same VALUES, RELEASE and CLUSTER_NS. $output"
}
