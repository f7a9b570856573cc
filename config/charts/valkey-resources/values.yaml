# Set cluster.spec or valkey.spec. With neither, you get a ValkeyCluster of three shards with one replica each.
# A spec is passed on as it is written: no default is merged into it, and nothing in it is a template.
# Backups and a recovery are part of it, as spec.backup and spec.bootstrap.

# The object's name. Empty means the release's.
name: ""

# A ValkeyCluster: keys are divided among shards.
cluster:
  # spec: {shards: 3, replicas: 1}
  labels: {}
  annotations: {}

# A Valkey: one primary and its replicas.
valkey:
  # spec: {replicas: 2}
  labels: {}
  annotations: {}

# Further manifests to install with it, such as a certificate issuer.
extraObjects: []
