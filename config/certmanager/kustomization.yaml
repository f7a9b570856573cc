# Switches the operator to cert-manager. The operator creates its Issuers and Certificates
# when it starts, because they spell out the namespace in places that kustomize cannot follow.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: .*controller-manager}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --webhook-cert-mode=cert-manager}
