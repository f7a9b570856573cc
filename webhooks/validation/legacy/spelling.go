// Package legacy judges the spellings that only v1alpha1 has, and what server-side apply remembers of them.
package legacy

import (
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
)

const budgetPath = "spec.podDisruptionBudget"

// home is where a user should write what a legacy path holds.
func home(spelling conversion.Spelling) string {
	if spelling.Legacy == "spec.tls" {
		return spelling.Current + ", with certificate as certificates.server"
	}
	return spelling.Current
}

// MovedFields finds flat fields in v1alpha1, and every moved field in v1alpha2.
func MovedFields(object *conversion.Object, faults *fault.List) {
	why := "this field has moved"
	if !conversion.HasV1alpha1(object.Kind()) {
		why = "a " + object.Kind() + " has no such field"
	}
	for _, spelling := range conversion.Spellings(object.Kind()) {
		banned := spelling.Flat || spelling.Moved() && object.APIVersion() == conversion.V1alpha2
		switch value := object.Get(spelling.Legacy); {
		case !banned || value == nil:
		case spelling.Recent:
			faults.Add(spelling.Legacy, nil, "only v1alpha1 has this spelling; write it as %s, as kubectl valkey migrate does", spelling.Current)
		default:
			faults.Add(spelling.Legacy, value, "%s; write it as %s", why, home(spelling))
		}
	}
}

// ConflictingSpellings finds a value that conversion would drop in favour of another spelling.
func ConflictingSpellings(object *conversion.Object, faults *fault.List) {
	for _, spelling := range conversion.Spellings(object.Kind()) {
		if object.APIVersion() != conversion.V1alpha1 || !spelling.Conflicts(*object) {
			continue
		}
		if spelling.Recent {
			// A list of users may hold a password.
			faults.Append(fault.Fault{
				Path: spelling.Legacy, Detail: spelling.Current + " is set too, with another value; put the whole value in one of them, and remove the other",
				Identity: fault.JSON([]any{spelling.Legacy, object.Get(spelling.Legacy), object.Get(spelling.Current)}),
			})
			continue
		}
		faults.Add(spelling.Legacy, object.Get(spelling.Legacy),
			"%s is set too, with another value; put the whole value there and remove %s", spelling.Current, spelling.Legacy)
	}
}

// BudgetForm checks what v1alpha1's untyped schema lets through. The schema checks the string and the mode.
func BudgetForm(object *conversion.Object, faults *fault.List) {
	switch budget := object.Get(budgetPath).(type) {
	case nil, string, map[string]any:
	default:
		faults.Add(budgetPath, budget, "must be an object; write {mode: Cluster} or {mode: Disabled}")
	}
}

// MarkerExtended guards the annotation in which conversion lists the fields that were written in an older spelling.
// A field that is added to it by hand would pass for a stored one.
// A create may carry any marker, so that backups restore.
func MarkerExtended(before, after *conversion.Object, faults *fault.List) {
	if after.APIVersion() != conversion.V1alpha2 || !conversion.HasV1alpha1(after.Kind()) {
		return
	}
	for _, spelling := range conversion.Spellings(after.Kind()) {
		if after.Marked(spelling) && !before.Marked(spelling) {
			faults.Add("metadata.annotations["+conversion.AnnotationMarker+"]", spelling.Legacy,
				"only the operator adds to this annotation; leave it out of the manifest, and write the field as %s", home(spelling))
		}
	}
}

// DeprecatedSpellings warns of older spellings that v1alpha1 still takes.
func DeprecatedSpellings(object *conversion.Object, faults *fault.List) {
	if object.APIVersion() != conversion.V1alpha1 {
		return
	}
	for _, spelling := range conversion.Spellings(object.Kind()) {
		value, written := spelling.Value(*object)
		switch {
		case !written || spelling.Flat || spelling.Recent:
		case spelling.Moved():
			faults.Add(spelling.Legacy, nil, "deprecated; write it as %s", home(spelling))
		default:
			faults.Add(spelling.Legacy, nil, "the string form is deprecated; write it as %s", fault.JSON(value))
		}
	}
}
