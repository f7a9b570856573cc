# Manifests as upstream v0.3.0 took them.
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata:
  name: block
  labels: &labels
    team: shop
spec:
  shards: 3
  nodeSelector:
    disk: ssd # not hdd
  replicas: 1
  tls:
    certificate:
      secretName: shop-tls
  podDisruptionBudget: Disabled
  tolerations:
  - key: pool
    operator: Exists
  config:
    appendonly: "yes"
  users:
  - {name: default, enabled: no}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector: {matchLabels: *labels}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: *labels}}
---
{apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, metadata: {name: flow}, spec: {tolerations: [], shards: 1, nodeSelector: {}, podDisruptionBudget: Managed}}
---
apiVersion: v1
kind: List
items:
- apiVersion: valkey.io/v1alpha1
  kind: ValkeyCluster
  metadata: {name: defaulted}
  spec:
    shards: 3
- apiVersion: valkey.io/v1alpha1
  kind: ValkeyNode
  metadata:
    name: single
  spec:
    nodeSelector: {disk: ssd}
    serverConfigHash: "12345"
    tls:
      certificate: {secretName: single-tls}
