package preflight

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/admit"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// examine gives what the operator's audit would report after the upgrade, and what the new schema and the last apply add to that.
func examine(ctx context.Context, server *admit.Server, stored *unstructured.Unstructured) ([]Finding, error) {
	converted, err := conversion.Object(stored.Object).In(conversion.V1alpha2)
	if err != nil {
		return nil, err
	}
	// The faults of a node that the operator writes are reported on its owner, where they can be fixed.
	derived := stored.GetKind() == v1alpha2.KindValkeyNode && v1alpha2.ControlledBySet(stored)
	faults, err := validation.Stored(stored, derived)
	if err != nil {
		return nil, err
	}
	var findings, lost []Finding
	if !derived {
		if findings, err = schemaFindings(ctx, server, converted, stored.GetNamespace()); err != nil {
			return nil, err
		}
		lost = pruned(converted)
		faults = append(faults, validation.OpenDefaultUser(stored.Object, true)...)
	}
	for _, fault := range faults {
		finding := Finding{Severity: admit.SeverityError, Rule: fault.Rule, Field: fault.Path, Message: fault.Message()}
		switch fault.Rule {
		case validation.RuleLegacyFieldsLost:
			continue // pruned has it, with its value
		case validation.RuleUnreadableSpec:
			if slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == admit.RuleSchema }) {
				continue // the schema has named the field
			}
		case validation.RuleUnknownField:
			finding.Message = "the upgrade keeps it, and it has no effect: " + finding.Message
		case validation.RuleOpenDefaultUser:
			finding.Severity = admit.SeverityWarning
		case validation.RuleLegacyFields:
			// It goes on working, and under the CRDs that store it there is no other place for it.
			finding.Severity = admit.SeverityWarning
			if stored.GetAPIVersion() == conversion.V1alpha1 {
				finding.Message = "it stays in force, but a new object or a change is refused in this place; after the upgrade, apply it as spec.scheduling." +
					strings.TrimPrefix(fault.Path, "spec.")
			}
		}
		// Where a rule and the schema find one fault, the rule has the better fix.
		findings = append(slices.DeleteFunc(findings, func(f Finding) bool {
			return f.Rule == admit.RuleSchema && strings.HasPrefix(fault.Path+".", f.Field+".")
		}), finding)
	}
	return append(findings, lost...), nil
}

// schemaFindings are what v1alpha2's schema says of the spec. Older schemas let more through.
func schemaFindings(ctx context.Context, server *admit.Server, object conversion.Object, namespace string) ([]Finding, error) {
	data, err := json.Marshal(map[string]any{
		"apiVersion": object.APIVersion(), "kind": object.Kind(), "metadata": map[string]any{"name": object.Get("metadata.name")}, "spec": object["spec"],
	})
	if err != nil {
		return nil, err
	}
	file := manifest.Parse("", data)
	if len(file.Problems) > 0 {
		return nil, fmt.Errorf("read the spec: %s", file.Problems[0].Message)
	}
	all, err := server.Apply(ctx, file.Documents[0].Objects[0], namespace, nil)
	var findings []Finding
	for _, f := range all {
		if f.Severity == admit.SeverityError && f.Rule == admit.RuleSchema {
			findings = append(findings, Finding{Severity: f.Severity, Rule: f.Rule, Field: f.Field, Message: f.Message})
		}
	}
	return findings, err
}

// pruned finds the settings that moved between releases, and that the last client-side apply sets but the
// object lacks. A CRD drops, in silence, whichever spelling it does not know.
func pruned(object conversion.Object) []Finding {
	applied := object.LastApplied()
	var findings []Finding
	reported := map[string]bool{}
	for _, spelling := range conversion.Spellings(object.Kind()) {
		if !conversion.HasV1alpha1(object.Kind()) || !spelling.Moved() || object.Get(spelling.Current) != nil {
			continue
		}
		for _, path := range []string{spelling.Legacy, spelling.Current} {
			value := applied.Get(path)
			// Two spellings of a certificate lie in the TLS block, which is one setting.
			setting, _, _ := strings.Cut(spelling.Current, ".certificates")
			if isEmpty(value) || reported[setting] {
				continue
			}
			reported[setting] = true
			findings = append(findings, Finding{
				Severity: admit.SeverityError, Rule: validation.RuleLegacyFieldsLost, Field: path, LastApplied: value,
				Message: lostMessage(spelling, path, object.Get(setting) == nil),
			})
		}
	}
	return findings
}

// lostMessage has the fix. settingGone is false where only the certificate is missing from a TLS block.
func lostMessage(spelling conversion.Spelling, path string, settingGone bool) string {
	const lost = "the last applied manifest sets it, but the object does not hold it, so it is not in force; "
	switch {
	case spelling.Recent:
		return lost + "the first apply after the upgrade puts it in force"
	case !spelling.Flat && settingGone:
		return lost + "take it out until the pods have rolled, and then turn TLS on with allowPlaintext, so that no client is cut off"
	case !spelling.Flat:
		return lost + "apply it as " + spelling.Current
	case path == spelling.Current:
		return lost + "the first apply after the upgrade puts it in force and restarts the pods, so take it out if that is not wanted"
	}
	return lost + "apply it as " + spelling.Current + ", which restarts the pods, or take it out"
}

// isEmpty holds for a value whose loss changed nothing.
func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}
