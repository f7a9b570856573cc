# A cluster as it was written before spec.scheduling existed.
apiVersion: valkey.io/v1alpha1
kind: ValkeyCluster
metadata:
  name: legacy
spec:
  shards: 3
  replicas: 1
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: topology.kubernetes.io/zone, operator: In, values: [zone-1, zone-2]}
