package cluster

import (
	"fmt"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// passLength is longer than the time between any two reads of one pass.
const passLength = 10 * time.Second

// A server that misses a move goes on crediting the donor with the slots. After a failover in the donor's shard it
// credits the successor, whose epoch is later than the taker's, and tells the taker to drop them with their keys.
// So a job starts only while every server can hear of it, and the taker keeps the later epoch until each has.

// everyServerAgrees returns what keeps a server from knowing who owns each slot, or "".
func (c *cluster) everyServerAgrees() string {
	for _, s := range c.shards {
		if len(s.Missing) > 0 && c.Volumes && !s.slots.Empty() {
			return c.Naming.NodeName(s.Position(s.Missing[0])) + " to be created"
		}
		// A server that is down comes back with the view in its file.
		if m := plan.Find(s.members, func(m *member) bool { return m.Pod.Lingering || (m.Server == nil && !m.Pod.Blank) }); m != nil {
			return m.Name + " to answer"
		}
		// One that is stopping would miss the move.
		if m := plan.Find(s.members, func(m *member) bool { return m.Stopping() && !m.Pod.Blank }); m != nil {
			return m.Name + " to stop"
		}
	}
	for _, s := range c.shards {
		leader := s.leader()
		if leader == nil {
			continue
		}
		for _, m := range c.answering {
			seen := m.Server.View[leader.Server.ID]
			if !seen.Reachable() || !seen.Primary || !seen.Slots.Equal(leader.Server.Slots) || !leader.Server.View[m.Server.ID].Reachable() {
				return fmt.Sprintf("%s and %s to know each other", m.Name, leader.Name)
			}
		}
	}
	return ""
}

// defendMovedSlots raises a taker's epoch above that of any successor, until every server has heard of the move.
func (c *cluster) defendMovedSlots() {
	for _, s := range c.shards {
		switch {
		case !s.memory.UnconfirmedMove || slices.ContainsFunc(c.shards, (*shard).Migrating):
		case c.everyServerAgrees() == "":
			s.memory.UnconfirmedMove = false
		case c.unchallenged(s) && slices.ContainsFunc(c.members, func(m *member) bool { return m.Server != nil && m.Server.Epoch > s.primary.Server.Epoch }):
			c.Act(s.primary.Name, RaiseEpoch{})
			s.Busy = true
		}
	}
}

// unchallenged means that no failover can be under way in the shard, which an epoch taken without votes would undo.
func (c *cluster) unchallenged(s *shard) bool {
	if s.Busy || s.inFlux || s.primary == nil || !s.primary.Usable() || !s.primary.Server.ClusterOK {
		return false
	}
	return plan.Find(s.members, func(m *member) bool { return m != s.primary && m.Server != nil && m.Server.TakesWrites() }) == nil &&
		!slices.ContainsFunc(c.answering, func(m *member) bool {
			seen := m.Server.View[s.primary.Server.ID]
			return seen.Failed || (m.shard == s && !seen.Reachable())
		})
}

// mayOwn are the slots that a viewer credits the owner with, less those that the owner is known to have given up.
// A taker's replica that missed a move, and was promoted, credits the donor with the slots, while the donor credits it.
func mayOwn(owner *member, seen topology.Peer, viewer *member) topology.Slots {
	recent := func(job topology.Migration) bool {
		return job.State == topology.MigrationRunning || job.Age < passLength
	}
	if !owner.Server.Primary || seen.Epoch > owner.Server.Epoch ||
		slices.ContainsFunc(owner.Server.Migrations, recent) || slices.ContainsFunc(viewer.Server.Migrations, recent) {
		return seen.Slots // it may have taken them since it was read
	}
	return seen.Slots.Intersect(owner.Server.Slots)
}
