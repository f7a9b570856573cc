apiVersion: v1
kind: Service
{{ include "valkey-operator.metadata" (dict "root" . "name" "webhook-service") }}
spec:
  selector: {{- include "valkey-operator.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook}
---
{{- $webhooks := (.Files.Get "generated/manifests.yaml" | fromYaml).webhooks }}
{{- range $webhook := $webhooks }}
{{- $_ := set $webhook "clientConfig" (include "valkey-operator.clientConfig" (list $ $webhook.clientConfig.service.path) | fromYaml) }}
{{- with $.Values.watchNamespaces }}
{{- $_ := set $webhook "namespaceSelector" (dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .))) }}
{{- end }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "valkey-operator.metadata" (dict "root" . "name" "validating-webhook-configuration" "clusterScoped" true) }}
webhooks: {{- toYaml $webhooks | nindent 2 }}
