package overview

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// compose makes the overview of what was read.
func compose(set v1alpha2.NodeSet, members []Member, gaps ...Gap) *Overview {
	summary := set.Summary()
	o := &Overview{
		Kind: set.KindName(), Namespace: set.GetNamespace(), Name: set.GetName(),
		State: cmp.Or(summary.State, v1alpha2.StateInitializing), Reason: summary.Reason, Message: summary.Message,
		Paused:   ptr.Deref(set.SharedSpec().Paused, false),
		Blockers: blockers(set, members), Warnings: warnings(set), Shards: []Shard{}, Gaps: append([]Gap{}, gaps...),
	}
	shards := recordedShards(set)
	for _, member := range members {
		shard := shards[member.Shard]
		shard.Nodes = append(shard.Nodes, describe(set, member))
		shards[member.Shard] = shard
		o.addGap(GapAgent, member.noAnswer, member.Node.Name)
		o.addGap(GapZone, member.zone.why, member.Node.Name)
	}
	for _, index := range slices.Sorted(maps.Keys(shards)) {
		shard := shards[index]
		shard.Index, shard.Leaving = index, index >= int(set.SharedSpec().Shards)
		shard.Nodes = append([]Node{}, shard.Nodes...)
		shard.measureLag()
		o.Shards = append(o.Shards, shard)
	}
	for i, gap := range o.Gaps {
		if len(gap.Nodes) == len(members) {
			o.Gaps[i].Nodes = nil
		}
	}
	return o
}

func recordedShards(set v1alpha2.NodeSet) map[int]Shard {
	shards := map[int]Shard{}
	switch set := set.(type) {
	case *v1alpha2.Valkey:
		shards[0] = Shard{Primary: set.Status.Primary}
	case *v1alpha2.ValkeyCluster:
		for _, recorded := range set.Status.Topology {
			slots, _ := topology.ParseSlots(recorded.Slots) // the text is shown even if it cannot be counted
			shards[int(recorded.Index)] = Shard{Primary: recorded.Primary, Slots: recorded.Slots, SlotCount: slots.Count()}
		}
	}
	return shards
}

// describe prefers the agent's report to the status, which stands still while the operator is down.
func describe(set v1alpha2.NodeSet, member Member) Node {
	status := member.Node.Status
	_, temporary := member.Node.Labels[v1alpha2.LabelTemporary]
	node := Node{
		Name: member.Node.Name, Role: status.Role, Ready: status.Ready, Pod: status.PodName, Zone: member.zone.name,
		RollPending: meta.IsStatusConditionTrue(status.Conditions, v1alpha2.ConditionWorkloadRollPending),
		Temporary:   temporary, Leaving: member.Node.DeletionTimestamp != nil,
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha2.ConditionReady); ready != nil && !node.Ready {
		node.Reason = ready.Reason
	}
	if pod := member.Pod; pod != nil {
		node.Pod, node.KubernetesNode = pod.Name, pod.Spec.NodeName
		if pod.DeletionTimestamp != nil {
			node.Ready, node.Reason = false, "PodStopping"
		}
	}
	if state := member.state; state != nil {
		node.Role, node.Offset, node.UsedMemory, node.MaxMemory = v1alpha2.RolePrimary, &state.Offset, &state.UsedMemory, &state.MaxMemory
		if !state.Primary {
			node.Role, node.InSync = v1alpha2.RoleReplica, new(state.LinkUp && state.NotReady == "")
		}
	} else if instance, ok := set.(*v1alpha2.Valkey); ok && node.Role == v1alpha2.RoleReplica {
		node.InSync = new(slices.Contains(instance.Status.ReadyReplicaNames, node.Name))
	}
	return node
}

// primary is the shard's primary, or nil. A new server is a primary too until it has joined, so the operator's record comes first.
func (s *Shard) primary() *Node {
	var primaries []*Node
	for i := range s.Nodes {
		if node := &s.Nodes[i]; node.Role == v1alpha2.RolePrimary {
			if node.Name == s.Primary {
				return node
			} else if node.Ready {
				primaries = append(primaries, node)
			}
		}
	}
	if len(primaries) != 1 {
		return nil
	}
	return primaries[0]
}

// measureLag leaves out a replica that is not in sync, whose offset may count another stream.
func (s *Shard) measureLag() {
	primary := s.primary()
	if primary == nil || primary.Offset == nil {
		return
	}
	for i := range s.Nodes {
		if node := &s.Nodes[i]; ptr.Deref(node.InSync, false) && node.Offset != nil {
			// The two are not read at one instant, so a replica can seem to be ahead.
			node.LagBytes = new(max(0, *primary.Offset-*node.Offset))
		}
	}
}

func (o *Overview) addGap(what, why, node string) {
	if why == "" {
		return
	}
	i := slices.IndexFunc(o.Gaps, func(gap Gap) bool { return gap.What == what && gap.Why == why })
	if i < 0 {
		i, o.Gaps = len(o.Gaps), append(o.Gaps, Gap{What: what, Why: why})
	}
	o.Gaps[i].Nodes = append(o.Gaps[i].Nodes, node)
}
