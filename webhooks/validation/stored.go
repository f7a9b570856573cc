package validation

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/legacy"
)

// Stored returns the faults of a stored object: what a create of it would be refused for.
// With skipSpec it leaves out the rules on the spec's values.
// The object must have its apiVersion and kind set.
func Stored(stored runtime.Object, skipSpec bool) ([]Fault, error) {
	object, err := conversion.From(stored)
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
	manifest := written.LastApplied()
	for _, spelling := range conversion.Spellings(written.Kind()) {
		switch {
		case !spelling.Flat || legacy.ManifestMoved(written, spelling):
		case !converts && written.Get(spelling.Legacy) != nil: // LegacyFields has reported it.
		case written.Get(spelling.Legacy) != nil:
			faults = append(faults, Fault{Rule: RuleLegacyFields, Path: spelling.Legacy, Detail: fmt.Sprintf(
				"this field has moved, and cannot be changed where it is; apply it as %s (if your manifest already does, remove the annotation %s)",
				spelling.Current, conversion.AnnotationMarker)})
		case manifest.Get(spelling.Legacy) != nil && written.Get(spelling.Current) == nil:
			// Upstream's CRDs from v0.4.0 on pruned these fields in silence.
			faults = append(faults, Fault{Rule: RuleLegacyFieldsLost, Path: spelling.Legacy, Detail: fmt.Sprintf(
				"the last applied manifest sets it, but the object does not hold it, so it is not in force; apply it as %s, or take it out",
				spelling.Current)})
		}
	}
	return faults, nil
}

// UnknownFields returns that part of Stored's faults which an object loses when it is decoded into its Go type.
func UnknownFields(object conversion.Object) []Fault { return fieldRules.judge(nil, &object).Refused }

// OpenDefaultUser reports an object that is open although its spec does not say so. With
// unmarked, it also reports one that the operator has not seen yet, and so will mark.
func OpenDefaultUser(object conversion.Object, unmarked bool) []Fault {
	users, _ := object.Get("spec.users").([]any)
	declared := slices.ContainsFunc(users, func(user any) bool {
		fields, _ := user.(map[string]any)
		return fields["name"] == agent.DefaultUser
	})
	mark, _ := object.Annotation(v1alpha2.AnnotationOpenDefaultUser)
	// From v0.9.0 on upstream turns an undeclared default user off, and only those releases have these fields.
	closed := object.Has(conversion.ACLUsers) || object.Has("spec.replicasPerShard") || object.Has("spec.networking.perNodeServices")
	// The CRDs give an object that no operator has seen this status.
	ran := object.Get("status") != nil && fmt.Sprint(object.Get("status.observedGeneration")) != "-1"
	willBeMarked := unmarked && !closed && ran && object.Get("status.connectionSecretName") == nil
	if declared || (mark != "true" && !willBeMarked) {
		return nil
	}
	f := Fault{Rule: RuleOpenDefaultUser, Path: "spec.users", Detail: fmt.Sprintf(
		"the user default is not declared, and any pod can use it with no password; to close it with no downtime, "+
			"have the applications log in with the username and password in Secret %s, then remove the annotation %s",
		render.ConnectionSecretName(object.Name()), v1alpha2.AnnotationOpenDefaultUser)}
	if object.Kind() == v1alpha2.KindValkeyNode {
		f.Path, f.Detail = "spec.usersACLSecretName", "unless an ACL file declares it, "+f.Detail
	}
	if mark != "true" {
		f.Detail += "; the upgrade adds both, unless upstream v0.9.0 or later has turned that user off"
	}
	return []Fault{f}
}
