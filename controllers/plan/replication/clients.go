package replication

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
)

// drainFor is how long after a Service has moved some machine's proxy may still use the old address.
const drainFor = 5 * time.Second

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

// directClients disconnects those of former primaries until the Service has surely moved. A plain
// client that stayed would get READONLY for ever. Until then, such a server gets no readers either.
func (c *valkey) directClients() {
	// A stray may come back as a member, with its clients.
	draining := slices.DeleteFunc(slices.Clone(c.memory.Draining), func(name string) bool { return !slices.Contains(c.Strays, name) })
	for _, m := range c.members {
		drains := m != c.primary && slices.Contains(c.memory.Draining, m.Name)
		c.disconnect(m)
		// A server that follows has had its clients disconnected, and one that is silent may still have some.
		settled := c.primary != nil && c.observed.Routed >= drainFor && m.Accounted() && (m.Server == nil || m.follows(c.primary))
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
