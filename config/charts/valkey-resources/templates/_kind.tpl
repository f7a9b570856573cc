{{/* The kind that the values ask for. An empty valkey.spec counts: it is a single server. */}}
{{- define "valkey-resources.kind" -}}
{{- $cluster := kindIs "map" (.Values.cluster).spec -}}
{{- $valkey := kindIs "map" (.Values.valkey).spec -}}
{{- if and $cluster $valkey }}{{ fail "cluster.spec and valkey.spec are both set: a release holds one of them, so remove the other" }}{{ end -}}
{{- $unused := ternary "cluster" "valkey" $valkey -}}
{{- range $field := list "labels" "annotations" }}
{{- if get (get $.Values $unused | default dict) $field }}
{{- fail (printf "%s.%s is set, but this release holds no %s: move it under %s, or set %s.spec" $unused $field (ternary "ValkeyCluster" "Valkey" $valkey) (ternary "valkey" "cluster" $valkey) $unused) }}
{{- end }}
{{- end -}}
{{- ternary "Valkey" "ValkeyCluster" $valkey -}}
{{- end }}

{{- define "valkey-resources.name" -}}
{{- .Values.name | default .Release.Name -}}
{{- end }}
