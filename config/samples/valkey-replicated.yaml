# A primary and two replicas with volumes, on different nodes and, where possible, in different zones.
# Clients write to the Service valkey-replicated-primary and may read from valkey-replicated-replicas.
# An application connects from the Secret replicated-app.
apiVersion: valkey.io/v1alpha2
kind: Valkey
metadata:
  name: replicated
spec:
  replicas: 2
  persistence:
    size: 1Gi
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}
  config:
    appendonly: yes
  users:
    - name: app
      preset: ReadWrite
      passwordSecret: {generate: true}
      connectionSecret: {name: replicated-app}
  scheduling:
    node:
      spread:
        shard: {mode: Required}
    zone:
      spread:
        shard: {mode: Preferred}
