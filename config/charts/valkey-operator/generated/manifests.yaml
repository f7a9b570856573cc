---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-deletion
  failurePolicy: Fail
  matchConditions:
  - expression: has(oldObject.spec) && has(oldObject.spec.deletionProtection) && oldObject.spec.deletionProtection
    name: protected
  name: deletion.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha1
    - v1alpha2
    operations:
    - DELETE
    resources:
    - valkeyclusters
    - valkeys
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-eviction
  failurePolicy: Ignore
  matchConditions:
  - expression: request.name.startsWith('valkey-')
    name: valkey-pod
  name: eviction.valkey.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - CREATE
    resources:
    - pods/eviction
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-namespace-deletion
  failurePolicy: Ignore
  name: namespace-deletion.valkey.io
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    operations:
    - DELETE
    resources:
    - namespaces
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkey-scale
  failurePolicy: Fail
  name: valkey-scale.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha2
    operations:
    - UPDATE
    resources:
    - valkeys/scale
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkey
  failurePolicy: Fail
  name: valkey.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - valkeys
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkeybackup
  failurePolicy: Fail
  name: valkeybackup.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - valkeybackups
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkeycluster
  failurePolicy: Fail
  name: valkeycluster.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha1
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - valkeyclusters
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkeyimport
  failurePolicy: Fail
  name: valkeyimport.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - valkeyimports
  sideEffects: None
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: webhook-service
      namespace: system
      path: /validate-valkeynode
  failurePolicy: Fail
  name: valkeynode.valkey.io
  rules:
  - apiGroups:
    - valkey.io
    apiVersions:
    - v1alpha1
    - v1alpha2
    operations:
    - CREATE
    - UPDATE
    resources:
    - valkeynodes
  sideEffects: None
