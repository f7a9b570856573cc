{{/* (list ROOT SUFFIX): an object's name. With the release valkey-operator these equal the kustomize ones. */}}
{{- define "valkey-operator.name" -}}
{{- $root := first . -}}
{{- $release := $root.Release.Name | replace "." "-" -}}
{{- $prefix := $root.Values.fullnameOverride | default (ternary $release (print $release "-valkey-operator") (contains "valkey-operator" $release)) -}}
{{- /* A Service's name starts with a letter and has at most 63 characters. */ -}}
{{- $prefix = regexReplaceAll "^([0-9])" $prefix "v${1}" | trunc (int (sub 62 (len (last .)))) | trimSuffix "-" -}}
{{- print $prefix "-" (last .) -}}
{{- end }}

{{/* No release name here: the selector is immutable, and equal ones let the chart adopt a kustomize install. */}}
{{- define "valkey-operator.selector" -}}
app.kubernetes.io/name: valkey-operator
control-plane: controller-manager
{{- end }}

{{- define "valkey-operator.labels" -}}
{{- merge (dict
  "app.kubernetes.io/name" "valkey-operator"
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" (.Chart.AppVersion | replace "+" "_" | trunc 63)
  "app.kubernetes.io/managed-by" .Release.Service
) (.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{/* (dict "root" ROOT "name" SUFFIX), and optionally "namespace", "clusterScoped", "labels" and "annotations". */}}
{{- define "valkey-operator.metadata" -}}
metadata:
  name: {{ include "valkey-operator.name" (list .root .name) }}
  {{- if not .clusterScoped }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels: {{- merge dict (.labels | default dict) (include "valkey-operator.labels" .root | fromYaml) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
