package replication

import (
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
)

func (c *valkey) drain(name string) {
	if !slices.Contains(c.memory.Draining, name) {
		c.memory.Draining = append(slices.Clone(c.memory.Draining), name)
	}
}

func (c *valkey) disconnect(m *member) { //sim:disconnect
	planned := slices.Contains(c.Plan.Actions, plan.Action{Member: m.Name, Step: Disconnect{}})
	if m != c.primary && m.Server != nil && slices.Contains(c.memory.Draining, m.Name) && !planned {
		c.Act(m.Name, Disconnect{})
	}
}

// relayClients ends the wait of the connections that a former primary's agent holds. Like a move of the Service, it
// comes after the status names the new primary, so that no other primary ever has clients.
func (c *valkey) relayClients() {
	for _, m := range c.answering {
		if c.primary != nil && m != c.primary && m.Server.Closed && m.Server.RelayTo == agent.RelayHold {
			c.Act(m.Name, Relay{IP: c.primary.Pod.IP})
		}
	}
}

// directClients disconnects those of former primaries until the Service has surely moved. A plain
// client that stayed would get READONLY for ever. Until then, such a server gets no readers either.
func (c *valkey) directClients() {
	// A stray may come back as a member, with its clients.
	draining := slices.DeleteFunc(slices.Clone(c.memory.Draining), func(name string) bool { return !slices.Contains(c.Strays, name) })
	for _, m := range c.members {
		drains := m != c.primary && slices.Contains(c.memory.Draining, m.Name)
		c.disconnect(m)
		// A server that follows has had its clients disconnected, and one that is silent may still have some.
		settled := c.primary != nil && c.observed.Routed >= agent.ProxyLag && m.Accounted() && (m.Server == nil || (m.follows(c.primary) && !m.Server.Closed))
		switch {
		case drains && !settled: //sim:proxy-lag
			draining = append(draining, m.Name)
			if m.Server != nil && c.primary != nil {
				c.Progress(plan.ReasonSwitchingOver, "disconnecting the clients of %s, the former primary", m.Name)
				c.Plan.Urgent = true
			}
		case slices.Contains(c.memory.InSync, m.Name) && m != c.primary:
			c.readers = append(c.readers, m.Name)
		}
		if m != c.primary && m.InSync() && m.Pod.Ready {
			c.readyReplicas = append(c.readyReplicas, m.Name)
		}
	}
	c.memory.Draining = append([]string(nil), draining...)
}
