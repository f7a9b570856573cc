# Takes the wanted object, the live one, its ValkeyNodes and its pods. Prints each way in which they differ.
def differs($what; $actual; $expected): select($actual != $expected) | "\($what): found \($actual), expected \($expected)";
def ready: any(.status.conditions[]?; .type == "Ready" and .status == "True");

. as [$wanted, $live, {items: $nodes}, {items: $pods}]
| ($wanted.spec.shards // 1) as $shards
| ($wanted.spec.replicas // 0) as $replicas
| ($shards * (1 + $replicas)) as $size
| differs("spec.replicas"; $live.spec.replicas // 0; $replicas),
  if $wanted.kind == "Valkey" then
    differs("status.readyReplicas"; $live.status.readyReplicas; $replicas)
  else
    differs("spec.shards"; $live.spec.shards; $shards),
    differs("status.shards"; $live.status.shards; $shards),
    differs("status.readyShards"; $live.status.readyShards; $shards)
  end,
  differs("ValkeyNodes, \($shards) x (1 + \($replicas))"; $nodes | length; $size),
  differs("pods"; $pods | length; $size),
  (range($shards) as $shard
    | [$nodes[] | select((.metadata.labels["valkey.io/shard-index"] // "0") == "\($shard)") | .status.role] as $roles
    | (if $wanted.kind == "Valkey" then "" else " of shard \($shard)" end) as $place
    | differs("primaries\($place)"; $roles | map(select(. == "primary")) | length; 1),
      differs("replicas\($place)"; $roles | map(select(. == "replica")) | length; $replicas)),
  ($nodes[] | select(ready | not) | "ValkeyNode \(.metadata.name) is not ready"),
  ($pods[] | select((ready | not) or .metadata.deletionTimestamp)
    | "pod \(.metadata.name) is \(if .metadata.deletionTimestamp then "Terminating" else .status.phase end), not ready")
