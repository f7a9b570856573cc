// Package podspec finds what the API server would refuse in the parts of a pod or a Service, as Kubernetes 1.34
// does with its default feature gates. It refuses no more than that: policy belongs to its callers.
// test/integration/admission compares it with a real API server.
package podspec

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// Problems has the checks as its methods. Each takes the path at which to report.
type Problems struct{ *fault.List }

// Into returns the checks, which add what they find to faults.
func Into(faults *fault.List) Problems { return Problems{faults} }

// LabelKey checks the key of a label, a taint or a topology.
func (p Problems) LabelKey(path, key string) {
	if len(content.IsLabelKey(key)) > 0 {
		p.Add(path, key, "must be a key such as tier or example.com/tier: an optional DNS prefix and '/', "+
			"then up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
	}
}

func (p Problems) labelValue(path, value string) {
	if len(content.IsLabelValue(value)) > 0 {
		p.Add(path, value, "must be a label value: up to 63 letters, digits, '-', '_' or '.', with a letter or digit at each end")
	}
}

// ObjectName checks the name of an object of a kind that allows dots.
func (p Problems) ObjectName(path, kind, name string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		p.Add(path, name, "no %s can have this name; use up to 253 lower-case letters, digits, '-' or '.', with a letter or digit at each end", kind)
	}
}

// ShortName checks the name of something that allows no dots.
func (p Problems) ShortName(path, kind, name string) {
	if len(validation.IsDNS1123Label(name)) > 0 {
		p.Add(path, name, "no %s can have this name; use up to 63 lower-case letters, digits or '-', with a letter or digit at each end", kind)
	}
}

// dataKey checks a key of a Secret or a ConfigMap.
func (p Problems) dataKey(path, key string) {
	if len(validation.IsConfigMapKey(key)) > 0 {
		p.Add(path, key, "no Secret or ConfigMap can have this key; use up to 253 letters, digits, '-', '_' or '.'")
	}
}

// oneOf checks an enum. An empty choice stands for a default, and is not offered.
func oneOf[T ~string](p Problems, path string, value T, choices ...T) {
	if slices.Contains(choices, value) {
		return
	}
	var offered []string
	for _, choice := range choices {
		if choice != "" {
			offered = append(offered, string(choice))
		}
	}
	p.Add(path, value, "must be one of: %s", strings.Join(offered, ", "))
}

func oneOfIfSet[T ~string](p Problems, path string, value *T, choices ...T) {
	if value != nil {
		oneOf(p, path, *value, choices...)
	}
}

// exactlyOne checks a choice between fields, given their names and whether each is set.
func (p Problems) exactlyOne(path, names string, set ...bool) {
	if first := slices.Index(set, true); first < 0 || slices.Contains(set[first+1:], true) {
		p.Add(path, nil, "must have exactly one of: %s", names)
	}
}

func (p Problems) relativePath(path, value string) {
	if strings.HasPrefix(value, "/") || slices.Contains(strings.Split(value, "/"), "..") {
		p.Add(path, value, "must be a relative path with no '..'")
	}
}
