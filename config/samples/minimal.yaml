# Three shards, each with one replica, and no volumes.
apiVersion: valkey.io/v1alpha2
kind: ValkeyCluster
metadata:
  name: minimal
spec:
  shards: 3
  replicas: 1
