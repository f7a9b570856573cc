package plan

// AnswerEvictions holds an eviction to the rules of a restart, and takes the steps that make it safe.
func (c *Set) AnswerEvictions() {
	for _, m := range c.all {
		if !m.Evicting {
			continue
		}
		why := c.prepareEviction(m)
		if why != "" && c.Paused {
			why += ", while spec.paused is true"
		}
		c.Plan.Evictions = append(c.Plan.Evictions, Eviction{Member: m.Name, Refusal: why})
		if why != "" {
			c.Progress(ReasonEvicting, "evicting %s waits for %s", m.Name, why)
			continue
		}
		c.Progress(ReasonEvicting, "%s may be evicted", m.Name)
		if m.AwaitsRemount {
			c.Act(m.Name, Remount{})
		}
		m.Evicted, m.Shard.Busy = true, true
	}
}

// prepareEviction returns what the eviction waits for, or "".
func (c *Set) prepareEviction(m *ShardMember) string { //sim:eviction
	s := m.Shard
	served := s.Primary != nil && s.Primary.Usable()
	// The pod's status lags, so a server that answers is up whatever that says.
	down := m.Pod.ServerDown && m.Server == nil
	switch {
	case m.Deleting, down && (c.keepsData(m) || served || m.Pod.Blank):
		return ""
	case !s.Busy && c.idle(m):
		// An earlier step of this pass may have given it data to serve.
		return ""
	case down:
		return "its server to start again, since its pod may hold the only copy"
	case served && !s.Busy && m != s.Primary && !m.InSync() && (m.Server == nil || !m.Server.Electable):
		// It is no copy that the shard could fall back on.
		return ""
	}
	if why := c.Blocker(s, m, mayStop...); why != "" {
		return why
	}
	if why := c.makeWay(s, m); why != "" {
		return why
	}
	// An eviction has only the spec's grace period, where the operator's own restart takes as long as the save needs.
	if m == s.Primary && !m.Server.AppendOnly && m.Server.Health.SaveTime > c.GracePeriod/2 {
		return "a grace period of twice the " + m.Server.Health.SaveTime.String() + " that its snapshot takes; raise terminationGracePeriodSeconds, or turn on appendonly"
	}
	return ""
}
