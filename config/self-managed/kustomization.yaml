# The operator, issuing its own webhook certificates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: valkey-operator-system
namePrefix: valkey-operator-
labels:
  - pairs: {app.kubernetes.io/name: valkey-operator}
resources:
  - ../crd
  - ../rbac
  - ../manager
  - ../webhook
