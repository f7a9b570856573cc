{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "valkey-operator.metadata" (dict "root" $ "name" "dashboard" "namespace" .namespace "labels" .labels "annotations" .annotations) }}
data: {{- dict "valkey-operator.json" ($.Files.Get "generated/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
{{- end }}
