# Three shards, each with one replica. No volumes, no passwords and no TLS.
cluster:
  spec:
    shards: 3
    replicas: 1
