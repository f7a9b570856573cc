# A Valkey with a directive that the server would not start with.
apiVersion: valkey.io/v1alpha2
kind: Valkey
metadata:
  name: bad-config
spec:
  replicas: 1
  config:
    maxmemory-policy: lru
