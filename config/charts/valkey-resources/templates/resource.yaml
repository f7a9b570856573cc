{{- $kind := include "valkey-resources.kind" . }}
{{- $name := include "valkey-resources.name" . }}
{{- $values := ternary .Values.valkey .Values.cluster (eq $kind "Valkey") | default dict }}

{{- /* Helm deletes what a release no longer renders, so a forgotten values file could otherwise delete the data. */}}
{{- if .Release.IsUpgrade }}
{{- range $ownedKind := list "ValkeyCluster" "Valkey" }}
{{- range (lookup "valkey.io/v1alpha2" $ownedKind $.Release.Namespace "").items }}
{{- $annotations := .metadata.annotations | default dict }}
{{- $ours := and (eq (get $annotations "meta.helm.sh/release-name") $.Release.Name) (regexMatch (printf "^%s-v?[0-9]+[.]" $.Chart.Name) (get (.metadata.labels | default dict) "helm.sh/chart")) }}
{{- $doomed := not (or .metadata.deletionTimestamp (hasKey $annotations "helm.sh/resource-policy")) }}
{{- if and $ours $doomed (or (ne $ownedKind $kind) (ne .metadata.name $name)) }}
{{- fail (printf "these values would replace the %s %s with the %s %s, and delete its data: restore name, cluster.spec or valkey.spec, or uninstall the release first" $ownedKind .metadata.name $kind $name) }}
{{- end }}
{{- if and $ours (eq $ownedKind $kind) (eq $kind "ValkeyCluster") .spec.replicas (kindIs "map" $values.spec) (not (hasKey $values.spec "replicas")) }}
{{- fail (printf "cluster.spec has no replicas, so %s would lose the %v that each shard has: set cluster.spec.replicas, if need be to 0" $name .spec.replicas) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: valkey.io/v1alpha2
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (dict "app.kubernetes.io/managed-by" .Release.Service "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63))
      ($values.labels | default dict) (dict "app.kubernetes.io/name" "valkey" "app.kubernetes.io/instance" .Release.Name) | toYaml | nindent 4 }}
  {{- with $values.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- ternary $values.spec (dict "shards" 3 "replicas" 1) (kindIs "map" $values.spec) | toYaml | nindent 2 }}
