{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
{{- if not $.Values.metrics.enabled }}{{ fail "monitoring.serviceMonitor.enabled needs metrics.enabled=true" }}{{ end }}
{{- $scraper := include "valkey-operator.name" (list $ "metrics-scraper") }}
# Prometheus's own token can read much of the cluster, so it is not the one that is sent.
apiVersion: v1
kind: ServiceAccount
{{ include "valkey-operator.metadata" (dict "root" $ "name" "metrics-scraper") }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
{{ include "valkey-operator.metadata" (dict "root" $ "name" "metrics-scraper" "annotations" (dict "kubernetes.io/service-account.name" $scraper)) }}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "valkey-operator.metadata" (dict "root" $ "name" "metrics-scraper" "clusterScoped" true) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "valkey-operator.name" (list $ "metrics-reader") }}
subjects:
  - {kind: ServiceAccount, name: {{ $scraper }}, namespace: {{ quote $.Release.Namespace }}}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "valkey-operator.metadata" (dict "root" $ "name" "controller-manager" "labels" .labels) }}
spec:
  # Gives job="valkey-operator" under any release name.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: valkey-operator
      app.kubernetes.io/component: metrics
  endpoints:
    - port: https
      scheme: https
      {{- with .interval }}
      interval: {{ . }}
      {{- end }}
      authorization:
        credentials: {name: {{ $scraper }}, key: token}
      tlsConfig: {{- .tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 8 }}
{{- end }}
{{- end }}
