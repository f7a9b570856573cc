package validation

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/conversion"
)

// applier is one server-side apply entry of managedFields.
type applier struct {
	manager, apiVersion string
	fields              conversion.Object
}

func appliers(object conversion.Object) []applier {
	entries, _ := object.Get("metadata.managedFields").([]any)
	var found []applier
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		if entry["operation"] != string(metav1.ManagedFieldsOperationApply) {
			continue
		}
		var a applier
		a.manager, _ = entry["manager"].(string)
		a.apiVersion, _ = entry["apiVersion"].(string)
		a.fields, _ = entry["fieldsV1"].(map[string]any)
		found = append(found, a)
	}
	return found
}

func (a applier) claims(path string) bool {
	return a.fields.Has("f:" + strings.ReplaceAll(path, ".", ".f:"))
}

// hiddenLegacyFields finds a legacy field that was applied but did not arrive. When a manager changes
// version, the API server converts the merged object before admission, and only the claim is left.
func hiddenLegacyFields(object *conversion.Object) []Fault {
	var faults []Fault
	for _, a := range appliers(*object) {
		for _, spelling := range conversion.Spellings(object.Kind()) {
			if !spelling.Moved() || !a.claims(spelling.Legacy) {
				continue
			}
			if view, err := object.In(a.apiVersion); err != nil || view.Has(spelling.Legacy) {
				continue
			}
			faults = append(faults, Fault{
				Path: spelling.Legacy,
				Detail: fmt.Sprintf("%q applies this field in %s, where it would be lost; write it as %s",
					a.manager, a.apiVersion, home(spelling)),
				identity: asJSON([]string{a.manager, a.apiVersion, spelling.Legacy}),
			})
		}
	}
	return faults
}

// lastApplied is the manifest of the last client-side apply, or nil.
func lastApplied(object conversion.Object) conversion.Object {
	text, _ := object.Annotation(corev1.LastAppliedConfigAnnotation)
	manifest, err := conversion.Decode([]byte(text))
	if err != nil {
		return nil
	}
	return manifest
}

// manifestMoved reports whether what was last applied writes the field in today's spelling.
// The marker cannot tell: it outlives a move straight to v1alpha2.
func manifestMoved(object conversion.Object, spelling conversion.Spelling) bool {
	claimed := func(path string) bool {
		return slices.ContainsFunc(appliers(object), func(a applier) bool { return a.claims(path) })
	}
	return !claimed(spelling.Legacy) && (claimed(spelling.Current) || lastApplied(object).Get(spelling.Current) != nil)
}
