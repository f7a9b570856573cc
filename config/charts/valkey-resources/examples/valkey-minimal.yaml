# One primary and one replica, for clients that do not speak the cluster protocol.
valkey:
  spec:
    replicas: 1
