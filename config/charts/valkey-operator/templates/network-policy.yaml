{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "valkey-operator.metadata" (dict "root" $ "name" "controller-manager") }}
spec:
  podSelector:
    matchLabels: {{- include "valkey-operator.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 9443, protocol: TCP}]
      {{- with .webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if $.Values.metrics.enabled }}
    - ports: [{port: 8443, protocol: TCP}]
      {{- with .metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with .egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
