package cluster

import (
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// replaceInMinority promotes a replica where exactly half of the primaries are left, as with one of two. They can elect
// nobody, but the silent primary has no majority either, and so refuses writes. It reports whether it has promoted one.
func (c *cluster) replaceInMinority(s *shard, id string) bool {
	followers := s.followers(id)
	successor := c.successorAmong(s, followers)
	if successor == nil || !successor.Server.Electable || s.missedFailover(successor) || !c.halfHaveLost(successor.Server.View, id) {
		return false
	}
	// Its own timer may have started later than theirs.
	c.inMinority = append(c.inMinority, id)
	if c.observed.InMinority[id] <= c.NodeTimeout || !c.mayTakeOver(successor) {
		return false
	}
	// Any other member that is silent or takes writes may have succeeded it.
	if slices.ContainsFunc(followers, func(m *member) bool { return m.Server.LinkUp }) || slices.ContainsFunc(s.members, func(m *member) bool {
		return m.TakesWrites || m.Pod.Lingering || (!m.Accounted() && s.memory.IDs[m.Name] != id)
	}) {
		return false
	}
	c.Fault(plan.ReasonPrimaryDown, "the primary of shard %d is cut off from the others, and has stopped by itself; promoting %s", s.Index, successor.Name)
	c.failOver(successor, topology.FailoverTakeover)
	return true
}

// halfHaveLost reports whether exactly half of the primaries in a view answer, and say that they hear nothing from a node.
func (c *cluster) halfHaveLost(view topology.View, id string) bool { //sim:minority
	voters, _ := view.Voters()
	lost := 0
	for _, s := range c.shards {
		if s.primary == nil || view[s.primary.Server.ID].Slots.Empty() {
			continue
		}
		seen := s.primary.Server.View[id]
		lost += plan.OneIf(seen.Suspected || seen.Failed)
	}
	return 2*lost == voters
}
