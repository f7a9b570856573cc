# Whoever may view or edit a namespace may do the same with its Valkey objects. Status stays the operator's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [valkey.io]
    resources: [valkeybackups, valkeyclusters, valkeyimports, valkeynodes, valkeys]
    verbs: [get, list, watch]
  - apiGroups: [valkey.io]
    resources: [valkeybackups/status, valkeyclusters/status, valkeyimports/status, valkeynodes/status, valkeys/status, valkeys/scale]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [valkey.io]
    resources: [valkeybackups, valkeyclusters, valkeyimports, valkeynodes, valkeys]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [valkey.io]
    resources: [valkeys/scale]
    verbs: [get, update, patch]
