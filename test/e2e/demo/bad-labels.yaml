# A ValkeyNode whose shard index is not a number.
apiVersion: valkey.io/v1alpha2
kind: ValkeyNode
metadata:
  name: bad-labels
  labels:
    valkey.io/cluster: legacy
    valkey.io/shard-index: not-an-integer
    valkey.io/node-index: "0"
spec: {}
