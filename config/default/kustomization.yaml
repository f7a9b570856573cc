# The operator, with webhook certificates from cert-manager.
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
components:
  - ../certmanager
