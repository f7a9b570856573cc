// Package validation holds the admission rules, as pure functions that the
// webhook and the audit share. rules.go lists them.
//
// Rules ratchet: an update is refused only for a fault that it introduces or worsens.
package validation

import (
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/util/json"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

// Write is a create or an update of a ValkeyCluster or ValkeyNode, in either version.
type Write struct {
	// Object is the object to be stored.
	Object conversion.Object
	// Old is the stored object in the same version, or nil on create.
	Old conversion.Object
	// SkipSpec leaves out the rules on the spec's values, for a spec that was derived from another.
	SkipSpec bool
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

	var verdict Verdict
	if after.Kind() == v1alpha2.KindValkeyNode {
		verdict.add(labelRules.judge(labelsBefore, labelsOf(after)))
	}
	if !write.SkipSpec {
		verdict.add(reviewSpec(before, after))
	}
	verdict.add(spellingRules.judge(sentBefore, &write.Object))
	// A claim that was there before is no fault of the object's, so it is not reported.
	verdict.add(Verdict{Refused: ownershipRules.judge(sentBefore, &write.Object).Refused})
	return verdict, nil
}

func reviewSpec(before, after conversion.Object) Verdict {
	var verdict Verdict
	if after.Kind() == v1alpha2.KindValkeyNode {
		verdict = judgeSpec(before, after, nodeRules, func(n *v1alpha2.ValkeyNode) *v1alpha2.ServerSpec { return &n.Spec.ServerSpec })
	} else {
		verdict = judgeSpec(before, after, clusterRules, func(c *v1alpha2.ValkeyCluster) *v1alpha2.ServerSpec { return &c.Spec.ServerSpec })
	}
	// Whatever a rule does, it cannot hold up a write that leaves the spec alone, such as a finalizer's removal.
	if before != nil && reflect.DeepEqual(before["spec"], after["spec"]) {
		verdict.Refused, verdict.Tolerated = nil, append(verdict.Tolerated, verdict.Refused...)
	}
	return verdict
}

func judgeSpec[T any](before, after conversion.Object, rules ruleSet[T], server func(*T) *v1alpha2.ServerSpec) Verdict {
	typedAfter, err := decodeSpec[T](after)
	if err != nil {
		return Verdict{Refused: []Fault{{
			Rule: "UnreadableSpec", Path: "spec",
			Detail: fmt.Sprintf("the operator could not read it: %v; correct that value", err),
		}}}
	}
	var typedBefore *T
	var serverBefore *v1alpha2.ServerSpec
	// A stored spec that cannot be read has never run, so its replacement is judged as new.
	if stored, err := decodeSpec[T](before); before != nil && err == nil {
		typedBefore, serverBefore = stored, server(stored)
	}
	verdict := serverRules.judge(serverBefore, server(typedAfter))
	verdict.add(rules.judge(typedBefore, typedAfter))
	return verdict
}

// decodeSpec reads a v1alpha2 object's metadata and spec.
func decodeSpec[T any](object conversion.Object) (*T, error) {
	readable := conversion.Object{"metadata": object["metadata"], "spec": object["spec"]}.DeepCopy()
	// budgetForm reports a budget of the wrong type, and the other rules should still run.
	if _, ok := readable.Get(budgetPath).(map[string]any); !ok {
		readable.Remove(budgetPath)
	}
	data, err := json.Marshal(readable)
	if err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, json.Unmarshal(data, typed)
}
