package plan

import (
	"cmp"
	"maps"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// cluster is one pass's working picture. A Valkey is pictured as one shard, whose primary owns every slot.
type cluster struct {
	Desired
	observed Observed
	formed   bool

	shards []*shard
	// answering are the members whose servers answered, in order of position.
	answering []*member
	byID      map[string]*member
	// served are the slots of answering primaries; unassigned, those that nobody is said to own.
	served     topology.Slots
	unassigned topology.Slots
	// absent holds the slots of each owner that did not answer as a member.
	absent map[string]topology.Slots
	// listed holds every ID in any view, and whether some server still hears from it.
	listed map[string]bool
	// failedOver limits a pass to one promotion, since two at once compete for one epoch.
	failedOver bool
	reign      Reign

	plan Plan
}

func survey(desired Desired, observed Observed, memory Memory) *cluster {
	c := &cluster{Desired: desired, observed: observed, formed: memory.Formed, byID: map[string]*member{}}
	c.groupIntoShards(memory)
	claims := c.readViews()
	c.findPrimaries(claims)
	c.findAbsentOwners(claims)
	for _, s := range c.shards {
		c.updateIDs(s)
	}
	c.attributeAbsentOwners()
	for _, s := range c.shards {
		c.findWanted(s)
	}
	c.formed = c.formed || c.served.Count() == topology.SlotCount
	return c
}

func (c *cluster) groupIntoShards(memory Memory) {
	byIndex := map[int]*shard{}
	get := func(index int) *shard {
		if byIndex[index] == nil {
			remembered := memory.Shards[index]
			remembered.IDs, remembered.Retired = maps.Clone(remembered.IDs), slices.Clone(remembered.Retired)
			byIndex[index] = &shard{index: index, leaving: index >= c.Shards, memory: remembered, wasAlone: len(remembered.IDs) == 1}
		}
		return byIndex[index]
	}
	for index := range c.Shards {
		get(index)
	}
	for index := range memory.Shards {
		get(index)
	}
	for _, m := range slices.SortedFunc(slices.Values(c.observed.Members), func(a, b Member) int {
		return cmp.Or(a.Shard-b.Shard, a.Index-b.Index)
	}) {
		s := get(m.Shard)
		next := &member{Member: m, shard: s}
		s.members = append(s.members, next)
		if m.Server != nil {
			c.answering = append(c.answering, next)
			c.byID[m.Server.ID] = next
		}
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		c.shards = append(c.shards, byIndex[index])
	}
}

// readViews returns, for each node that any server takes for an owner, all that it is said to own.
func (c *cluster) readViews() map[string]topology.Peer {
	c.listed = map[string]bool{}
	claims := map[string]topology.Peer{}
	for _, m := range c.answering {
		for id, peer := range m.Server.View {
			if peer.Handshake {
				continue
			}
			c.listed[id] = c.listed[id] || peer.Reachable()
			if claim := claims[id]; peer.Primary && !peer.Slots.Empty() {
				if !claim.Slots.Equal(peer.Slots) {
					claim.Slots = claim.Slots.Union(peer.Slots)
				}
				claim.Epoch = max(claim.Epoch, peer.Epoch)
				claims[id] = claim
			}
		}
	}
	return claims
}

// findPrimaries believes a server's claim unless a later epoch has taken all its slots.
func (c *cluster) findPrimaries(claims map[string]topology.Peer) {
	for _, m := range c.answering {
		if !m.Server.OwnsSlots() {
			continue
		}
		superseded := false
		for id, claim := range claims {
			if rival := c.byID[id]; rival != nil && rival.shard != m.shard {
				claim = rival.Server.Peer // other shards may still be said to own what they gave away
			}
			superseded = superseded || (claim.Epoch > m.Server.Epoch && id != m.Server.ID && m.Server.Slots.Without(claim.Slots).Empty())
		}
		if superseded {
			continue
		}
		c.served = c.served.Union(m.Server.Slots)
		s := m.shard
		s.slots = s.slots.Union(m.Server.Slots)
		if s.primary == nil || m.Server.Epoch > s.primary.Server.Epoch {
			s.primary = m
		}
	}
}

func (c *cluster) findAbsentOwners(claims map[string]topology.Peer) {
	c.absent = map[string]topology.Slots{}
	c.unassigned = topology.AllSlots()
	for id, claim := range claims {
		if m := c.byID[id]; m != nil {
			claim.Slots = claim.Slots.Without(c.disowned(m, claim))
		}
		c.unassigned = c.unassigned.Without(claim.Slots)
		unserved := claim.Slots.Without(c.served)
		switch m := c.byID[id]; {
		case unserved.Empty():
		case m == nil:
			c.absent[id] = unserved
		default:
			// A failover or a migration ended between two reads.
			m.shard.slots = m.shard.slots.Union(unserved)
			m.shard.inFlux = true
		}
	}
}

// disowned are the slots that a primary gave to a node that is no longer there to claim them.
// Servers that missed the move go on naming the giver until somebody else claims the slots.
func (c *cluster) disowned(m *member, claim topology.Peer) topology.Slots {
	slots := claim.Slots.Without(m.Server.Slots)
	if slots.Empty() || !m.Server.Primary || m.Server.Migrating() || claim.Epoch > m.Server.Epoch {
		return nil
	}
	for id, peer := range m.Server.View {
		if owner := c.byID[id]; owner != nil {
			slots = slots.Without(mayOwn(owner, peer, m))
		}
	}
	return slots
}

// updateIDs retires the ID of a member that is gone, or that came back as another node.
func (c *cluster) updateIDs(s *shard) {
	ids := map[string]string{}
	for _, m := range s.members {
		if m.Server != nil {
			ids[m.Name] = m.Server.ID
		} else if id, ok := s.memory.IDs[m.Name]; ok {
			ids[m.Name] = id
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.memory.IDs)) {
		id := s.memory.IDs[name]
		if _, owns := c.absent[id]; owns {
			s.memory.Primary = name
		}
		if _, exists := ids[name]; !exists && c.Volumes && s.primary == nil && !s.memory.Slots.Empty() {
			// It may yet turn out to have been the primary, and its name leads to its volume.
			ids[name] = id
			s.memory.Retired = append(s.memory.Retired, id)
		}
		// A member that turned into a stray may well be alive.
		if ids[name] != id && !slices.Contains(c.observed.Strays, name) {
			s.memory.Retired = append(s.memory.Retired, id)
		}
	}
	s.memory.IDs = ids
	s.memory.Retired = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(s.memory.Retired))), func(id string) bool {
		_, listed := c.listed[id]
		// A silent member may still list it.
		return c.byID[id] != nil || (!listed && len(c.answering) == len(c.observed.Members) && len(c.answering) > 0)
	})
}

// attributeAbsentOwners finds the shard of each absent owner, by the surest evidence that there is.
func (c *cluster) attributeAbsentOwners() {
	for _, id := range slices.Sorted(maps.Keys(c.absent)) {
		for _, belongs := range []func(*shard) bool{
			func(s *shard) bool { return s.remembers(id) },
			func(s *shard) bool { return len(s.followers(id)) > 0 },
			func(s *shard) bool { return !c.listed[id] && s.memory.Slots.Overlaps(c.absent[id]) },
		} {
			if i := slices.IndexFunc(c.shards, belongs); i >= 0 {
				s := c.shards[i]
				s.absentOwners = append(s.absentOwners, id)
				s.slots = s.slots.Union(c.absent[id])
				break
			}
		}
	}
	// Slots that no view assigns still belong where they were last seen.
	unclaimed := c.unassigned
	for _, s := range c.shards {
		s.orphaned = s.memory.Slots.Intersect(unclaimed)
		s.slots = s.slots.Union(s.orphaned)
		unclaimed = unclaimed.Without(s.orphaned)
	}
}

// findWanted sorts a shard's members into staying and leaving, and lists the missing ones.
func (c *cluster) findWanted(s *shard) {
	if s.leaving || !c.NeedsTemporaryReplica() {
		s.memory.TemporaryReplica = false
	}
	count := 1 + c.Replicas + rank(s.memory.TemporaryReplica)
	if s.leaving {
		// Slots cannot leave without a server to give them away.
		count = rank(len(s.members) == 0 && !s.slots.Empty() && s.memory.Primary == "")
	}
	var wanted []int
	for index := 0; len(wanted) < count; index++ {
		if !slices.Contains(c.observed.Strays, c.naming().NodeName(s.position(index))) {
			wanted = append(wanted, index)
		}
	}
	for _, m := range s.members {
		m.leaving = !slices.Contains(wanted, m.Index)
	}
	// A leaving primary that was deleted by hand is needed again for its volume, or to take its slots back.
	if last, ok := c.naming().Position(s.memory.Primary); ok && s.primary == nil && !s.slots.Empty() &&
		(c.Volumes || len(s.members) == 0) && !slices.Contains(wanted, last.Index) && !slices.Contains(c.observed.Strays, s.memory.Primary) {
		wanted = append(wanted, last.Index)
	}
	s.missing = slices.DeleteFunc(wanted, func(index int) bool {
		return slices.ContainsFunc(s.members, func(m *member) bool { return m.Index == index })
	})
}

func (c *cluster) remember() Memory {
	memory := Memory{Formed: c.formed, Shards: map[int]ShardMemory{}}
	for _, s := range c.shards {
		next := s.memory
		next.Slots = s.slots
		// A leader may get slots, and lose their keys, before the next pass.
		if leader := s.leader(); leader != nil {
			next.PrimaryRun = runOf(leader.Server)
		}
		if s.heir != "" {
			next.PrimaryRun += heirMark + s.heir
		}
		if s.primary != nil {
			next.Primary = s.primary.Name
		} else if s.slots.Empty() {
			next.Primary = ""
		}
		if !s.leaving || len(s.members) > 0 || len(next.Retired) > 0 || !s.slots.Empty() {
			memory.Shards[s.index] = next
		}
	}
	return memory
}
