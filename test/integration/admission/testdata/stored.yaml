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
---
{apiVersion: valkey.io/v1alpha2, kind: Valkey, metadata: {name: old, namespace: stored, finalizers: [example.com/hold], annotations: {valkey.io/failover: nobody}}, spec: {replicas: 1, terminationGracePeriodSeconds: 10, config: {cluster-enabled: "yes"}}}
---
{apiVersion: valkey.io/v1alpha2, kind: Valkey, metadata: {name: reported, namespace: stored}, spec: {terminationGracePeriodSeconds: 10, config: {replicaof: a 1}}}
---
{apiVersion: valkey.io/v1alpha2, kind: Valkey, metadata: {name: twin, namespace: stored}, spec: {}}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: twin, namespace: stored}, spec: {shards: 1}}
---
apiVersion: valkey.io/v1alpha2
kind: ValkeyNode
metadata:
  name: reported-0
  namespace: stored
  labels: {valkey.io/instance: reported, valkey.io/instance-index: "00"}
  ownerReferences: [{apiVersion: valkey.io/v1alpha2, kind: Valkey, name: reported, uid: "1", controller: true}]
spec: {terminationGracePeriodSeconds: 10}
---
{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: later, namespace: stored}, spec: {shards: 3, exporter: {colour: red}}}
