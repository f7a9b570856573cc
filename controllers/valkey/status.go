package valkey

import (
	"context"
	"fmt"

	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan/replication"
)

func memoryOf(status *v1alpha2.ValkeyStatus) replication.Memory {
	r := ptr.Deref(status.Replication, v1alpha2.ReplicationStatus{})
	memory := replication.Memory{
		Primary: status.Primary, PrimaryRunID: r.PrimaryRun, Term: r.Term, LastTerm: r.LastTerm, ReplicationID: r.ReplicationID, SelfFencing: r.SelfFencing,
		InSync: r.InSync, Successor: r.Successor, Draining: r.Draining, TemporaryReplica: r.TemporaryReplica,
	}
	for _, stream := range r.Streams {
		memory.Streams = append(memory.Streams, replication.Stream(stream))
	}
	return memory
}

// recordPlan puts the plan's memory and counts in the status that is being built.
func (p *pass) recordPlan(context.Context) error {
	p.Record(&p.next.Plan)
	status, memory, ready := &p.valkey.Status, p.next.Memory, p.next.ReadyReplicas
	status.Primary = memory.Primary
	// An autoscaler multiplies the number of pods that this selects, so it leaves the primary out, as replicas does.
	// kubectl scale cannot read "!=".
	status.Selector = fmt.Sprintf("%s=%s,%s notin (%s)", v1alpha2.LabelInstance, p.valkey.Name, v1alpha2.LabelRole, v1alpha2.RolePrimary)
	status.Replicas, status.ReadyReplicas, status.ReadyReplicaNames = int32(max(0, len(p.Members)-1)), int32(len(ready)), ready
	status.Replication = &v1alpha2.ReplicationStatus{
		PrimaryRun: memory.PrimaryRunID, Term: memory.Term, LastTerm: memory.LastTerm, ReplicationID: memory.ReplicationID, SelfFencing: memory.SelfFencing,
		InSync: memory.InSync, Successor: memory.Successor, Draining: memory.Draining, TemporaryReplica: memory.TemporaryReplica,
	}
	for _, stream := range memory.Streams {
		status.Replication.Streams = append(status.Replication.Streams, v1alpha2.ReplicationStream(stream))
	}
	return nil
}
