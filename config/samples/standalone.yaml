# A ValkeyNode with no cluster label is one plain server.
apiVersion: valkey.io/v1alpha2
kind: ValkeyNode
metadata:
  name: standalone
spec:
  config:
    maxmemory: 64mb
    maxmemory-policy: allkeys-lru
