{{- if .Values.podDisruptionBudget.enabled }}
# The webhooks fail closed, so a drain must leave one replica serving.
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "valkey-operator.metadata" (dict "root" . "name" "controller-manager") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "valkey-operator.selector" . | nindent 6 }}
{{- end }}
