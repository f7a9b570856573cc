# Objects from before the webhooks. Each test that changes one has its own.
{apiVersion: v1, kind: Namespace, metadata: {name: stored}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: short, namespace: stored}, spec: {shards: 1, terminationGracePeriodSeconds: 10}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: audited, namespace: stored}, spec: {shards: 1, terminationGracePeriodSeconds: 10, users: [{name: _a}, {name: _b}]}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: odd-config, namespace: stored}, spec: {shards: 1, config: {save: [900, 1], hz: 1.5, requirepass: [hunter2]}}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: held, namespace: stored, finalizers: [example.com/hold]}, spec: {shards: 1, terminationGracePeriodSeconds: 1}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {name: held, namespace: stored, finalizers: [example.com/hold], labels: {valkey.io/shard-index: x}}, spec: {terminationGracePeriodSeconds: 1}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {name: malformed, namespace: stored, labels: {valkey.io/cluster: c, valkey.io/shard-index: x, valkey.io/node-index: "0"}}, spec: {}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {name: stray, namespace: stored, labels: {valkey.io/cluster: c, valkey.io/shard-index: "01", valkey.io/node-index: "0"}}, spec: {}}
---
apiVersion: valkey.io/v1alpha2
kind: ValkeyCluster
metadata: {name: many.faults, namespace: stored}
spec:
  shards: 1001
  image: valkey/valkey:8.1.0
  scheduling: {tolerations: [{operator: Equal}]}
  containers: [{name: side}]
  config: {maxmemory: 1Gi}
  users: [{name: a, keys: {readOnly: [a b]}}]
