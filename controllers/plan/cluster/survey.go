package cluster

import (
	"maps"
	"slices"
	"strconv"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// cluster is one pass's working picture.
type cluster struct {
	*plan.Set
	desired  Desired
	observed Observed
	formed   bool

	shards []*shard
	// members are those of every shard, and answering those whose servers answered. Both are in order of position.
	members, answering []*member
	byID               map[string]*member
	// served are the slots of answering primaries; unassigned, those that nobody is said to own.
	served     topology.Slots
	unassigned topology.Slots
	// absent holds the slots of each owner that did not answer as a member.
	absent map[string]topology.Slots
	// listed holds every ID in any view, and whether some server still hears from it.
	listed map[string]bool
	// failedOver limits a pass to one promotion, since two at once compete for one epoch.
	failedOver bool
	// assumedViews means that Observed.AgreedView stands in for some server's own.
	assumedViews   bool
	replicaIgnored bool
	slotsToMove    int
	inMinority     []string
}

func survey(desired Desired, observed Observed, memory Memory) *cluster {
	c := &cluster{
		Set:     &plan.Set{Desired: desired.Desired, Observed: observed.Observed},
		desired: desired, observed: observed, formed: memory.Formed, byID: map[string]*member{},
	}
	c.groupIntoShards(memory)
	claims := c.readViews()
	c.findPrimaries(claims)
	c.findAbsentOwners(claims)
	for _, s := range c.shards {
		c.updateIDs(s)
	}
	c.attributeAbsentOwners()
	c.formed = c.formed || c.served.Count() == topology.SlotCount
	for _, s := range c.shards {
		c.FindWanted(s.Shard, s.memory.Primary)
		s.OldVolumesStale = c.formed && (s.primary != nil || c.slotless(s))
	}
	return c
}

func (c *cluster) groupIntoShards(memory Memory) {
	byIndex := map[int]*shard{}
	get := func(index int) *shard {
		if byIndex[index] == nil {
			remembered := memory.Shards[index]
			remembered.IDs, remembered.Retired = maps.Clone(remembered.IDs), slices.Clone(remembered.Retired)
			s := &shard{cluster: c, memory: remembered, wasAlone: len(remembered.IDs) == 1}
			s.Shard = &plan.Shard{
				Topology: s, Index: index, Title: "shard " + strconv.Itoa(index), Leaving: index >= c.desired.Shards, TemporaryReplica: remembered.TemporaryReplica,
			}
			byIndex[index] = s
		}
		return byIndex[index]
	}
	for index := range c.desired.Shards {
		get(index)
	}
	for index := range memory.Shards {
		get(index)
	}
	for _, m := range plan.InOrder(c.Members) {
		c.join(get(m.Shard), m)
	}
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		c.shards, c.Shards = append(c.shards, byIndex[index]), append(c.Shards, byIndex[index].Shard)
	}
}

func (c *cluster) join(s *shard, observed plan.Member) {
	m := &member{ShardMember: c.Join(s.Shard, observed), shard: s, Server: c.observed.Servers[observed.Name], weights: c.observed.Weights[observed.Name]}
	s.members, c.members = append(s.members, m), append(c.members, m)
	if m.Server == nil {
		return
	}
	if m.Server.View == nil {
		m.Server = new(*m.Server)
		m.Server.View, c.assumedViews = c.observed.AgreedView, true
	}
	m.ShardMember.Server, m.TakesWrites, m.Migrating = m.Server.Common(), m.Server.TakesWrites(), m.Server.Migrating()
	c.answering, c.byID[m.Server.ID] = append(c.answering, m), m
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
		if !m.Server.TakesWrites() {
			continue
		}
		superseded := false
		for id, claim := range claims {
			if rival := c.byID[id]; rival != nil && rival.shard != m.shard {
				claim = rival.Server.Role() // other shards may still be said to own what they gave away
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
			s.primary, s.Primary = m, m.ShardMember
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
		m.Known = ids[m.Name] != ""
	}
	for _, name := range slices.Sorted(maps.Keys(s.memory.IDs)) {
		id := s.memory.IDs[name]
		if _, owns := c.absent[id]; owns {
			s.memory.Primary, s.memory.Requested = name, s.memory.Requested && name == s.memory.Primary
		}
		if _, exists := ids[name]; !exists && c.Volumes && s.primary == nil && !s.memory.Slots.Empty() {
			// It may yet turn out to have been the primary, and its name leads to its volume.
			ids[name] = id
			s.memory.Retired = append(s.memory.Retired, id)
		}
		// A member that turned into a stray may well be alive.
		if ids[name] != id && !slices.Contains(c.Strays, name) {
			s.memory.Retired = append(s.memory.Retired, id)
		}
	}
	s.memory.IDs = ids
	// A silent member may still list a retired ID, and so may the volume of one that was deleted.
	allHeard := len(c.answering) == len(c.Members) && len(c.answering) > 0 &&
		(!c.Volumes || !slices.ContainsFunc(c.shards, func(other *shard) bool { return len(other.members) < len(other.memory.IDs) }))
	s.memory.Retired = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(s.memory.Retired))), func(id string) bool {
		_, listed := c.listed[id]
		return c.byID[id] != nil || (!listed && allHeard)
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
