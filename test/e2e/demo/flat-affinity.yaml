# A new cluster that uses the old, flat spec.affinity.
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata:
  name: flat-affinity
spec:
  shards: 3
  replicas: 1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
