package podspec

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

var (
	metadataEntry = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.*)'\]$`)
	podFields     = []string{
		"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}
	byteDivisors = []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
)

func (p Problems) variableName(path, name string) {
	if len(validation.IsRelaxedEnvVarName(name)) > 0 {
		// What follows an "=" may be a password.
		shown, _, _ := strings.Cut(name, "=")
		p.Add(path, shown, "must be one or more printable ASCII characters, with no '='")
	}
}

func (p Problems) variable(path string, v corev1.EnvVar) {
	p.variableName(path+".name", v.Name)
	from := v.ValueFrom
	if from == nil {
		return
	}
	path += ".valueFrom"
	if v.Value != "" {
		p.Add(path, nil, "cannot be combined with value; keep one of them")
	}
	p.exactlyOne(path, "fieldRef, resourceFieldRef, configMapKeyRef, secretKeyRef",
		from.FieldRef != nil, from.ResourceFieldRef != nil, from.ConfigMapKeyRef != nil, from.SecretKeyRef != nil)
	if from.FieldRef != nil {
		p.fieldRef(path+".fieldRef", from.FieldRef)
	}
	if from.ResourceFieldRef != nil {
		p.resourceRef(path+".resourceFieldRef", from.ResourceFieldRef)
	}
	if ref := from.ConfigMapKeyRef; ref != nil {
		p.ObjectName(path+".configMapKeyRef.name", "ConfigMap", ref.Name)
		p.dataKey(path+".configMapKeyRef.key", ref.Key)
	}
	if ref := from.SecretKeyRef; ref != nil {
		p.ObjectName(path+".secretKeyRef.name", "Secret", ref.Name)
		p.dataKey(path+".secretKeyRef.key", ref.Key)
	}
}

func (p Problems) fieldRef(path string, ref *corev1.ObjectFieldSelector) {
	oneOf(p, path+".apiVersion", ref.APIVersion, "", "v1")
	switch entry := metadataEntry.FindStringSubmatch(ref.FieldPath); {
	case entry != nil && entry[1] == "labels":
		p.LabelKey(path+".fieldPath", entry[2])
	case entry != nil:
		p.LabelKey(path+".fieldPath", strings.ToLower(entry[2]))
	case !slices.Contains(podFields, ref.FieldPath) && ref.FieldPath != "spec.host": // the old name of spec.nodeName
		p.Add(path+".fieldPath", ref.FieldPath, "must be one of: %s, metadata.labels['KEY'], metadata.annotations['KEY']", strings.Join(podFields, ", "))
	}
}

func (p Problems) resourceRef(path string, ref *corev1.ResourceFieldSelector) {
	list, name, _ := strings.Cut(ref.Resource, ".")
	divisors := byteDivisors
	if name == "cpu" {
		divisors = []string{"1m", "1"}
	}
	known := name == "cpu" || name == "memory" || name == "ephemeral-storage" || isHugePages(corev1.ResourceName(name))
	if !known || list != "limits" && list != "requests" {
		p.Add(path+".resource", ref.Resource, "must be limits or requests of cpu, memory, ephemeral-storage or hugepages-SIZE, such as limits.memory")
	} else if !ref.Divisor.IsZero() {
		oneOf(p, path+".divisor", ref.Divisor.String(), divisors...)
	}
}

func (p Problems) variableSource(path string, source corev1.EnvFromSource) {
	if source.Prefix != "" {
		p.variableName(path+".prefix", source.Prefix)
	}
	p.exactlyOne(path, "configMapRef, secretRef", source.ConfigMapRef != nil, source.SecretRef != nil)
	if ref := source.ConfigMapRef; ref != nil {
		p.ObjectName(path+".configMapRef.name", "ConfigMap", ref.Name)
	}
	if ref := source.SecretRef; ref != nil {
		p.ObjectName(path+".secretRef.name", "Secret", ref.Name)
	}
}
