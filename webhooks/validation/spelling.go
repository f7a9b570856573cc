package validation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

const budgetPath = "spec.podDisruptionBudget"

// isBudgetField follows the Go type, so that a field added there is accepted in v1alpha1 too.
func isBudgetField(name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[v1alpha2.PodDisruptionBudget]()), func(field reflect.StructField) bool {
		return jsonName(field) == name
	})
}

// home is where a user should write what a legacy path holds.
func home(spelling conversion.Spelling) string {
	if spelling.Legacy == "spec.tls" {
		return spelling.Current + ", with certificate as certificates.server"
	}
	return spelling.Current
}

// legacyFields finds flat fields in v1alpha1, and every moved field in v1alpha2.
func legacyFields(object *conversion.Object) []Fault {
	why := "this field has moved"
	if !conversion.HasV1alpha1(object.Kind()) {
		why = "a " + object.Kind() + " has no such field"
	}
	var faults []Fault
	for _, spelling := range conversion.Spellings(object.Kind()) {
		banned := spelling.Flat || spelling.Moved() && object.APIVersion() == conversion.V1alpha2
		if value := object.Get(spelling.Legacy); banned && value != nil {
			faults = append(faults, Fault{Path: spelling.Legacy, Value: value,
				Detail: why + "; write it as " + home(spelling)})
		}
	}
	return faults
}

// conflictingSpellings finds a value that conversion would drop in favour of a newer spelling.
func conflictingSpellings(object *conversion.Object) []Fault {
	if object.APIVersion() != conversion.V1alpha1 {
		return nil
	}
	converted, err := object.In(conversion.V1alpha2)
	if err != nil {
		return nil
	}
	var faults []Fault
	for _, spelling := range conversion.Spellings(object.Kind()) {
		value, written := spelling.Value(*object)
		if written && !reflect.DeepEqual(value, converted.Get(spelling.Current)) {
			faults = append(faults, Fault{Path: spelling.Legacy, Value: object.Get(spelling.Legacy), Detail: fmt.Sprintf(
				"%s is set too, with another value; put the whole value there and remove %s", spelling.Current, spelling.Legacy)})
		}
	}
	return faults
}

// budgetForm checks what v1alpha1's untyped schema lets through. The schema checks the string and the mode.
func budgetForm(object *conversion.Object) []Fault {
	const fix = "write {mode: Cluster} or {mode: Disabled}"
	switch budget := object.Get(budgetPath).(type) {
	case nil, string:
		return nil
	case map[string]any:
		var faults []Fault
		for _, name := range slices.Sorted(maps.Keys(budget)) {
			if !isBudgetField(name) {
				faults = append(faults, Fault{Path: budgetPath + "." + name, Value: budget[name], Detail: "unknown field; " + fix})
			}
		}
		return faults
	default:
		return []Fault{{Path: budgetPath, Value: budget, Detail: "must be an object; " + fix}}
	}
}

// markerExtended stops a hand-edited marker from making a new flat field look stored.
// A create may carry any marker, so that backups restore.
func markerExtended(before, after *conversion.Object) []Fault {
	if after.APIVersion() != conversion.V1alpha2 || !conversion.HasV1alpha1(after.Kind()) {
		return nil
	}
	var faults []Fault
	for _, spelling := range conversion.Spellings(after.Kind()) {
		if after.Marked(spelling) && !before.Marked(spelling) {
			faults = append(faults, Fault{
				Path: "metadata.annotations[" + conversion.AnnotationMarker + "]", Value: spelling.Legacy,
				Detail: "only the operator adds to this annotation; leave it out of the manifest, and write the field as " + home(spelling),
			})
		}
	}
	return faults
}

func deprecatedSpellings(object *conversion.Object) []Fault {
	if object.APIVersion() != conversion.V1alpha1 {
		return nil
	}
	var faults []Fault
	for _, spelling := range conversion.Spellings(object.Kind()) {
		value, written := spelling.Value(*object)
		switch {
		case !written || spelling.Flat:
		case spelling.Moved():
			faults = append(faults, Fault{Path: spelling.Legacy, Detail: "deprecated; write it as " + home(spelling)})
		default:
			faults = append(faults, Fault{Path: spelling.Legacy, Detail: "the string form is deprecated; write it as " + asJSON(value)})
		}
	}
	return faults
}
