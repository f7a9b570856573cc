# The shop's cache.
apiVersion: v1
kind: ConfigMap
metadata:   {name: 'untouched'}   # odd spacing stays
data:
  note: |
    apiVersion: valkey.io/v1alpha1
---
apiVersion: valkey.io/v1alpha2 # from v0.3.0
kind: ValkeyCluster
metadata:
  name: shop
  labels: &labels
    team: shop
spec:
  shards: 3

  scheduling:
    # Only on fast disks.
    nodeSelector:
      disk: ssd # not hdd
    # The pool is tainted.
    tolerations:
    - key: pool
      operator: Exists
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: *labels}

  replicas: 1
  image: "valkey/valkey:9.1.0"
  networking:
    tls:
      certificates:
        # Issued by hand.
        server:
          secretName: shop-tls
  podDisruptionBudget: {mode: Cluster} # the default
  config:
    maxmemory-policy: allkeys-lru
---
apiVersion: valkey.io/v1alpha2
kind: ValkeyNode
metadata:
  name: single
  annotations:
    valkey.io/legacy-server-config-hash: "12345"
spec:
  nodeSelector: {disk: ssd}
  tls:
    certificates:
      server: {secretName: single-tls}
