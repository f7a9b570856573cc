{{/* (dict "root" ROOT "name" NAME "rules" RULES), and optionally "namespace" and "binding": a role of the operator, with its binding. */}}
{{- define "valkey-operator.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $place := dict "root" .root "namespace" .namespace "clusterScoped" (empty .namespace) -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "valkey-operator.metadata" (merge (dict "name" .name) $place) }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "valkey-operator.metadata" (merge (dict "name" (.binding | default (print .name "binding"))) $place) }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "valkey-operator.name" (list .root .name) }}
subjects:
  - kind: ServiceAccount
    name: {{ include "valkey-operator.name" (list .root "controller-manager") }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* (list ROOT FILE): the rules of each role in a generated file, by the role's name. */}}
{{- define "valkey-operator.rules" -}}
{{- $rules := dict -}}
{{- range (first .).Files.Get (last .) | splitList "\n---\n" -}}
  {{- $role := fromYaml . -}}
  {{- if $role.rules }}{{ $_ := set $rules $role.metadata.name $role.rules }}{{ end -}}
{{- end -}}
{{- toYaml $rules -}}
{{- end }}
