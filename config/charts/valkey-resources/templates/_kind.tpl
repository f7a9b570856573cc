{{/* The kind that the values ask for. An empty valkey.spec counts: it is a single server. */}}
{{- define "valkey-resources.kind" -}}
{{- $cluster := kindIs "map" (.Values.cluster).spec -}}
{{- $valkey := kindIs "map" (.Values.valkey).spec -}}
{{- if and $cluster $valkey }}{{ fail "cluster.spec and valkey.spec are both set: a release holds one of them, so remove the other" }}{{ end -}}
{{- ternary "Valkey" "ValkeyCluster" $valkey -}}
{{- end }}

{{- define "valkey-resources.name" -}}
{{- .Values.name | default .Release.Name -}}
{{- end }}
