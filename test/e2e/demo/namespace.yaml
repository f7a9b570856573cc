apiVersion: v1
kind: Namespace
metadata:
  name: valkey-demo
  labels:
    pod-security.kubernetes.io/enforce: restricted
