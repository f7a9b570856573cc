package legacy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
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

// HiddenFields finds a legacy field that was applied but did not arrive. When a manager changes
// version, the API server converts the merged object before admission, and only the entry in managedFields is left.
func HiddenFields(object *conversion.Object, faults *fault.List) {
	for _, a := range appliers(*object) {
		for _, spelling := range conversion.Spellings(object.Kind()) {
			if !spelling.Moved() || !a.claims(spelling.Legacy) {
				continue
			}
			if view, err := object.In(a.apiVersion); err != nil || view.Has(spelling.Legacy) {
				continue
			}
			faults.Append(fault.Fault{
				Path: spelling.Legacy,
				Detail: fmt.Sprintf("%q applies this field in %s, where it would be lost; write it as %s",
					a.manager, a.apiVersion, home(spelling)),
				Identity: fault.JSON([]string{a.manager, a.apiVersion, spelling.Legacy}),
			})
		}
	}
}

// ManifestMoved reports whether what was last applied writes the field in today's spelling.
// Conversion's marker annotation cannot tell, since it stays when a manifest moves straight to v1alpha2.
func ManifestMoved(object conversion.Object, spelling conversion.Spelling) bool {
	claimed := func(path string) bool {
		return slices.ContainsFunc(appliers(object), func(a applier) bool { return a.claims(path) })
	}
	return !claimed(spelling.Legacy) && (claimed(spelling.Current) || object.LastApplied().Get(spelling.Current) != nil)
}
