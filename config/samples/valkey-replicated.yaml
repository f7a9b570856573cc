# A primary and two replicas with volumes, on different nodes and, where possible, in different zones.
# Clients write to the Service valkey-replicated-primary and may read from valkey-replicated-replicas.
# The operator generates the password:
#   kubectl get secret replicated-users -o jsonpath='{.data.default}' | base64 -d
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
    - name: default
      passwordSecret: {generate: true}
      permissions: "~* &* +@all"
  scheduling:
    node:
      spread:
        shard: {mode: Required}
    zone:
      spread:
        shard: {mode: Preferred}
