{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "valkey-operator.metadata" (dict "root" $ "name" "exporters" "labels" .labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  namespaceSelector:
    {{- with $.Values.watchNamespaces }}
    matchNames: {{- toYaml . | nindent 6 }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: valkey-operator
      app.kubernetes.io/component: valkey-node
  podTargetLabels: [valkey.io/cluster, valkey.io/shard-index, valkey.io/instance]
  podMetricsEndpoints:
    - port: metrics
      {{- with .interval }}
      interval: {{ . }}
      {{- end }}
{{- end }}
{{- end }}
