package cluster

import (
	"maps"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// meetsPerPass keeps a large cluster from n x n meetings; gossip spreads the rest.
const meetsPerPass = 6

// everySlotPlaced means that each slot is known to belong to some shard, or to a live server outside the cluster.
func (c *cluster) everySlotPlaced() bool {
	rest := topology.AllSlots()
	for _, s := range c.shards {
		rest = rest.Without(s.slots)
	}
	for id, slots := range c.absent {
		if c.listed[id] {
			rest = rest.Without(slots)
		}
	}
	return rest.Empty()
}

// introduceServers has each server meet the members that it lacks, or has at an old address.
// Only servers that logged us in as this cluster's are ever named.
func (c *cluster) introduceServers() {
	guests := slices.DeleteFunc(slices.Clone(c.answering), func(m *member) bool { return m.Deleting || m.Pod.Terminating || c.conflicts(m) })
	for i, host := range guests {
		handshaking := map[string]bool{}
		for _, peer := range host.Server.View {
			handshaking[peer.IP] = handshaking[peer.IP] || peer.Handshake
		}
		meets := 0
		for j, guest := range guests {
			known, listed := host.Server.View[guest.Server.ID]
			if host == guest || (listed && guest.foundAt(known)) {
				continue
			}
			if meets == 0 {
				c.Progress(plan.ReasonJoining, "%s is meeting %s", host.Name, guest.Name)
			}
			// Between strangers, one meeting introduces both.
			_, knownToGuest := guest.Server.View[host.Server.ID]
			if meets < meetsPerPass && !handshaking[guest.Pod.IP] && (listed || knownToGuest || j < i) {
				c.Act(host.Name, Meet{IP: guest.Pod.IP})
				meets++
			}
		}
	}
}

// conflicts reports a stranger that claims another shard's slots. Meeting would make one of the two drop its keys.
func (c *cluster) conflicts(m *member) bool {
	if !m.Server.TakesWrites() {
		return false
	}
	for _, rival := range c.answering {
		if rival.shard == m.shard || !rival.Server.TakesWrites() || !rival.Server.Slots.Overlaps(m.Server.Slots) {
			continue
		}
		if _, knows := rival.Server.View[m.Server.ID]; !knows && m.Server.Epoch <= rival.Server.Epoch {
			c.Fault(ReasonSlotConflict, "%s and %s both claim slots %s and are kept apart; delete the ValkeyNode whose data is stale",
				m.Name, rival.Name, m.Server.Slots.Intersect(rival.Server.Slots))
			return true
		}
	}
	return false
}

// attachReplicas points every other member of a shard at its leader.
func (c *cluster) attachReplicas() {
	for _, s := range c.shards {
		if s.Busy || s.inFlux || (s.Leaving && s.slots.Empty()) || (s.primary == nil && !c.slotless(s)) {
			continue
		}
		leader := s.leader()
		if leader == nil {
			c.freeALeader(s)
			continue
		}
		for _, m := range s.members {
			if m != leader && m.Usable() && leader.Usable() && !m.Server.TakesWrites() && !m.Server.Follows(leader.Server.ID) {
				c.attach(m, leader)
			}
		}
	}
}

// slotless means that the shard is known to own nothing, because every slot is elsewhere.
func (c *cluster) slotless(s *shard) bool { return s.slots.Empty() && c.everySlotPlaced() }

func (c *cluster) attach(m, leader *member) {
	_, followsAnOwner := c.absent[m.Server.PrimaryID]
	switch {
	case followsAnOwner || m.Server.Migrating():
		// It may be the last copy of those slots.
	case m.Server.Primary && m.Server.Keys > 0:
		c.Fault(ReasonStaleKeys, "%s owns no slots but holds %d keys, so it cannot become a replica; delete the ValkeyNode to discard them", m.Name, m.Server.Keys)
	case m.Server.View[leader.Server.ID].Primary:
		c.Act(m.Name, Replicate{ID: leader.Server.ID})
		m.shard.Busy = true
	}
}

// freeALeader mends a shard with nothing to serve in which every member is a replica.
func (c *cluster) freeALeader(s *shard) {
	if !s.NoCopyCanTurnUp() || plan.Find(s.members, func(m *member) bool { return m.Server != nil && m.Server.Primary && m.Server.Keys == 0 }) != nil {
		return
	}
	if m := plan.Find(s.members, func(m *member) bool { return m.Usable() && !m.Server.Primary }); m != nil {
		c.Act(m.Name, Detach{})
		s.Busy = true
	}
}

// forgetGhosts drops the nodes that no member will ever be again.
func (c *cluster) forgetGhosts() { //sim:forget
	members, retired := map[string]bool{}, map[string]bool{}
	if c.hasAnonymousMember() || slices.ContainsFunc(c.shards, func(s *shard) bool { return len(s.Missing) > 0 }) {
		// Any ghost could be the member that has not answered yet.
		return
	}
	for _, s := range c.shards {
		for id := range maps.Values(s.memory.IDs) {
			members[id] = true
		}
		for _, id := range s.memory.Retired {
			retired[id] = plan.Find(s.members, func(m *member) bool { return m.Pod.Lingering }) == nil
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.listed)) {
		// A node that still runs would only come back, and forgetting an owner unassigns its slots.
		if _, owns := c.absent[id]; !members[id] && !owns && (retired[id] || !c.listed[id]) {
			c.forget(id)
		}
	}
}

func (c *cluster) forget(id string) {
	for _, m := range c.answering {
		if _, lists := m.Server.View[id]; lists && !m.Server.Follows(id) && !m.Pod.Terminating {
			c.Act(m.Name, Forget{ID: id})
		}
	}
	c.Progress(plan.ReasonConverging, "forgetting the departed node %s", id)
}
