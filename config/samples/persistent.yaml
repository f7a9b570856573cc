# Data on volumes, with each shard's copies on different nodes and, where possible, in different zones.
apiVersion: valkey.io/v1alpha2
kind: ValkeyCluster
metadata:
  name: persistent
spec:
  shards: 3
  replicas: 1
  persistence:
    size: 1Gi
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}
  config:
    appendonly: yes
    maxmemory: 256mb
  scheduling:
    node:
      spread:
        shard: {mode: Required}
    zone:
      spread:
        shard: {mode: Preferred}
