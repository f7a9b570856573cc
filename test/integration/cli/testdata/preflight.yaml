# Objects that upstream v0.3.0's CRDs take.
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: sound, namespace: sound}
spec: {shards: 3, replicas: 1, tolerations: [], podDisruptionBudget: Disabled}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: flat, namespace: flat}
spec:
  shards: 3
  nodeSelector: {disk: ssd}
  tolerations: []
  tls: {certificate: {secretName: flat-tls}}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: misconfigured, namespace: faulty}
spec:
  shards: 3
  config: {maxmemory-policy: sometimes}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: loose, namespace: faulty}
spec:
  shards: 3
  exporter: {enabled: false, colour: red}
  tls: {}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: mistyped, namespace: faulty}
spec:
  shards: 3
  exporter: {args: --debug}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata: {name: early, namespace: faulty}
spec:
  shards: 3
  scheduling: {nodeSelector: {disk: ssd}}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyNode
metadata:
  name: mislabelled
  namespace: faulty
  labels: {valkey.io/cluster: c, valkey.io/shard-index: first, valkey.io/node-index: "0"}
spec: {}
---
# Its fault is its cluster's, and is reported there.
apiVersion: valkey.io/v1alpha1
kind: ValkeyNode
metadata:
  name: misconfigured-0-0
  namespace: faulty
  labels: {valkey.io/cluster: misconfigured, valkey.io/shard-index: "0", valkey.io/node-index: "0"}
  ownerReferences:
  - {apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, name: misconfigured, uid: "1", controller: true}
spec:
  config: {maxmemory-policy: sometimes}
