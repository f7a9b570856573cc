// Package legacy judges the spellings that only v1alpha1 has, and what server-side apply remembers of them.
package legacy

import (
	"maps"
	"reflect"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

const budgetPath = "spec.podDisruptionBudget"

// isBudgetField follows the Go type, so that a field added there is accepted in v1alpha1 too.
func isBudgetField(name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[v1alpha2.PodDisruptionBudget]()), func(field reflect.StructField) bool {
		return workload.JSONName(field) == name
	})
}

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
		if value := object.Get(spelling.Legacy); banned && value != nil {
			faults.Add(spelling.Legacy, value,
				"%s; write it as %s", why, home(spelling))
		}
	}
}

// ConflictingSpellings finds a value that conversion would drop in favour of a newer spelling.
func ConflictingSpellings(object *conversion.Object, faults *fault.List) {
	if object.APIVersion() != conversion.V1alpha1 {
		return
	}
	converted, err := object.In(conversion.V1alpha2)
	if err != nil {
		return
	}
	for _, spelling := range conversion.Spellings(object.Kind()) {
		value, written := spelling.Value(*object)
		if written && !reflect.DeepEqual(value, converted.Get(spelling.Current)) {
			faults.Add(spelling.Legacy, object.Get(spelling.Legacy),
				"%s is set too, with another value; put the whole value there and remove %s", spelling.Current, spelling.Legacy)
		}
	}
}

// BudgetForm checks what v1alpha1's untyped schema lets through. The schema checks the string and the mode.
func BudgetForm(object *conversion.Object, faults *fault.List) {
	const fix = "write {mode: Cluster} or {mode: Disabled}"
	switch budget := object.Get(budgetPath).(type) {
	case nil, string:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(budget)) {
			if !isBudgetField(name) {
				faults.Add(budgetPath+"."+name, budget[name], "unknown field; %s", fix)
			}
		}
	default:
		faults.Add(budgetPath, budget, "must be an object; %s", fix)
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
		case !written || spelling.Flat:
		case spelling.Moved():
			faults.Add(spelling.Legacy, nil, "deprecated; write it as %s", home(spelling))
		default:
			faults.Add(spelling.Legacy, nil, "the string form is deprecated; write it as %s", fault.JSON(value))
		}
	}
}
