{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "valkey-operator.metadata" (dict "root" $ "name" "alerts" "labels" .labels) }}
spec: {{- $.Files.Get "generated/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
