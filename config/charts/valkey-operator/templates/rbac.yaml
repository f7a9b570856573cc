apiVersion: v1
kind: ServiceAccount
{{ include "valkey-operator.metadata" (dict "root" . "name" "controller-manager" "annotations" .Values.serviceAccount.annotations) }}

{{- $generated := include "valkey-operator.rules" (list . "generated/role.yaml") | fromYaml }}
{{- $reviews := list "tokenreviews" "subjectaccessreviews" }}
{{- $clusterScoped := concat $reviews (list "customresourcedefinitions" "validatingwebhookconfigurations" "namespaces" "nodes" "persistentvolumes" "storageclasses") }}
{{- $unneeded := ternary (list) $reviews (not (empty .Values.metrics.enabled)) }}
{{- /* An operator that sees only some namespaces never trims storedVersions. */}}
{{- if .Values.watchNamespaces }}{{ $unneeded = append $unneeded "customresourcedefinitions/status" }}{{ end }}

{{- $everywhere := list }}
{{- $watched := list }}
{{- range $rule := get $generated "manager-role" }}
  {{- if has "validatingwebhookconfigurations" $rule.resources }}
    {{- $_ := set $rule "resourceNames" (list (include "valkey-operator.name" (list $ "validating-webhook-configuration"))) }}
  {{- end }}
  {{- $wide := list }}
  {{- $narrow := list }}
  {{- range $rule.resources }}
    {{- if has . $unneeded }}
    {{- else if or (not $.Values.watchNamespaces) (has (splitList "/" . | first) $clusterScoped) }}{{ $wide = append $wide . }}
    {{- else }}{{ $narrow = append $narrow . }}
    {{- end }}
  {{- end }}
  {{- if $wide }}{{ $everywhere = append $everywhere (set (deepCopy $rule) "resources" $wide) }}{{ end }}
  {{- if $narrow }}{{ $watched = append $watched (set (deepCopy $rule) "resources" $narrow) }}{{ end }}
{{- end }}
{{ include "valkey-operator.grant" (dict "root" . "name" "manager-role" "rules" $everywhere) }}
{{- range .Values.watchNamespaces }}
{{ include "valkey-operator.grant" (dict "root" $ "name" "watch-role" "namespace" . "rules" $watched) }}
{{- end }}
{{ include "valkey-operator.grant" (dict "root" . "name" "manager-local-role" "binding" "manager-rolebinding" "namespace" .Release.Namespace "rules" (get $generated "manager-local-role")) }}
{{- if eq (include "valkey-operator.certMode" .) "cert-manager" }}
{{- $rules := get (include "valkey-operator.rules" (list . "generated/rbac.yaml") | fromYaml) "cert-manager-role" }}
{{ include "valkey-operator.grant" (dict "root" . "name" "cert-manager-role" "namespace" .Release.Namespace "rules" $rules) }}
{{- end }}
