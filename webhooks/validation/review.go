// Package validation holds the admission rules, as pure functions that the
// webhook, the audit and the CLI share. rules.go lists them.
//
// Rules ratchet: an update is refused only for a fault that it introduces or worsens.
package validation

import (
	"reflect"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

// Write is a create or an update of a ValkeyCluster, Valkey or ValkeyNode, in any version.
type Write struct {
	// Object is the object to be stored.
	Object conversion.Object
	// Old is the stored object in the same version, or nil on create.
	Old conversion.Object
	// SkipSpec leaves out the rules on the spec's values, for a spec that was derived from another.
	SkipSpec bool
	// RivalExists is true if the namespace holds an object of the same name and of the RivalKind. Only a create asks.
	RivalExists bool
}

// Review runs every rule on a write. It fails only for an unknown kind or version.
func Review(write Write) (Verdict, error) {
	after, err := write.Object.In(conversion.V1alpha2)
	if err != nil {
		return Verdict{}, err
	}
	var before conversion.Object
	var sentBefore *conversion.Object
	var labelsBefore *topologyLabels
	if write.Old != nil {
		if before, err = write.Old.In(conversion.V1alpha2); err != nil {
			return Verdict{}, err
		}
		sentBefore, labelsBefore = &write.Old, labelsOf(before)
	}

	verdict := neighbourRules.judge(nil, &write)
	if after.Kind() == v1alpha2.KindValkeyNode {
		verdict.add(labelRules.judge(labelsBefore, labelsOf(after)))
	}
	if !write.SkipSpec {
		verdict.add(reviewSpec(before, after))
	}
	verdict.add(annotationRules.judge(sentBefore, &write.Object))
	verdict.add(spellingRules.judge(sentBefore, &write.Object))
	// A claim that was there before is no fault of the object's, so it is not reported.
	verdict.add(Verdict{Refused: ownershipRules.judge(sentBefore, &write.Object).Refused})
	if len(verdict.Refused) > 0 {
		verdict.Warnings = slices.DeleteFunc(verdict.Warnings, func(f Fault) bool { return f.Rule == rulePodsRestart })
	}
	return verdict, nil
}

func reviewSpec(stored, sent conversion.Object) Verdict {
	var verdict Verdict
	var before *workload
	after, unreadable := decodeWorkload(sent)
	if unreadable != nil {
		verdict.Refused = named(ruleUnreadableSpec, []Fault{*unreadable})
	} else {
		if stored != nil {
			// A stored spec that cannot be read has never run, so its replacement is judged as new.
			before, _ = decodeWorkload(stored)
		}
		verdict = judgeSpec(before, after)
	}
	// Whatever a rule does, it cannot hold up a write that leaves the spec alone, such as a finalizer's removal.
	if len(verdict.Refused) > 0 && stored != nil && reflect.DeepEqual(stored["spec"], sent["spec"]) {
		verdict.Refused, verdict.Tolerated = nil, append(verdict.Tolerated, verdict.Refused...)
	}
	if request := newFailoverRequest(stored, after); request != nil {
		verdict.add(requestRules.judge(nil, request))
	}
	return verdict
}

func judgeSpec(before, after *workload) Verdict {
	verdict := limitRules.judge(before, after)
	if len(verdict.Refused) > 0 {
		return verdict
	}

	var old workload
	after.render(nil)
	if before != nil {
		before.render(after)
		old = *before
	}
	verdict.add(stopRules.judge(old.setup, after.setup))
	verdict.add(serverRules.judge(old.spec, after.spec))
	if after.set != nil {
		verdict.add(setRules.judge(old.set, after.set))
	} else {
		verdict.add(nodeRules.judge(old.node, after.node))
	}
	verdict.add(directiveRules.judge(old.setup, after.setup))
	if after.set != nil {
		verdict.add(userRules.judge(old.set, after.set))
	}
	if instance := after.instance(); instance != nil {
		verdict.add(instanceRules.judge(old.instance(), instance))
	}
	verdict.add(workloadRules.judge(before, after))
	return verdict
}
