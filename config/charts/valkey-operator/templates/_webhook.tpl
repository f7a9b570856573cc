{{/* A change of mode changes the CA under the running pods, so auto keeps the mode that is installed. */}}
{{- define "valkey-operator.certMode" -}}
{{- $mode := .Values.webhook.certMode -}}
{{- if eq $mode "auto" -}}
  {{- $mode = ternary "cert-manager" "self-managed" (.Capabilities.APIVersions.Has "cert-manager.io/v1") -}}
  {{- with lookup "apps/v1" "Deployment" .Release.Namespace (include "valkey-operator.name" (list . "controller-manager")) -}}
    {{- if not (has "--webhook-cert-mode=cert-manager" ((first .spec.template.spec.containers).args | default list)) -}}
      {{- $mode = "self-managed" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $given := compact (list .Values.webhook.secretName .Values.webhook.caBundle) -}}
{{- if and (eq $mode "files") (lt (len $given) 2) -}}
  {{- fail "webhook.certMode=files needs both webhook.secretName and webhook.caBundle" -}}
{{- else if and (ne $mode "files") $given -}}
  {{- fail "webhook.secretName and webhook.caBundle are read only with webhook.certMode=files: set that, or remove them" -}}
{{- end -}}
{{- $mode -}}
{{- end }}

{{/* (list ROOT PATH). Where the CA is injected, caBundle is left out, so that no apply owns it, blanks it or sees it as drift. */}}
{{- define "valkey-operator.clientConfig" -}}
{{- $root := first . -}}
service:
  namespace: {{ $root.Release.Namespace | quote }}
  name: {{ include "valkey-operator.name" (list $root "webhook-service") }}
  path: {{ last . }}
{{- with $root.Values.webhook.caBundle }}
caBundle: {{ b64enc . }}
{{- end }}
{{- end }}
