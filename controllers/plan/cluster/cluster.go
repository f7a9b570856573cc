// Package cluster plans a ValkeyCluster: slots, epochs, gossip and failovers, around the lifecycle of package plan.
package cluster

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// Next plans one pass. Repair comes before change, and a shard takes one kind of step at a time.
func Next(desired Desired, observed Observed, memory Memory) Plan {
	c := survey(desired, observed, memory)
	c.CreateMembers()
	c.introduceServers()
	c.replaceDeadPrimaries()
	c.finishHandOvers()
	c.assignSlots()
	c.attachReplicas()
	c.forgetGhosts()
	c.LeaveFailingPrimaries()
	c.answerRequest()
	c.RemoveLeavingMembers()
	c.AnswerEvictions()
	c.GiveUpLostVolumes()
	c.Roll()
	c.ResizeInPlace()
	c.cancelStalledJobs()
	c.defendMovedSlots()
	c.balance()
	c.overruleOldEpochs()
	c.CheckHealth()
	c.checkOutsideOwners()
	c.checkAgreement()
	c.spreadPrimaries()
	next := Plan{
		Plan: c.Finish(c.formed, c.served.Count() == topology.SlotCount), Memory: c.remember(),
		SlotsToMove: c.slotsToMove, SlotsAssigned: c.unassigned.Empty(), ReplicaIgnored: c.replicaIgnored, InMinority: c.inMinority,
		AddressesAgreed: !slices.ContainsFunc(c.answering, func(m *member) bool { return !c.addressKnown(m) }),
	}
	next.Settled = len(next.Actions)+len(next.Findings) == 0
	if c.assumedViews && !next.Settled {
		return Plan{Inconclusive: true, Memory: memory}
	}
	for _, s := range c.shards {
		next.Shards += plan.OneIf(s.primary != nil || len(s.absentOwners) > 0)
		next.ReadyShards += plan.OneIf(s.Whole)
	}
	return next
}

// answerRequest waits where the servers were read on both sides of a failover, since who leads is then unknown.
func (c *cluster) answerRequest() {
	if m := c.Requested(); m != nil && m != m.Shard.Primary && !c.Paused && c.shards[slices.Index(c.Shards, m.Shard)].inFlux {
		c.Progress(plan.ReasonSwitchingOver, "the request for %s waits for an earlier step", m.Name)
		return
	}
	c.AnswerRequest()
}

func (c *cluster) remember() Memory {
	memory := Memory{Formed: c.formed, Shards: map[int]ShardMemory{}}
	for _, s := range c.shards {
		next := s.memory
		next.Slots, next.Successor, next.TemporaryReplica = s.slots, cmp.Or(s.successor, next.Successor), s.TemporaryReplica
		// A leader may get slots, and lose their keys, before the next pass.
		if leader := s.leader(); leader != nil {
			next.Process, next.Successor = processOf(leader.Server), s.successor
		}
		if s.primary != nil {
			next.Primary, next.Requested = s.primary.Name, s.ledOnRequest()
		} else if s.slots.Empty() {
			next.Primary = ""
		}
		if !s.Leaving || len(s.members) > 0 || len(next.Retired) > 0 || !s.slots.Empty() {
			memory.Shards[s.Index] = next
		}
	}
	return memory
}
