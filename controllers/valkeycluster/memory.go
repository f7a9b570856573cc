package valkeycluster

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// MakePlan runs the planner on the memory in the status, and puts its new memory there.
func (p *pass) MakePlan(desired plan.Desired, observed plan.Observed) plan.Plan {
	desired.MaxParallelShards, desired.FirstPodFirst = render.MaxParallelShards(p.cluster), render.RequiresSpreadPrimaries(p.cluster)
	p.addWeights(observed.Members)
	status := &p.cluster.Status
	observed.ReplicaIgnored = p.replicaIgnored.Elapsed()
	next := plan.Next(desired, observed, memoryOf(status))
	p.replicaIgnored.Note(next.ReplicaIgnored)
	p.keepViews(observed, next)

	status.Topology = nil
	for _, index := range slices.Sorted(maps.Keys(next.Memory.Shards)) {
		shard := next.Memory.Shards[index]
		status.Topology = append(status.Topology, v1alpha2.ShardStatus{
			Index:              int32(index),
			Slots:              shard.Slots.String(),
			Primary:            shard.Primary,
			PrimaryRun:         shard.PrimaryRun,
			ServerIDs:          shard.IDs,
			RetiredIDs:         shard.Retired,
			TemporaryReplica:   shard.TemporaryReplica,
			UnconfirmedMove:    shard.UnconfirmedMove,
			UnreplicatedOffset: shard.UnreplicatedOffset,
		})
	}
	if next.Memory.Formed {
		p.SetCondition(v1alpha2.ConditionClusterFormed, true, "Formed", "")
	} else {
		p.SetCondition(v1alpha2.ConditionClusterFormed, false, "Forming", "the servers have not yet served every slot")
	}
	if next.SlotsAssigned {
		p.SetCondition(v1alpha2.ConditionSlotsAssigned, true, "AllAssigned", "")
	} else {
		p.SetCondition(v1alpha2.ConditionSlotsAssigned, false, "Unassigned", "some slots have no known owner")
	}
	status.Shards, status.ReadyShards, status.SlotsToMove = int32(next.Shards), int32(next.ReadyShards), int32(next.SlotsToMove)
	return next
}

func memoryOf(status *v1alpha2.ValkeyClusterStatus) plan.Memory {
	memory := plan.Memory{Formed: meta.IsStatusConditionTrue(status.Conditions, v1alpha2.ConditionClusterFormed), Shards: map[int]plan.ShardMemory{}}
	for _, shard := range status.Topology {
		slots, _ := topology.ParseSlots(shard.Slots) // a hand-edited record is as good as none
		memory.Shards[int(shard.Index)] = plan.ShardMemory{
			Slots:              slots,
			Primary:            shard.Primary,
			PrimaryRun:         shard.PrimaryRun,
			IDs:                shard.ServerIDs,
			Retired:            shard.RetiredIDs,
			TemporaryReplica:   shard.TemporaryReplica,
			UnconfirmedMove:    shard.UnconfirmedMove,
			UnreplicatedOffset: shard.UnreplicatedOffset,
		}
	}
	return memory
}
