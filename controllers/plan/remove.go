package plan

// RemoveLeavingMembers deletes the members outside the desired shape once they are known to own nothing.
func (c *Set) RemoveLeavingMembers() {
	for _, s := range c.Shards {
		switch {
		case !s.Leaving:
			c.removeReplicas(s)
		case len(s.Members) > 0 && !s.HasData():
			c.removeShard(s)
		}
	}
}

func (c *Set) removeShard(s *Shard) {
	if why := c.Blocker(s, nil, OneStepAtATime, NoneUnknown, NoMigration, ownsNothing, clientsRedirected); why != "" {
		c.Progress(ReasonRemovingNodes, "removing shard %d waits for %s", s.Index, why)
		return
	}
	for _, m := range s.Members {
		c.remove(m)
	}
}

func (c *Set) removeReplicas(s *Shard) {
	// Whether the shard is busy is judged once, so that all its spare replicas go in one pass.
	busy := OneStepAtATime(c, s, nil)
	for _, m := range s.Members {
		if !m.Leaving {
			continue
		}
		why := busy
		switch {
		case why != "" || m.Deleting:
		case !s.HasData():
			why = c.Blocker(s, m, NoneUnknown, NoMigration, ownsNothing)
		case m == s.Primary:
			why = c.Blocker(s, m, OneStepAtATime, NoneUnknown, OnePrimary, NoMigration, OthersHoldData)
			if why == "" {
				why = s.HandOver()
			}
			if why == "" {
				c.Progress(ReasonRemovingNodes, "%s hands over before it is removed", m.Name)
				return
			}
		case m.Server != nil && m.Server.Electable:
			// A good copy stays until those that replace it are good too.
			why = c.Blocker(s, m, NoneUnknown, OnePrimary, OthersHoldData, clientsRedirected)
		default:
			why = c.Blocker(s, m, NoneUnknown, OnePrimary)
		}
		if why != "" {
			c.Progress(ReasonRemovingNodes, "removing %s waits for %s", m.Name, why)
		} else {
			c.remove(m)
		}
	}
}

func (c *Set) remove(m *ShardMember) {
	if !m.Deleting {
		c.Act(m.Name, Delete{})
	}
	c.Progress(ReasonRemovingNodes, "removing %s", m.Name)
	m.Shard.Busy = true
}
