# One server with its data on a volume. Clients connect to the Service valkey-single-primary.
apiVersion: valkey.io/v1alpha2
kind: Valkey
metadata:
  name: single
spec:
  persistence:
    size: 1Gi
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 512Mi}
