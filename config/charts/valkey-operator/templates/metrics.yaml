{{- if .Values.metrics.enabled }}
apiVersion: v1
kind: Service
{{ include "valkey-operator.metadata" (dict "root" . "name" "controller-manager-metrics-service" "labels" (dict "app.kubernetes.io/component" "metrics")) }}
spec:
  selector: {{- include "valkey-operator.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 8443, targetPort: metrics}
---
# Bind this to whatever scrapes the operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "valkey-operator.metadata" (dict "root" . "name" "metrics-reader" "clusterScoped" true) }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- end }}
