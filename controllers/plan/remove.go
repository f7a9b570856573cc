package plan

import "valkey.io/valkey-operator/controllers/topology"

// removeLeavingMembers deletes the members outside the desired shape once they are known to own nothing.
func (c *cluster) removeLeavingMembers() {
	for _, s := range c.shards {
		switch {
		case !s.leaving:
			c.removeReplicas(s)
		case len(s.members) > 0 && s.slots.Empty():
			c.removeShard(s)
		}
	}
}

func (c *cluster) removeShard(s *shard) {
	if why := c.blocker(s, nil, oneStepAtATime, noneUnknown, noMigration, everySlotElsewhere); why != "" {
		c.progress(ReasonRemovingNodes, "removing shard %d waits for %s", s.index, why)
		return
	}
	for _, m := range s.members {
		c.remove(m)
	}
}

// everySlotElsewhere wants proof that a shard owns nothing. Members that can hold nothing need none.
func everySlotElsewhere(c *cluster, s *shard, _ *member) string {
	switch silent := s.find(func(m *member) bool { return m.Server == nil && !m.Pod.Blank && !m.Deleting }); {
	case s.find(func(m *member) bool { return m.Server != nil && m.Server.OwnsSlots() }) != nil:
		return "its primary to give up its slots"
	case silent != nil && c.served.Count() < topology.SlotCount:
		return "every slot to be served, since " + silent.Name + " does not answer"
	case c.formed && !c.everySlotPlaced():
		return "every slot to have an owner"
	}
	return ""
}

func (c *cluster) removeReplicas(s *shard) {
	// Whether the shard is busy is judged once, so that all its spare replicas go in one pass.
	busy := oneStepAtATime(c, s, nil)
	for _, m := range s.members {
		if !m.leaving {
			continue
		}
		why := busy
		switch {
		case why != "" || m.Deleting:
		case s.slots.Empty():
			why = c.blocker(s, m, noneUnknown, noMigration, everySlotElsewhere)
		case m == s.primary:
			why = c.blocker(s, m, oneStepAtATime, noneUnknown, onePrimary, noMigration, othersHoldData)
			if why == "" {
				why = c.handOver(s)
			}
			if why == "" {
				c.progress(ReasonRemovingNodes, "%s hands over before it is removed", m.Name)
				return
			}
		case m.Server != nil && m.Server.Electable:
			// A good copy stays until those that replace it are good too.
			why = c.blocker(s, m, noneUnknown, onePrimary, othersHoldData)
		default:
			why = c.blocker(s, m, noneUnknown, onePrimary)
		}
		if why != "" {
			c.progress(ReasonRemovingNodes, "removing %s waits for %s", m.Name, why)
		} else {
			c.remove(m)
		}
	}
}

func (c *cluster) remove(m *member) {
	if !m.Deleting {
		c.act(Action{Verb: Delete, Member: m.Name})
	}
	c.progress(ReasonRemovingNodes, "removing %s", m.Name)
	m.shard.busy = true
}
