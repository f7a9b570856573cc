package cluster

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// maxLosses bounds the status of a cache that loses its data as a matter of course.
	maxLosses = 32
	// sameLoss is how long the planner may go on reporting one loss while it mends it.
	sameLoss = 15 * time.Second
)

// makePlan runs the planner on the memory in the status, and puts its new memory there.
func (p *pass) makePlan(observed plan.Observed) {
	next := plan.Next(plan.Desired{
		Name:              p.cluster.Name,
		Shards:            int(p.cluster.Spec.Shards),
		Replicas:          p.replicas(),
		Volumes:           p.cluster.Spec.Persistence != nil,
		MaxParallelShards: render.MaxParallelShards(p.cluster),
		FirstPodFirst:     render.RequiresSpreadPrimaries(p.cluster),
	}, observed, memoryOf(p.status))
	p.plan = &next

	p.status.Topology = nil
	for _, index := range slices.Sorted(maps.Keys(next.Memory.Shards)) {
		shard := next.Memory.Shards[index]
		p.status.Topology = append(p.status.Topology, v1alpha2.ShardStatus{
			Index:            int32(index),
			Slots:            shard.Slots.String(),
			Primary:          shard.Primary,
			PrimaryRun:       shard.PrimaryRun,
			ServerIDs:        shard.IDs,
			RetiredIDs:       shard.Retired,
			TemporaryReplica: shard.TemporaryReplica,
		})
	}
	if next.Memory.Formed {
		p.setCondition(v1alpha2.ConditionClusterFormed, true, "Formed", "")
	} else {
		p.setCondition(v1alpha2.ConditionClusterFormed, false, "Forming", "the servers have not yet served every slot")
	}
	p.recordLosses(next.Losses)
}

func memoryOf(status *v1alpha2.ValkeyClusterStatus) plan.Memory {
	memory := plan.Memory{Formed: meta.IsStatusConditionTrue(status.Conditions, v1alpha2.ConditionClusterFormed), Shards: map[int]plan.ShardMemory{}}
	for _, shard := range status.Topology {
		slots, _ := topology.ParseSlots(shard.Slots) // a hand-edited record is as good as none
		memory.Shards[int(shard.Index)] = plan.ShardMemory{
			Slots:            slots,
			Primary:          shard.Primary,
			PrimaryRun:       shard.PrimaryRun,
			IDs:              shard.ServerIDs,
			Retired:          shard.RetiredIDs,
			TemporaryReplica: shard.TemporaryReplica,
		}
	}
	return memory
}

func (p *pass) recordLosses(losses []plan.Loss) {
	for _, loss := range losses {
		record := v1alpha2.DataLoss{Shard: int32(loss.Shard), Slots: loss.Slots.String(), Time: metav1.Now().Rfc3339Copy()}
		if !slices.ContainsFunc(p.status.Losses, func(known v1alpha2.DataLoss) bool {
			return known.Shard == record.Shard && known.Slots == record.Slots && time.Since(known.Time.Time) < sameLoss
		}) {
			p.status.Losses = append(p.status.Losses, record)
		}
	}
	p.status.Losses = p.status.Losses[max(0, len(p.status.Losses)-maxLosses):]
	// A time in the future would hide losses that have not happened yet, so a new one is always shown once.
	if until, err := time.Parse(time.RFC3339, p.cluster.Annotations[v1alpha2.AnnotationAcknowledgeLoss]); err == nil {
		p.status.Losses = slices.DeleteFunc(p.status.Losses, func(loss v1alpha2.DataLoss) bool {
			return !loss.Time.After(until) && slices.Contains(p.stored.Losses, loss)
		})
	}
}
