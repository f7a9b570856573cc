package plan

// answerEvictions holds an eviction to the rules of a restart, and takes the steps that make it safe.
func (c *cluster) answerEvictions() {
	for _, s := range c.shards {
		for _, m := range s.members {
			if !m.Evicting {
				continue
			}
			why := c.prepareEviction(m)
			c.plan.Evictions = append(c.plan.Evictions, Eviction{Member: m.Name, Refusal: why})
			if why != "" {
				c.progress(ReasonEvicting, "evicting %s waits for %s", m.Name, why)
				continue
			}
			c.progress(ReasonEvicting, "%s may be evicted", m.Name)
			m.Restarting, s.busy = true, true
		}
	}
}

// prepareEviction returns what the eviction waits for, or "".
func (c *cluster) prepareEviction(m *member) string {
	s := m.shard
	served := s.primary != nil && s.primary.usable()
	switch {
	case m.Deleting, m.Pod.ServerDown, c.idle(m):
		return ""
	case served && !s.busy && m != s.primary && !m.inSync() && (m.Server == nil || !m.Server.Electable):
		// It is no copy that the shard could fall back on.
		return ""
	}
	if why := c.blocker(s, m, mayStop...); why != "" {
		return why
	}
	if why := c.makeWay(s, m); why != "" {
		return why
	}
	// An eviction has only the spec's grace period, where the operator's own restart takes as long as the save needs.
	if m == s.primary && !m.Server.AppendOnly && m.Server.Health.SaveTime > c.GracePeriod/2 {
		return "a grace period of twice the " + m.Server.Health.SaveTime.String() + " that its snapshot takes; raise terminationGracePeriodSeconds, or turn on appendonly"
	}
	return ""
}
