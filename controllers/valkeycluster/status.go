package valkeycluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

// recordPlan puts the plan's memory and counts in the status that is being built.
func (p *pass) recordPlan(context.Context) error {
	status, next := &p.cluster.Status, p.next
	p.Record(&p.next.Plan)
	status.Topology = nil
	for _, index := range slices.Sorted(maps.Keys(next.Memory.Shards)) {
		shard := next.Memory.Shards[index]
		var process *v1alpha2.PrimaryProcess
		if shard.Process != (cluster.Process{}) {
			process = &v1alpha2.PrimaryProcess{ID: shard.Process.ID, RunID: shard.Process.RunID, Epoch: int64(shard.Process.Epoch)}
		}
		status.Topology = append(status.Topology, v1alpha2.ShardStatus{
			Index:              int32(index),
			Slots:              shard.Slots.String(),
			Primary:            shard.Primary,
			PrimaryRequested:   shard.Requested,
			PrimaryProcess:     process,
			Successor:          shard.Successor,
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
	return nil
}

func memoryOf(status *v1alpha2.ValkeyClusterStatus) cluster.Memory {
	memory := cluster.Memory{Formed: meta.IsStatusConditionTrue(status.Conditions, v1alpha2.ConditionClusterFormed), Shards: map[int]cluster.ShardMemory{}}
	for _, shard := range status.Topology {
		slots, _ := topology.ParseSlots(shard.Slots) // a hand-edited record is as good as none
		process, successor := processOf(shard)
		memory.Shards[int(shard.Index)] = cluster.ShardMemory{
			Slots:              slots,
			Primary:            shard.Primary,
			Requested:          shard.PrimaryRequested,
			Process:            process,
			Successor:          successor,
			IDs:                shard.ServerIDs,
			Retired:            shard.RetiredIDs,
			TemporaryReplica:   shard.TemporaryReplica,
			UnconfirmedMove:    shard.UnconfirmedMove,
			UnreplicatedOffset: shard.UnreplicatedOffset,
		}
	}
	return memory
}

// processOf also reads primaryRun, in which earlier releases stored ID/EPOCH/RUN>SUCCESSOR. The next write of the status drops it.
func processOf(shard v1alpha2.ShardStatus) (process cluster.Process, successor string) {
	if stored := shard.PrimaryProcess; stored != nil {
		return cluster.Process{ID: stored.ID, RunID: stored.RunID, Epoch: uint64(stored.Epoch)}, shard.Successor
	}
	run, successor, _ := strings.Cut(shard.PrimaryRun, ">")
	_, _ = fmt.Sscanf(strings.ReplaceAll(run, "/", " "), "%s %d %s", &process.ID, &process.Epoch, &process.RunID) // an empty one is no process
	return process, successor
}
