# A grace period that ends before a failover could.
apiVersion: valkey.io/v1alpha2
kind: ValkeyCluster
metadata:
  name: short-grace-period
spec:
  shards: 3
  replicas: 1
  terminationGracePeriodSeconds: 30
  config:
    cluster-manual-failover-timeout: 60000
