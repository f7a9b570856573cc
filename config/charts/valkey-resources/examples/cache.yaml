# A cache: two shards with no copies, which evict keys when they are full.
cluster:
  spec:
    shards: 2
    replicas: 0
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 256Mi}
    config:
      maxmemory-policy: allkeys-lru
