package plan

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// drainFor is how long after a Service has moved some machine's proxy may still use the old address.
const drainFor = 5 * time.Second

// deposeRivals stops the writes of every primary but the rightful one.
func (c *cluster) deposeRivals() {
	s := c.shards[0]
	for _, m := range c.answering {
		if m != s.primary && m.Server.Primary {
			c.act(Action{Verb: Hold, Member: m.Name})
			c.drain(m.Name)
			c.progress(ReasonSwitchingOver, "%s steps down", m.Name)
			s.busy, c.plan.Urgent = true, true
		}
	}
}

// configurePrimary tells the primary's agent whether it has to fence itself, and whether it may restart unasked.
func (c *cluster) configurePrimary() {
	s := c.shards[0]
	if s.primary == nil {
		return
	}
	state := s.primary.Server.Replication
	want := agent.PrimaryConfig{
		Term:  s.primary.Server.Term(),
		Fence: !c.ManualFailover && len(c.reign.InSync) > 0,
		// A member that is not here now may come back, with a copy.
		Alone: c.Replicas == 0 && len(s.members) == 1 && len(s.missing) == 0 && !s.memory.TemporaryReplica && len(c.observed.Strays) == 0,
	}
	c.reign.SelfFencing = state.Config.Fence && want.Fence
	if state.Config != want {
		c.act(Action{Verb: SetPrimaryConfig, Member: s.primary.Name, Config: want})
	}
	if state.Config != want || state.Data.Alone != want.Alone {
		c.progress(ReasonConverging, "waiting for %s to learn who its replicas are", s.primary.Name)
	}
}

// attachToPrimary points every other server at the primary.
func (c *cluster) attachToPrimary() {
	s := c.shards[0]
	// A primary that would restart unasked could come back empty, and be copied.
	if s.primary == nil || s.primary.Server.Replication.Data.Alone || s.primary.Server.Replication.Config.Alone {
		return
	}
	for _, m := range c.answering {
		if m != s.primary && !m.going() && !m.Server.Primary && !m.Server.Follows(s.primary.Name) {
			// In this order, a former primary that is seen to follow has been rid of its clients.
			c.disconnect(m)
			c.act(Action{Verb: Follow, Member: m.Name, IP: s.primary.Pod.IP})
			c.plan.Urgent = true
		}
	}
}

// leaveStoppingPrimary is the hand-over that a cluster's agents do themselves. Here only the operator can move the Service.
func (c *cluster) leaveStoppingPrimary() {
	s := c.shards[0]
	if s.primary == nil || s.busy || (!s.primary.going() && !s.primary.Deleting) {
		return
	}
	heir := s.find(func(m *member) bool { return m.inSync() })
	if heir == nil {
		return
	}
	if c.handOver(s) != "" {
		// One that is leaving is better than none.
		c.handOverTo(heir)
	}
	c.progress(ReasonSwitchingOver, "%s is stopping, and hands over to %s", s.primary.Name, c.reign.Successor)
}

func (c *cluster) drain(name string) {
	if !slices.Contains(c.reign.Draining, name) {
		c.reign.Draining = append(slices.Clone(c.reign.Draining), name)
	}
}

func (c *cluster) disconnect(m *member) {
	planned := slices.ContainsFunc(c.plan.Actions, func(a Action) bool { return a.Verb == Disconnect && a.Member == m.Name })
	if m != m.shard.primary && m.Server != nil && slices.Contains(c.reign.Draining, m.Name) && !planned {
		c.act(Action{Verb: Disconnect, Member: m.Name})
	}
}

// directClients disconnects those of former primaries until the Service has surely moved. A plain
// client that stayed would get READONLY for ever. Until then, such a server gets no readers either.
func (c *cluster) directClients() {
	s := c.shards[0]
	// A stray may come back as a member, with its clients.
	draining := slices.DeleteFunc(slices.Clone(c.reign.Draining), func(name string) bool { return !slices.Contains(c.observed.Strays, name) })
	for _, m := range s.members {
		drains := m != s.primary && slices.Contains(c.reign.Draining, m.Name)
		c.disconnect(m)
		// It is seen to follow first, and a silent server may yet have clients.
		settled := s.primary != nil && c.observed.Routed >= drainFor && m.accounted() && (m.Server == nil || m.Server.Follows(s.primary.Name))
		switch {
		case drains && !settled:
			draining = append(draining, m.Name)
			if m.Server != nil && s.primary != nil {
				c.progress(ReasonSwitchingOver, "disconnecting the clients of %s, the former primary", m.Name)
				c.plan.Urgent = true
			}
		case slices.Contains(c.reign.InSync, m.Name) && m != s.primary:
			c.plan.Readers = append(c.plan.Readers, m.Name)
		}
		if m != s.primary && m.inSync() && m.Pod.Ready {
			c.plan.ReadyReplicas = append(c.plan.ReadyReplicas, m.Name)
		}
	}
	c.reign.Draining = append([]string(nil), draining...)
}
