# The shop's cache.
apiVersion: v1
kind: ConfigMap
metadata:   {name: 'untouched'}   # odd spacing stays
data:
  note: |
    apiVersion: valkey.io/v1alpha1
---
apiVersion: valkey.io/v1alpha1 # from v0.3.0
kind: ValkeyCluster
metadata:
  name: shop
  labels: &labels
    team: shop
spec:
  shards: 3

  # Only on fast disks.
  nodeSelector:
    disk: ssd # not hdd

  replicas: 1
  image: "valkey/valkey:9.1.0"
  tls:
    # Issued by hand.
    certificate:
      secretName: shop-tls
  podDisruptionBudget: Managed # the default
  # The pool is tainted.
  tolerations:
  - key: pool
    operator: Exists
  config:
    maxmemory-policy: allkeys-lru
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchLabels: *labels}
---
apiVersion: valkey.io/v1alpha1
kind: ValkeyNode
metadata:
  name: single
spec:
  nodeSelector: {disk: ssd}
  serverConfigHash: "12345"
  tls:
    certificate: {secretName: single-tls}
