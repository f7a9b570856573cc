# Three shards, each with one replica. No volumes and no TLS. Applications connect from the Secret RELEASE-connection.
cluster:
  spec:
    shards: 3
    replicas: 1
