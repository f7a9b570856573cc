package cluster

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// replaceDeadPrimaries promotes a replica where the primary is known to be dead, and gives up
// the slots of one that left no copy. A primary that is only unreachable may still be taking
// writes, and is left to the servers' own election unless it is known to have stopped by itself.
func (c *cluster) replaceDeadPrimaries() {
	for _, s := range c.shards {
		c.noticeSilentRestart(s)
		c.noticeStaleSuccessor(s)
		for _, id := range s.absentOwners {
			if why := c.mayBeAlive(s, id); why == "" {
				c.replace(s, id)
			} else if !c.replaceInMinority(s, id) {
				c.Fault(plan.ReasonPrimaryUnreachable, "the primary of shard %d does not answer and is not known to be dead: %s", s.Index, why)
			}
		}
	}
}

func (c *cluster) mayBeAlive(s *shard, id string) string { //sim:proof-of-death
	if m := plan.Find(s.members, func(m *member) bool { return !m.Accounted() }); m != nil {
		return fmt.Sprintf("the pod of %s may still be running; %s", m.Name, s.HowToProveDead())
	}
	if slices.ContainsFunc(s.followers(id), func(m *member) bool { return m.Server.LinkUp }) && !s.remembers(id) {
		return "a replica is connected to it"
	}
	if !s.remembers(id) && len(c.Strays) > 0 {
		return "it may be one of the stray nodes; delete them to go on"
	}
	return ""
}

func (c *cluster) replace(s *shard, id string) {
	followers := s.followers(id)
	successor := c.successorAmong(s, followers)
	claimant := plan.Find(s.members, func(m *member) bool {
		return m.Server != nil && m.Server.TakesWrites() && m.Server.Slots.Overlaps(c.absent[id])
	})
	switch {
	case claimant != nil:
		// It may be taking writes, and a takeover would discard them.
		c.Fault(ReasonSlotConflict, "%s still claims the slots of its dead successor in shard %d; if this lasts, delete the ValkeyNodes whose data is stale", claimant.Name, s.Index)
	case slices.ContainsFunc(followers, func(m *member) bool { return m.Server.LinkUp }):
		c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is down; waiting for its replicas to notice", s.Index)
	case plan.Find(s.members, func(m *member) bool {
		return (c.Volumes || m.AwaitsVolume) && s.memory.IDs[m.Name] == id && m.AboutToStart()
	}) != nil:
		// Its volume may be ahead of every replica, which only its agent can tell.
		c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is down and about to start again", s.Index)
	case successor != nil && ((successor.Server.Electable && !s.missedFailover(successor)) || (s.NoCopyCanTurnUp() && successor == best(followers))):
		c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is down; promoting %s", s.Index, successor.Name)
		if !c.mayTakeOver(successor) {
			return
		}
		if !successor.Server.Electable && !c.Paused {
			// It was not in sync, and the primary's own files are gone.
			c.Lose(plan.Loss{Shard: s.Index, Slots: c.absent[id]})
		}
		mode := topology.FailoverTakeover
		if c.canWinElection(successor) {
			mode = topology.FailoverForce
		}
		c.failOver(successor, mode)
	case len(followers) == 0 && s.NoCopyCanTurnUp() && (slices.Contains(s.memory.Retired, id) || !c.listed[id]):
		// Once no view has an owner for the slots, assignSlots reports the loss and serves them again.
		c.Fault(plan.ReasonPrimaryDown, "shard %d has no copy left", s.Index)
		c.forget(id)
		s.Busy = true
	default:
		c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is down; waiting for a pod that may hold its data", s.Index)
	}
}

// mayTakeOver is false of a replica that missed a move, and has yet to hear from the slots' new owner.
// It would inherit them, or claim those that it still has keys of, and that owner would drop its keys.
func (c *cluster) mayTakeOver(replica *member) bool {
	old, assigned := replica.Server.View[replica.Server.PrimaryID], replica.Server.View.Assigned()
	for _, s := range c.shards {
		if s.primary == nil || s == replica.shard {
			continue
		}
		if owner := s.primary.Server; (owner.Epoch > old.Epoch && owner.Slots.Overlaps(old.Slots)) || !owner.Slots.Without(assigned).Empty() {
			c.Progress(plan.ReasonConverging, "%s takes over once it has heard which slots %s owns", replica.Name, s.primary.Name)
			return false
		}
	}
	return !c.failedOver && !replica.shard.Busy
}

// missedFailover reports a replica that still follows a predecessor of the last known primary, whose volume may be far ahead of it.
func (s *shard) missedFailover(replica *member) bool {
	last, followed := s.memory.Process, replica.Server.View[replica.Server.PrimaryID]
	return !strings.HasPrefix(followed.ID, last.ID) && followed.Epoch < last.Epoch
}

// successorAmong is the best of the followers that will stay; nil if there is none.
func (c *cluster) successorAmong(s *shard, followers []*member) *member {
	successor := best(slices.DeleteFunc(slices.Clone(followers), func(m *member) bool {
		return m.Deleting || m.Pod.Terminating || ((m.Restarting || m.Evicted) && !m.Server.Electable)
	}))
	if successor != nil && !successor.Server.Electable && successor.Server.Keys == 0 && plan.Find(s.members, c.hasKeysOfAbsentOwner) != nil {
		return nil // a replica that missed the last failover is promoted in its place
	}
	return successor
}

func (c *cluster) hasKeysOfAbsentOwner(m *member) bool {
	return m.Usable() && m.Server.Keys > 0 && slices.Contains(m.shard.absentOwners, m.Server.PrimaryID)
}

// canWinElection reports whether enough primaries would vote for the replica.
func (c *cluster) canWinElection(replica *member) bool {
	voters, _ := replica.Server.View.Voters()
	old := replica.Server.View[replica.Server.PrimaryID]
	votes := 0
	for _, s := range c.shards {
		if s.primary == nil || s.primary.Pod.Terminating {
			continue
		}
		// A replica that missed its primary's last epoch is refused.
		view := s.primary.Server.View
		if seen := view[replica.Server.ID]; seen.Reachable() && seen.PrimaryID == old.ID && view[old.ID].Epoch <= old.Epoch {
			votes++
		}
	}
	return votes > voters/2 && !old.Slots.Empty()
}

func (c *cluster) failOver(replica *member, mode topology.FailoverMode) {
	c.Act(replica.Name, Failover{Mode: mode})
	c.failedOver, replica.shard.Busy = true, true
}

// HandOverTo implements plan.Topology.
func (s *shard) HandOverTo(m *plan.ShardMember) string {
	switch c, successor := s.cluster, s.member(m); {
	case !c.canWinElection(successor):
		return "a majority of primaries that can vote for " + m.Name
	case c.failedOver:
		return "another shard's failover"
	case c.awaitsAddress(successor) != "" && !s.Primary.Server.Health.RefusesWrites:
		return c.awaitsAddress(successor)
	default:
		c.handOver(successor)
		return ""
	}
}

func (c *cluster) handOver(successor *member) {
	if !c.failedOver {
		c.failOver(successor, topology.FailoverPlanned)
	}
	if successor.shard.Busy = true; !c.Paused {
		successor.shard.successor = successor.Name
	}
}

// finishHandOvers sees each planned failover through, even if the spec no longer calls for it.
// No server shows one that is in flight, so its successor would otherwise be stopped as a mere replica.
func (c *cluster) finishHandOvers() {
	for _, s := range c.shards {
		successor := plan.Find(s.members, func(m *member) bool { return m.Name == s.memory.Successor })
		if successor == nil || !successor.InSync() || s.memory.Process != processOf(s.primary.Server) || !c.canWinElection(successor) {
			continue
		}
		c.handOver(successor)
		s.successor = successor.Name // it was asked before any pause
		c.Progress(plan.ReasonRolling, "%s is handing over to %s", s.primary.Name, successor.Name)
	}
}
