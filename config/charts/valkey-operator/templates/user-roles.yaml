{{- range .Files.Get "generated/user_roles.yaml" | splitList "\n---\n" }}
{{- $role := fromYaml . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "valkey-operator.metadata" (dict "root" $ "name" $role.metadata.name "clusterScoped" true "labels" (and $.Values.rbac.aggregate $role.metadata.labels)) }}
rules: {{- toYaml $role.rules | nindent 2 }}
{{- end }}
