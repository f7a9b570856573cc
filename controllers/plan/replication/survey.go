package replication

import (
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// valkey is one pass's working picture. It is also the plan.Topology of its one shard.
type valkey struct {
	*plan.Set
	observed       Observed
	manualFailover bool
	// memory is being updated, and formerPrimary is its Primary as the pass began.
	memory        Memory
	formerPrimary string
	formed        bool

	shard *plan.Shard
	// members and primary are those of the shard, with all that their servers said.
	members, answering []*member
	primary            *member

	readyReplicas, readers []string
}

type member struct {
	*plan.ShardMember
	Server *topology.ReplicatedServer
	Silences
	// following names the member at the address that a replica follows; empty if there is none.
	following string
}

func (m *member) loading() bool { return m.Silence.Kind == topology.SilenceLoading }

func (m *member) follows(primary *member) bool {
	return !m.Server.Primary && m.following == primary.Name
}

func survey(desired Desired, observed Observed, memory Memory) *valkey {
	c := &valkey{
		Set:      &plan.Set{Desired: desired.Desired, Observed: observed.Observed},
		observed: observed, manualFailover: desired.ManualFailover, memory: memory, formerPrimary: memory.Primary,
	}
	c.shard = &plan.Shard{Topology: c, Title: c.Naming.Owner, TemporaryReplica: memory.TemporaryReplica}
	c.Shards = []*plan.Shard{c.shard}
	c.joinMembers()
	c.primary = c.rightfulPrimary()
	c.formed = c.primary != nil || memory.Primary != ""
	for _, m := range c.members {
		m.Known = c.formed
	}
	if c.primary != nil {
		c.shard.Primary, c.shard.OldVolumesStale = c.primary.ShardMember, true
		c.rememberPrimary()
	}
	c.FindWanted(c.shard, c.memory.Primary)
	return c
}

func (c *valkey) joinMembers() {
	nameAt := map[string]string{}
	for _, observed := range plan.InOrder(c.Members) {
		m := &member{ShardMember: c.Join(c.shard, observed), Server: c.observed.Servers[observed.Name], Silences: c.observed.Silences[observed.Name]}
		c.members = append(c.members, m)
		// The address of a pod that does not answer may be another's by now.
		if m.Pod.IP != "" && (m.Server != nil || nameAt[m.Pod.IP] == "") {
			nameAt[m.Pod.IP] = m.Name
		}
		if m.Server != nil {
			m.ShardMember.Server, m.TakesWrites, m.AgentStopping = m.Server.Common(), m.Server.Primary, m.Server.Data.Stopping
			c.answering, c.memory.LastTerm = append(c.answering, m), max(c.memory.LastTerm, m.Server.Term())
		}
	}
	for _, m := range c.answering {
		m.following = nameAt[m.Server.PrimaryIP]
	}
}

// rightfulPrimary is the one that we know, or a later one; nil if no such server answers.
func (c *valkey) rightfulPrimary() *member {
	var chosen *member
	for _, m := range c.answering {
		known := m.Name == c.memory.Primary && m.Server.RunID == c.memory.PrimaryRunID
		term := m.Server.Term()
		outdone := slices.ContainsFunc(c.answering, func(other *member) bool { return other.Server.Term() > term })
		// A server that a person promoted has no config, and may have taken the place of one that is only silent.
		configured := m.Server.Config.Term == term || m.Server.Data.Alone
		// A sole copy gets a new term at each start, and may have stopped before it recorded the last.
		resumed := m.Server.Data.Alone && len(c.members) == 1 && m.Name == c.memory.Primary && c.memory.Successor == ""
		if m.Server.Primary && term > 0 && !outdone && (known || resumed || (configured && term >= c.memory.LastTerm)) && (chosen == nil || known) {
			chosen = m
		}
	}
	return chosen
}

// rememberPrimary remembers what will be needed if the primary goes silent.
func (c *valkey) rememberPrimary() {
	now := c.primary.Server
	if c.memory.Primary == c.primary.Name && c.memory.PrimaryRunID != now.RunID && now.Term() <= c.memory.Term && (now.Data.Emptied || now.Health.Behind) { //sim:loss-at-restart
		c.Lose(plan.Loss{})
	}
	if former := c.memory.Primary; former != "" && former != c.primary.Name {
		c.drain(former)
	}
	if c.memory.Primary == "" && now.Term() > 1 {
		// The status was lost, and with it who the former primaries are.
		for _, m := range c.members {
			c.drain(m.Name)
		}
	}
	if c.memory.Primary != c.primary.Name {
		c.observed.Routed = 0
	}
	c.rememberStream(now)
	wereInSync := c.memory.InSync
	c.memory.Primary, c.memory.PrimaryRunID = c.primary.Name, now.RunID
	c.memory.Term, c.memory.ReplicationID, c.memory.Successor, c.memory.InSync = now.Term(), now.Stream.ID, "", nil
	for _, m := range c.members {
		if m == c.primary || m.Server == nil || !m.Server.Electable || m.Server.Primary || !now.Hears(m.Server) {
			continue
		}
		near := now.Offset-m.Server.Offset <= topology.NearEnough
		// A stopping primary's volume will have everything, and must not give way to a replica that is far behind.
		stays := slices.Contains(wereInSync, m.Name) && (near || !c.Volumes || !c.primary.Terminating())
		// Only a newcomer's link must be up: the primary may have died between the two reads,
		// but a link that has just timed out also counts its silence from zero.
		if stays || (near && m.Server.LinkUp) { //sim:in-sync
			c.memory.InSync = append(c.memory.InSync, m.Name)
		}
	}
}

func (c *valkey) member(shared *plan.ShardMember) *member {
	return plan.Find(c.members, func(m *member) bool { return m.ShardMember == shared })
}

func (c *valkey) requested() *member { return c.member(c.Requested()) }

// HasData implements plan.Topology.
func (c *valkey) HasData() bool { return c.formed }

// Replicates implements plan.Topology.
func (c *valkey) Replicates(shared *plan.ShardMember) bool {
	m := c.member(shared)
	return m.follows(c.primary) && c.primary.Server.Hears(m.Server)
}

// Disagreement implements plan.Topology. A Valkey's servers keep no view of each other, but the machines' proxies
// lag. A former primary that stopped meanwhile would leave its clients dialling an address that never answers.
func (c *valkey) Disagreement() string {
	if len(c.memory.Draining) > 0 && c.observed.Routed < agent.ProxyLag {
		return "every proxy to learn that " + c.primary.Name + " is the primary"
	}
	return ""
}

// MissingProofOfNoData implements plan.Topology. The status may have been lost, so any member could be the primary.
func (c *valkey) MissingProofOfNoData() string {
	if m := plan.Find(c.members, func(m *member) bool { return m.TakesWrites }); m != nil {
		return m.Name + " to step down"
	}
	if m := plan.Find(c.members, func(m *member) bool { return m.Server == nil && !m.Pod.Blank && !m.Deleting }); m != nil {
		return m.Name + " to answer"
	}
	return ""
}

// RoleFinding implements plan.Topology.
func (c *valkey) RoleFinding(m *plan.ShardMember) plan.Finding {
	if c.primary == nil {
		return plan.Finding{Reason: plan.ReasonJoining, Message: m.Name + " waits for a primary"}
	}
	return plan.Finding{}
}
