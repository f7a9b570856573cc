package cluster

import (
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// assignSlots gives away the slots that nobody owns: all of them at first, and later only lost ones.
func (c *cluster) assignSlots() {
	if c.unassigned.Empty() {
		return
	}
	c.allotFreeSlots()
	for _, s := range c.shards {
		if s.orphaned.Empty() {
			continue
		}
		leader := s.leader()
		if s.Busy || !s.NoCopyCanTurnUp() || c.hasAnonymousMember() {
			c.Progress(plan.ReasonWaitingForPods, "slots %s wait for every pod that may hold them to answer", s.orphaned)
			continue
		}
		if last := s.lastCopy(); last != nil && !last.Server.Primary {
			c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is gone; promoting %s, which followed an earlier one", s.Index, last.Name)
			if c.mayTakeOver(last) && !c.Paused {
				c.Lose(plan.Loss{Shard: s.Index, Slots: s.orphaned})
				c.failOver(last, topology.FailoverTakeover)
			}
			continue
		}
		if leader == nil {
			c.Progress(ReasonAssigningSlots, "shard %d needs an empty primary for slots %s", s.Index, s.orphaned)
			if len(s.absentOwners) == 0 && !s.inFlux {
				c.freeALeader(s)
			}
			continue
		}
		if c.hasServed(s) && !c.knowsLatestEpoch(leader) {
			c.Progress(plan.ReasonJoining, "slots %s wait for %s to meet the other shards", s.orphaned, leader.Name)
			continue
		}
		if c.hasServed(s) && !c.Paused {
			c.Lose(plan.Loss{Shard: s.Index, Slots: s.orphaned})
		}
		c.Act(leader.Name, AddSlots{Slots: s.orphaned})
		c.Progress(ReasonAssigningSlots, "assigning slots %s to %s", s.orphaned, leader.Name)
		s.Busy = true
	}
}

// hasServed means that the shard may have taken writes, so that starting it empty is a loss.
func (c *cluster) hasServed(s *shard) bool { return c.formed || s.memory.Primary != "" }

// knowsLatestEpoch means that a claim by the member would outrank that of the slots' dead owner.
// Otherwise a server that remembers that owner would make it drop the slots again, with their new keys.
func (c *cluster) knowsLatestEpoch(m *member) bool {
	if c.served.Empty() {
		return !slices.ContainsFunc(c.members, func(other *member) bool { return other.Server == nil && !other.Pod.Blank })
	}
	return slices.ContainsFunc(c.members, func(other *member) bool {
		return other == other.shard.primary && !m.Server.View[other.Server.ID].Slots.Empty()
	})
}

// allotFreeSlots divides the slots that no shard is remembered to have had. The division is
// remembered before it is carried out, so that it holds if the spec changes halfway.
func (c *cluster) allotFreeSlots() {
	free := c.unassigned
	for _, s := range c.shards {
		free = free.Without(s.orphaned)
	}
	if free.Empty() {
		return
	}
	for _, s := range c.shards {
		if !s.NoCopyCanTurnUp() {
			c.Progress(plan.ReasonWaitingForPods, "waiting for the pods of shard %d before assigning slots", s.Index)
			return
		}
	}
	for _, s := range c.shards {
		if !s.Leaving {
			share := topology.EvenShare(s.Index, c.desired.Shards).Intersect(free)
			s.orphaned, s.slots = s.orphaned.Union(share), s.slots.Union(share)
		}
	}
}

// hasAnonymousMember reports a silent member that has never been seen, and so could own any slot.
func (c *cluster) hasAnonymousMember() bool {
	return slices.ContainsFunc(c.members, func(m *member) bool { return m.shard.memory.IDs[m.Name] == "" && !m.Pod.Blank })
}
