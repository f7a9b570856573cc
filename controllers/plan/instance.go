package plan

import (
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// surveyInstance pictures a Valkey as one shard, so that it grows, shrinks and rolls as a shard does.
func surveyInstance(desired Desired, observed Observed, memory Memory) *cluster {
	desired.Shards = 1
	c := &cluster{Desired: desired, observed: observed, reign: memory.Reign, byID: map[string]*member{}}
	c.observed.Members = asShard(observed.Members)
	c.groupIntoShards(memory)
	s := c.shards[0]
	for _, m := range c.answering {
		c.reign.LastTerm = max(c.reign.LastTerm, m.Server.Term())
	}
	s.primary = c.rightfulPrimary(s)
	c.formed = s.primary != nil || s.memory.Primary != ""
	s.memory.IDs = map[string]string{}
	if c.formed {
		s.slots = topology.AllSlots()
		for _, m := range s.members {
			s.memory.IDs[m.Name] = m.Name
		}
	}
	if s.primary != nil {
		c.served = s.slots
		c.noteReign(s)
	}
	c.findWanted(s)
	return c
}

// asShard gives the servers what a cluster's would have: IDs, which are their names, and slots.
func asShard(members []Member) []Member {
	members = slices.Clone(members)
	nameAt := map[string]string{}
	for _, m := range members {
		// The address of a pod that does not answer may be another's by now.
		if m.Pod.IP != "" && (m.Server != nil || nameAt[m.Pod.IP] == "") {
			nameAt[m.Pod.IP] = m.Name
		}
	}
	for i, m := range members {
		if m.Server == nil {
			continue
		}
		server := *m.Server
		server.ID, server.PrimaryID = m.Name, nameAt[server.Replication.PrimaryIP]
		if server.Primary {
			server.Slots = topology.AllSlots()
		}
		members[i].Server = &server
	}
	return members
}

// rightfulPrimary is the one that we know, or a later one; nil if no such server answers.
func (c *cluster) rightfulPrimary(s *shard) *member {
	var chosen *member
	for _, m := range c.answering {
		known := m.Name == s.memory.Primary && m.Server.RunID == s.memory.PrimaryRun
		term := m.Server.Term()
		outdone := slices.ContainsFunc(c.answering, func(other *member) bool { return other.Server.Term() > term })
		// A server that a person promoted has no config, and may have taken the place of one that is only silent.
		configured := m.Server.Replication.Config.Term == term || m.Server.Replication.Data.Alone
		if m.Server.Primary && term > 0 && !outdone && (known || (configured && term >= c.reign.LastTerm)) && (chosen == nil || known) {
			chosen = m
		}
	}
	return chosen
}

// noteReign remembers what will be needed if the primary goes silent.
func (c *cluster) noteReign(s *shard) {
	now := s.primary.Server
	if s.memory.Primary == s.primary.Name && s.memory.PrimaryRun != now.RunID && now.Term() == c.reign.Term && (now.Replication.Data.Emptied || now.Health.Behind) {
		c.plan.Losses = append(c.plan.Losses, Loss{})
	}
	if former := s.memory.Primary; former != "" && former != s.primary.Name {
		c.drain(former)
	}
	if s.memory.Primary == "" && now.Term() > 1 {
		// The status was lost, and with it who the former primaries are.
		for _, m := range s.members {
			c.drain(m.Name)
		}
	}
	if s.memory.Primary != s.primary.Name {
		c.observed.Routed = 0
	}
	wereInSync := c.reign.InSync
	s.memory.Primary, s.memory.PrimaryRun = s.primary.Name, now.RunID
	c.reign.Term, c.reign.ReplicationID, c.reign.Successor, c.reign.InSync = now.Term(), now.Replication.ID, "", nil
	for _, m := range s.members {
		if m == s.primary || m.Server == nil || !m.Server.Electable || m.Server.Primary || !now.Hears(m.Server) {
			continue
		}
		near := now.Offset-m.Server.Offset <= topology.NearEnough
		// A stopping primary's volume will have everything, and must not give way to a replica that is far behind.
		stays := slices.Contains(wereInSync, m.Name) && (near || !c.Volumes || !s.primary.going())
		// Only a newcomer's link must be up: the primary may have died between the two reads,
		// but a link that has just timed out also counts its silence from zero.
		if stays || (near && m.Server.LinkUp) {
			c.reign.InSync = append(c.reign.InSync, m.Name)
		}
	}
}

func (c *cluster) rememberInstance() Memory {
	s := c.shards[0]
	return Memory{
		Formed: c.formed,
		Shards: map[int]ShardMemory{0: {Primary: s.memory.Primary, PrimaryRun: s.memory.PrimaryRun, TemporaryReplica: s.memory.TemporaryReplica}},
		Reign:  c.reign,
	}
}
