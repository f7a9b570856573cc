{{- /* Templates, not crds/: Helm never upgrades that folder, and the conversion Service depends on the release. */ -}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/valkey.io_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "valkey-operator.labels" $ | fromYaml) }}
{{- /* Deleting a CRD deletes every object of its kind, so Helm, Argo CD and Flux are each told not to. */}}
{{- $_ := set $crd.metadata "annotations" (merge (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled"
) ($crd.metadata.annotations | default dict)) }}
{{- if gt (len $crd.spec.versions) 1 }}
{{- $_ := set $crd.spec "conversion" (dict "strategy" "Webhook" "webhook" (dict
  "conversionReviewVersions" (list "v1")
  "clientConfig" (include "valkey-operator.clientConfig" (list $ "/convert") | fromYaml)
)) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
