# Each comment is the finding on its line: the rule, the field and the message.
apiVersion: valkey.io/v1alpha2
kind: ValkeyCluster
metadata:
  name: c
  lables: {} # UnknownField metadata.lables: unknown field; did you mean labels?
  labels:
    version: 1.0 # Schema metadata.labels[version]: must be a string...write it in quotes: "1.0"
    a b: c # Schema metadata.labels: Invalid value: "a b"
  annotations: {x: yes} # Schema metadata.annotations[x]: must be a string, but is a boolean; write it in quotes: "yes"
spec:
  shards: "3" # Schema spec.shards: must be a whole number, but is a string; remove the quotes
  replicas: 99999999999 # Schema spec.replicas: Invalid value: 99999999999
  size: 1Gi # UnknownField spec.size: unknown field; it belongs under persistence
  workloadType: statefulset # Schema spec.workloadType: Unsupported value...StatefulSet
  terminationGracePeriodSeconds: 016 # GracePeriodTooShort spec.terminationGracePeriodSeconds: Invalid value: 14: must be at least 15...YAML reads 016 as 14
  persistence: {storageClassName: x} # Schema spec.persistence.size: Required value; set this field
  resources:
    limits:
      cpu: 0.5 # Schema spec.resources.limits.cpu: must be a whole number or a string...quotes: "0.5"
      memory: 1gb # Schema spec.resources.limits.memory: Invalid value: "1gb": must be a Kubernetes quantity
    config: {} # UnknownField spec.resources.config: unknown field; it belongs beside resources
  scheduling:
    nodeSelector:
      kubernetes.io/os: true # Schema spec.scheduling.nodeSelector.kubernetes.io/os: must be a string
    tolerations: # Schema spec.scheduling.tolerations: must be a list, but is a mapping
      key: a
  users:
  - {name: default, enabled: false}
  - a # Schema spec.users[1]: must be a mapping, but is a string
  - {name: _a, nopass: true} # ReservedUserName spec.users[2].name: Invalid value: "_a"
  config:
    hz: 1.5 # InvalidConfigType spec.config[hz]: Invalid value: 1.5
