// Package validation holds the admission rules, as pure functions that the
// webhook, the audit and the CLI share. rules.go lists them, and each subject has a package.
//
// Rules ratchet: an update is refused only for a fault that it introduces or worsens.
package validation

import (
	"cmp"
	"reflect"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/config"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/metadata"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// Fault is one thing that a rule found.
type Fault = fault.Fault

// Write is a create or an update of any kind, in any version.
type Write struct {
	// Object is the object to be stored.
	Object conversion.Object
	// Old is the stored object in the same version, or nil on create.
	Old conversion.Object
	// SkipSpec leaves out the rules on the spec's values, for a node whose spec the operator derived from its owner's.
	SkipSpec bool
	// ByOperator lets the operator mark an object that ran open, even if that is exposed.
	ByOperator bool
	// OtherKindExists is true if the namespace holds an object of the same name and of the OtherKind. Only a create asks.
	OtherKindExists bool
}

// Review runs every rule on a write. It fails only for an unknown kind or version.
func Review(write Write) (Verdict, error) {
	after, err := write.Object.In(conversion.V1alpha2)
	if err != nil {
		return Verdict{}, err
	}
	var before conversion.Object
	var sentBefore *conversion.Object
	var labelsBefore *metadata.TopologyLabels
	if write.Old != nil {
		if before, err = write.Old.In(conversion.V1alpha2); err != nil {
			return Verdict{}, err
		}
		sentBefore, labelsBefore = &write.Old, metadata.LabelsOf(before)
	}

	switch after.Kind() {
	case v1alpha2.KindValkeyBackup:
		return slices.Concat(fieldRules, targetRules).judge(sentBefore, &write.Object), nil
	case v1alpha2.KindValkeyImport:
		return slices.Concat(fieldRules, targetRules, importRules).judge(sentBefore, &write.Object), nil
	}
	verdict := namespaceRules.judge(nil, &write)
	if after.Kind() == v1alpha2.KindValkeyNode {
		verdict.add(labelRules.judge(labelsBefore, metadata.LabelsOf(after)))
	}
	if !write.SkipSpec {
		verdict.add(fieldRules.judge(sentBefore, &write.Object))
		verdict.add(reviewSpec(before, after, write.ByOperator).asWritten(write.Object))
	}
	verdict.add(sentRules.judge(sentBefore, &write.Object))
	// A stale entry of managedFields does not affect the stored spec, so only a new one is reported.
	verdict.add(Verdict{Refused: ownershipRules.judge(sentBefore, &write.Object).Refused})
	if len(verdict.Refused) > 0 {
		verdict.Warnings = slices.DeleteFunc(verdict.Warnings, func(f Fault) bool {
			return slices.Contains([]string{rulePodsRestart, rulePodsResize, ruleVolumesReplaced, ruleClientsCutOff}, f.Rule)
		})
	}
	return verdict, nil
}

// asWritten names each field as the manifest spells it.
func (v Verdict) asWritten(object conversion.Object) Verdict {
	for _, faults := range [][]Fault{v.Refused, v.Tolerated, v.Warnings} {
		for i := range faults {
			faults[i].Path = object.AsWritten(faults[i].Path)
		}
	}
	return v
}

func reviewSpec(stored, sent conversion.Object, byOperator bool) Verdict {
	var verdict Verdict
	var before *workload.Workload
	after, unreadable := workload.Decode(sent)
	if unreadable != nil {
		unreadable.Rule = RuleUnreadableSpec
		verdict.Refused = []Fault{*unreadable}
	} else {
		if stored != nil {
			// A stored spec that cannot be read has never run, so its replacement is judged as new.
			before, _ = workload.Decode(stored)
		}
		verdict = judgeSpec(before, after)
	}
	// Whatever a rule does, it cannot hold up a write that leaves the spec alone, such as a finalizer's removal.
	if len(verdict.Refused) > 0 && stored != nil && reflect.DeepEqual(stored["spec"], sent["spec"]) {
		verdict.Refused, verdict.Tolerated = nil, append(verdict.Tolerated, verdict.Refused...)
	}
	if after != nil && !byOperator {
		verdict.add(exposureRules.judge(cmp.Or(before, &workload.Workload{}).Set, after.Set))
	}
	verdict.add(requestRules.judge(nil, metadata.NewFailoverRequest(stored, after)))
	return verdict
}

func judgeSpec(before, after *workload.Workload) Verdict {
	verdict := limitRules.judge(before, after)
	if len(verdict.Refused) > 0 {
		return verdict
	}

	after.Render(nil)
	var old workload.Workload
	var oldSetup *config.Setup
	setup := config.NewSetup(after)
	if before != nil {
		before.Render(after)
		old, oldSetup = *before, config.NewSetup(before)
	}
	verdict.add(stopRules.judge(oldSetup, setup))
	verdict.add(serverRules.judge(old.Spec, after.Spec))
	verdict.add(setRules.judge(old.Set, after.Set))
	verdict.add(nodeRules.judge(old.Node, after.Node))
	verdict.add(directiveRules.judge(oldSetup, setup))
	verdict.add(userRules.judge(old.Set, after.Set))
	verdict.add(valkeyRules.judge(old.Valkey(), after.Valkey()))
	verdict.add(workloadRules.judge(before, after))
	return verdict
}

// OtherKind is the kind with which a kind cannot share a name in a namespace; empty if there is none.
func OtherKind(kind string) string {
	return map[string]string{v1alpha2.KindValkey: v1alpha2.KindValkeyCluster, v1alpha2.KindValkeyCluster: v1alpha2.KindValkey}[kind]
}

// nameTaken judges only a create. Two objects that were created at the same moment can share a name, and each must stay writable.
func nameTaken(write *Write, faults *fault.List) {
	if other := OtherKind(write.Object.Kind()); write.OtherKindExists && write.Old == nil && other != "" {
		faults.Add("metadata.name", write.Object.Get("metadata.name"),
			"a %s in this namespace has this name, and the two would need the same Service and Secrets; choose another name, or delete the %[1]s and wait until it is gone", other)
	}
}
