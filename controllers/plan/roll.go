package plan

import (
	"cmp"
	"slices"
)

// roll restarts outdated pods: one canary first, then up to MaxParallelShards shards side by side.
func (c *cluster) roll() {
	c.replaceIdlePods()
	limit := 1
	if c.anyMember(func(m *member) bool {
		return !m.Outdated && !m.Temporary && !m.leaving && m.healthy() && !m.Pod.NeverServed
	}) {
		limit = max(1, c.MaxParallelShards)
	}
	var begun, untouched []*shard
	// A temporary replica holds a place for its shard, but takes no copy out of service.
	open, out := 0, 0
	for _, s := range c.shards {
		if s.memory.TemporaryReplica && c.restored(s) {
			// The temporary replica is leaving from the next pass on.
			s.memory.TemporaryReplica = false
			c.progress(ReasonRolling, "%s no longer needs its temporary replica", c.title(s))
			s.busy = true
		}
		open += rank(s.copyOut() || s.hasTemporary())
		out += rank(s.copyOut())
		switch {
		case s.nextToRoll() == nil:
		case s.find(func(m *member) bool { return !m.Outdated }) != nil:
			begun = append(begun, s)
		default:
			untouched = append(untouched, s)
		}
	}
	for _, s := range slices.Concat(begun, untouched) {
		switch {
		case s.nextToRoll().leftOut() || s.find((*member).ailing) != nil:
			// It holds a place already, and no second copy will leave it.
			c.rollShard(s)
		case out >= limit || (open >= limit && !s.hasTemporary()):
			c.progress(ReasonRolling, "%s waits for its turn to roll", c.title(s))
		default:
			hadPlace := s.hasTemporary()
			open += rank(c.rollShard(s) && !hadPlace)
			out += rank(s.copyOut())
		}
	}
}

// restored means that the shard's lasting members have no stop ahead of them, and are all back.
func (c *cluster) restored(s *shard) bool {
	back := 0
	for _, m := range s.members {
		back += rank(!m.Temporary && !m.Outdated && !m.Evicting && m.healthy())
	}
	return back > c.Replicas
}

func (c *cluster) anyMember(matches func(*member) bool) bool {
	return slices.ContainsFunc(c.shards, func(s *shard) bool { return s.find(matches) != nil })
}

// copyOut means that the shard takes up one of the parallel places.
func (s *shard) copyOut() bool {
	return s.find((*member).ailing) != nil || s.find((*member).leftOut) != nil
}

// ailing is true of any sick pod of the new revision, since the revision may be the cause.
func (m *member) ailing() bool { return !m.Outdated && !m.leaving && !m.healthy() }

func (s *shard) hasTemporary() bool {
	return !s.leaving && (s.memory.TemporaryReplica || s.find(func(m *member) bool { return m.Temporary }) != nil)
}

// leftOut means that the member has not come back from an earlier revision's restart.
func (m *member) leftOut() bool {
	back := !m.Pod.NeverServed || m.healthy() || (m.holdsData() && m.Server.Electable)
	return m.Outdated && !m.leaving && (m.Restarting || !back)
}

// nextToRoll puts replicas before the primary, and among them the least healthy first.
func (s *shard) nextToRoll() *member {
	due := func(m *member) bool { return m.Outdated && !m.leaving && !m.Deleting }
	for _, preferred := range []func(*member) bool{
		func(m *member) bool { return m != s.primary && !m.inSync() },
		func(m *member) bool { return m != s.primary && !m.healthy() },
		func(m *member) bool { return m != s.primary },
	} {
		if m := s.find(func(m *member) bool { return due(m) && preferred(m) }); m != nil {
			return m
		}
	}
	return s.find(due)
}

// rollShard takes the shard's next step, and reports whether the shard is under way.
func (c *cluster) rollShard(s *shard) bool {
	m := s.nextToRoll()
	if obstacle := c.rollObstacle(s); obstacle.Reason != "" {
		c.fault(obstacle.Reason, "%s", obstacle.Message)
		c.progress(ReasonRolling, "restarting %s waits for a person", m.Name)
		return false
	}
	if why := c.blocker(s, m, mayStop...); why != "" {
		c.progress(ReasonRolling, "restarting %s waits for %s", m.Name, why)
		return false
	}
	if why := c.makeWay(s, m); why != "" {
		c.progress(ReasonRolling, "restarting %s waits for %s", m.Name, why)
	} else {
		c.restart(m)
	}
	return true
}

// makeWay takes the next step after which the shard can do without the member. It returns what the member's stop waits for, or "".
func (c *cluster) makeWay(s *shard, m *member) string {
	switch {
	case c.NeedsTemporaryReplica() && !s.memory.TemporaryReplica && m.holdsData():
		s.memory.TemporaryReplica, s.busy = true, true
		return "a temporary replica, since " + c.title(s) + " has no copy to spare"
	case m != s.primary:
		return ""
	case len(s.members) == 1:
		return c.store(m)
	}
	return cmp.Or(c.handOver(s), "it to hand over")
}

func holdsNoUnplacedSlots(c *cluster, s *shard, subject *member) string {
	if s.slots.Empty() {
		return everySlotElsewhere(c, s, subject)
	}
	return ""
}

// replaceIdlePods restarts outdated pods that serve nothing, without waiting for their shard.
// This is what lets a corrected spec land.
func (c *cluster) replaceIdlePods() {
	// A pod that is merely starting is not fed to a revision that is already seen to fail.
	revisionFails := c.anyMember(func(m *member) bool { return !m.Outdated && !m.Restarting && m.Pod.stuck() })
	for _, s := range c.shards {
		if s.busy {
			continue
		}
		for _, m := range s.members {
			if m.Outdated && !m.Deleting && c.idle(m) && (m.Pod.stuck() || !revisionFails) {
				c.restart(m)
			}
		}
	}
}

func (c *cluster) idle(m *member) bool {
	s := m.shard
	served := s.primary != nil && s.primary.usable()
	if m.Server == nil {
		// A server can take writes before its pod is ready, or without its pod ever being so.
		mayBeLastCopy := !c.Volumes && !m.Pod.Blank && s.memory.IDs[m.Name] != "" && !served && !s.slots.Empty()
		return (m.Pod.NeverServed && !mayBeLastCopy) || (m.Pod.ServerDown && m.Pod.stuck())
	}
	// A stopping primary may be about to hand over to it.
	hasNothingUnique := served || (m.Server.Keys == 0 && s.primary == nil)
	return m.Pod.NeverServed && !m.Server.Electable && !m.Server.OwnsSlots() && !m.Server.Migrating() && hasNothingUnique
}

func (c *cluster) restart(m *member) {
	c.act(Action{Verb: Restart, Member: m.Name})
	c.progress(ReasonRolling, "restarting %s", m.Name)
	m.Outdated, m.Restarting, m.shard.busy = false, true, true
}
