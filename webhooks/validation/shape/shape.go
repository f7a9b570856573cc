// Package shape judges the numbers of shards and replicas, and the pace of a rollout.
package shape

import (
	"regexp"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// ShardsMissing finds a cluster with no shards in v1alpha1, whose schema cannot require the field.
func ShardsMissing(set *workload.Set, faults *fault.List) {
	if set.Spec.Shards <= 0 {
		faults.Add("spec.shards", nil, "required; set it to the number of primaries, 1 or more")
	}
}

var percentage = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)

// InvalidRollout checks rollout.maxParallelShards.
func InvalidRollout(set *workload.Set, faults *fault.List) {
	if set.Spec.Rollout == nil || set.Spec.Rollout.MaxParallelShards == nil {
		return
	}
	value := *set.Spec.Rollout.MaxParallelShards
	if value.Type == intstr.Int && value.IntVal > 0 || value.Type == intstr.String && percentage.MatchString(value.StrVal) {
		return
	}
	faults.Add("spec.rollout.maxParallelShards", value,
		`must be a positive number without quotes, such as 2, or a percentage from "1%%" to "100%%"`)
}

// NoRedundancy warns of a set with no replica and no volume.
func NoRedundancy(set *workload.Set, faults *fault.List) {
	if set.Replicas() > 0 || set.Spec.Persistence != nil {
		return
	}
	faults.Add("spec.replicas", nil,
		"with no replica and no volume, %s loses its data whenever its pod is deleted or crashes; set it to 1 or more, unless this is a cache", set.Say("a shard", "the server"))
}

// RedundancyRemoved warns when the last replica or the PodDisruptionBudget goes.
func RedundancyRemoved(before, after *workload.Set, faults *fault.List) {
	// Without a volume, NoRedundancy gives a graver warning.
	if before.Replicas() > 0 && after.Replicas() == 0 && after.Spec.Persistence != nil {
		faults.Add("spec.replicas", nil,
			"this removes the last replica%s is down whenever its pod is; keep 1 or more to have failover", after.Say(" of each shard, so a shard", ", so the Valkey"))
	}
	disabled := func(set *workload.Set) bool {
		return ptr.Deref(set.Spec.PodDisruptionBudget, v1alpha2.PodDisruptionBudget{}).Mode == v1alpha2.BudgetDisabled
	}
	if !disabled(before) && disabled(after) {
		faults.Add("spec.podDisruptionBudget.mode", nil,
			"with no budget, a drain may evict every copy of %s at once; keep Cluster, or give the pods a budget of your own", after.Say("a shard", "the data"))
	}
}
