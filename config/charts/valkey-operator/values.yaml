image:
  # Valkey pods copy their agent from this image, so they must be able to pull it too.
  repository: valkey-operator
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:..., used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
# New Valkey pods mount that image in place of an init container, and so start a second sooner.
# The API server and every node must support image volumes.
agentImageVolume: false

# The start of every object's name. Empty means the release's name, with "-valkey-operator" unless it holds that.
fullnameOverride: ""
# Added to every object.
commonLabels: {}

# Every replica serves the webhooks, and one runs the controllers.
replicas: 2

# The namespaces to reconcile and to check at admission; empty means all. They must exist.
# The operator then gets a Role in each. Conversion always covers the whole cluster.
watchNamespaces: []

crds:
  # The CRDs upgrade with the chart and stay when it is uninstalled.
  install: true

rbac:
  # Lets the built-in view, edit and admin roles cover the Valkey kinds.
  aggregate: true

serviceAccount:
  annotations: {}

webhook:
  # auto, cert-manager, self-managed or files. At first install, auto takes cert-manager
  # if the cluster has it; upgrades keep that choice.
  certMode: auto
  # For files: a kubernetes.io/tls Secret for the webhook Service, and its CA as PEM text.
  secretName: ""
  caBundle: ""

metrics:
  # Served on port 8443 over HTTPS, to callers bound to the ClusterRole NAME-metrics-reader.
  enabled: true
  # A kubernetes.io/tls Secret for that server. Without one it signs its own certificate.
  secretName: ""

# All but the dashboard need the Prometheus Operator's CRDs.
monitoring:
  # Scrapes the operator, with the token of a service account that can do nothing else.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # Empty skips verification, which the self-signed certificate needs.
    tlsConfig: {}
  # Scrapes the exporter of every Valkey pod in the watched namespaces.
  podMonitor:
    enabled: false
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    # Empty means the release's.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

networkPolicy:
  # Closes every port of the operator's pods but those of the webhooks and the metrics.
  enabled: false
  # NetworkPolicy peers; empty means anyone. The API server, which calls the webhooks, is usually not a pod.
  webhookFrom: []
  metricsFrom: []
  # NetworkPolicy egress rules; empty leaves egress open. The operator needs the API server and the Valkey pods.
  egress: []

podDisruptionBudget:
  enabled: true

# debug, info or error.
logLevel: info
extraArgs: []
extraEnv: []

resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

# Both meet the restricted Pod Security level. The user is the image's, unless the platform assigns one.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes where that is possible.
topologySpreadConstraints: []
