package legacy

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

// applied returns the entries of managedFields that server-side apply made.
func applied(object conversion.Object) (found []conversion.Object) {
	entries, _ := object.Get("metadata.managedFields").([]any)
	for _, item := range entries {
		if entry, _ := item.(map[string]any); entry["operation"] == string(metav1.ManagedFieldsOperationApply) {
			found = append(found, entry)
		}
	}
	return found
}

func claims(entry conversion.Object, path string) bool {
	return entry.Has("fieldsV1.f:" + strings.ReplaceAll(path, ".", ".f:"))
}

// HiddenFields finds a legacy field that was applied but did not arrive. When a manager changes
// version, the API server converts the merged object before admission, and only the entry in managedFields is left.
func HiddenFields(object *conversion.Object, faults *fault.List) {
	for _, entry := range applied(*object) {
		manager, _ := entry["manager"].(string)
		for _, spelling := range conversion.Spellings(object.Kind()) {
			if !spelling.Moved() || !claims(entry, spelling.Legacy) {
				continue
			}
			if view, err := object.In(entry.APIVersion()); err != nil || view.Has(spelling.Legacy) {
				continue
			}
			faults.Append(fault.Fault{
				Path: spelling.Legacy,
				Detail: fmt.Sprintf("%q applies this field in %s, where it would be lost; write it as %s",
					manager, entry.APIVersion(), home(spelling)),
				Identity: fault.JSON([]string{manager, entry.APIVersion(), spelling.Legacy}),
			})
		}
	}
}

// ManifestMoved reports whether what was last applied writes the field in today's spelling.
// Conversion's marker annotation cannot tell, since it stays when a manifest moves straight to v1alpha2.
func ManifestMoved(object conversion.Object, spelling conversion.Spelling) bool {
	claimed := func(path string) bool {
		return slices.ContainsFunc(applied(object), func(entry conversion.Object) bool { return claims(entry, path) })
	}
	return !claimed(spelling.Legacy) && (claimed(spelling.Current) || object.LastApplied().Get(spelling.Current) != nil)
}
