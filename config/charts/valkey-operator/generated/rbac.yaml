apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cert-manager-role
  namespace: system
rules:
  - apiGroups: [cert-manager.io]
    resources: [certificates, issuers]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cert-manager-rolebinding
  namespace: system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cert-manager-role}
subjects:
  - {kind: ServiceAccount, name: controller-manager, namespace: system}
