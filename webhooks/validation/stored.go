package validation

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/conversion"
)

// Stored returns the faults of a stored object: what a create of it would be refused for.
// With skipSpec it leaves out the rules on the spec's values.
// The object must have its apiVersion and kind set.
func Stored(stored runtime.Object, skipSpec bool) ([]Fault, error) {
	data, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	object, err := conversion.Decode(data)
	if err != nil {
		return nil, err
	}
	// Only v1alpha1 shows which fields were written flat.
	written, converts := object, conversion.HasV1alpha1(object.Kind())
	if converts {
		if written, err = object.In(conversion.V1alpha1); err != nil {
			return nil, err
		}
	}
	verdict, err := Review(Write{Object: written, Old: written, SkipSpec: skipSpec})
	if err != nil {
		return nil, err
	}
	faults := slices.DeleteFunc(verdict.Tolerated, func(f Fault) bool { return converts && f.Rule == RuleLegacyFields })
	manifest := lastApplied(written)
	for _, spelling := range conversion.Spellings(written.Kind()) {
		switch {
		case !spelling.Flat || manifestMoved(written, spelling):
		case !converts && written.Get(spelling.Legacy) != nil: // LegacyFields has reported it.
		case written.Get(spelling.Legacy) != nil:
			faults = append(faults, Fault{Rule: RuleLegacyFields, Path: spelling.Legacy, Detail: fmt.Sprintf(
				"this field has moved, and cannot be changed where it is; apply it as %s (if your manifest already does, remove the annotation %s)",
				spelling.Current, conversion.AnnotationMarker)})
		case manifest.Get(spelling.Legacy) != nil && written.Get(spelling.Current) == nil:
			// Upstream's CRDs from v0.4.0 on pruned these fields in silence.
			faults = append(faults, Fault{Rule: ruleLegacyFieldsLost, Path: spelling.Legacy, Detail: fmt.Sprintf(
				"the last applied manifest sets it, but the object does not hold it, so it is not in force; apply it as %s, or take it out",
				spelling.Current)})
		}
	}
	return faults, nil
}
