package plan

import (
	"cmp"
	"slices"
)

// Roll restarts outdated pods: one canary first, then up to MaxParallelShards shards side by side.
func (c *Set) Roll() {
	c.replaceIdlePods()
	limit := 1
	if slices.ContainsFunc(c.all, func(m *ShardMember) bool { //sim:canary
		return !m.AwaitsRestart && m.Resize == ResizeNone && !m.Temporary && !m.Leaving && m.healthy() && !m.Pod.NeverServed
	}) {
		limit = max(1, c.MaxParallelShards)
	}
	var begun, untouched []*Shard
	// out counts the shards with a copy out of service, and open adds those with a temporary replica. The limit holds for both.
	open, out := 0, 0
	for _, s := range c.Shards {
		if s.TemporaryReplica && c.restored(s) {
			// The temporary replica is leaving from the next pass on.
			s.TemporaryReplica = false
			c.Progress(ReasonRolling, "%s no longer needs its temporary replica", s.Title)
			s.Busy = true
		}
		open += OneIf(c.copyOut(s) || s.hasTemporary())
		out += OneIf(c.copyOut(s))
		switch {
		case s.nextToRoll() == nil:
		case Find(s.Members, func(m *ShardMember) bool { return !m.AwaitsRestart }) != nil:
			begun = append(begun, s)
		default:
			untouched = append(untouched, s)
		}
	}
	order := slices.Concat(begun, untouched)
	if len(untouched) <= limit && !slices.ContainsFunc(untouched, c.needsTemporaryReplica) {
		// The last shards can then hand over while others restart.
		order = slices.Concat(untouched, begun)
	}
	for _, s := range order {
		switch {
		case s.nextToRoll().stillOutForOldRevision() || Find(s.Members, (*ShardMember).sickOnNewRevision) != nil:
			// The shard counts against the limit already, and the predicates keep its other copies in service.
			c.rollShard(s)
		case out >= limit || (open >= limit && !s.hasTemporary()): //sim:parallel-limit
			c.handOverEarly(s)
			c.Progress(ReasonRolling, "%s waits for its turn to roll", s.Title)
		default:
			hadPlace := s.hasTemporary()
			open += OneIf(c.rollShard(s) && !hadPlace)
			out += OneIf(c.copyOut(s))
		}
	}
}

// handOverEarly moves a primary whose replicas have rolled. That takes no copy out, and its clients follow while the shard waits.
func (c *Set) handOverEarly(s *Shard) {
	if m := s.nextToRoll(); m == s.Primary && !c.needsTemporaryReplica(s) && !c.revisionFails() && c.rollObstacle(s).Reason == "" && c.Blocker(s, m, mayStop...) == "" {
		s.HandOver()
	}
}

func (c *Set) revisionFails() bool {
	return slices.ContainsFunc(c.all, func(m *ShardMember) bool { return !m.AwaitsRestart && !m.Restarting && m.Pod.Stuck() })
}

// restored means that the shard's members, the temporary one aside, have no stop ahead of them, and are all back.
func (c *Set) restored(s *Shard) bool {
	back := 0
	for _, m := range s.Members {
		back += OneIf(!m.Temporary && !m.AwaitsRestart && !m.Evicting && m.healthy())
	}
	return back > c.Replicas
}

// copyOut means that the shard takes up one of the parallel places.
func (c *Set) copyOut(s *Shard) bool {
	return c.replacing(s) || slices.ContainsFunc(s.Members, func(m *ShardMember) bool {
		return m.sickOnNewRevision() || m.stillOutForOldRevision() || m.Evicted
	})
}

// sickOnNewRevision is true of any sick pod of the new revision, since the revision may be the cause.
func (m *ShardMember) sickOnNewRevision() bool { return !m.AwaitsRestart && !m.Leaving && !m.healthy() }

func (s *Shard) hasTemporary() bool {
	return !s.Leaving && (s.TemporaryReplica || Find(s.Members, func(m *ShardMember) bool { return m.Temporary && m.Leaving }) != nil)
}

// stillOutForOldRevision means that the member has not come back from an earlier revision's restart.
func (m *ShardMember) stillOutForOldRevision() bool {
	back := !m.Pod.NeverServed || m.healthy() || (m.HoldsData() && m.Server.Electable)
	return m.AwaitsRestart && !m.Leaving && (m.Restarting || !back)
}

// nextToRoll puts replicas before the primary, and among them the least healthy first.
func (s *Shard) nextToRoll() *ShardMember {
	due := func(m *ShardMember) bool { return m.AwaitsRestart && !m.Leaving && !m.Deleting }
	for _, preferred := range []func(*ShardMember) bool{
		func(m *ShardMember) bool { return m != s.Primary && !m.InSync() },
		func(m *ShardMember) bool { return m != s.Primary && !m.healthy() },
		func(m *ShardMember) bool { return m != s.Primary },
	} {
		if m := Find(s.Members, func(m *ShardMember) bool { return due(m) && preferred(m) }); m != nil {
			return m
		}
	}
	return Find(s.Members, due)
}

// rollShard takes the shard's next step, and reports whether the shard is under way.
func (c *Set) rollShard(s *Shard) bool {
	m := s.nextToRoll()
	if obstacle := c.rollObstacle(s); obstacle.Reason != "" {
		c.Fault(obstacle.Reason, "%s", obstacle.Message)
		c.Progress(ReasonRolling, "restarting %s waits for a person", m.Name)
		return false
	}
	if why := c.Blocker(s, m, mayStop...); why != "" {
		c.Progress(ReasonRolling, "restarting %s waits for %s", m.Name, why)
		return false
	}
	if why := c.makeWay(s, m); why != "" {
		c.Progress(ReasonRolling, "restarting %s waits for %s", m.Name, why)
	} else if !c.restart(m) {
		c.Progress(ReasonRolling, "replacing the volume of %s waits for another member to serve and store its data", m.Name)
	}
	return true
}

// makeWay takes the next step after which the shard can do without the member. It returns what the member's stop waits for, or "".
func (c *Set) makeWay(s *Shard, m *ShardMember) string { //sim:make-way
	switch {
	case c.needsTemporaryReplica(s) && !s.TemporaryReplica && m.HoldsData():
		s.TemporaryReplica, s.Busy = true, true
		return "a temporary replica, since " + s.Title + " has no copy to spare"
	case m != s.Primary:
		return ""
	case len(s.Members) == 1:
		return c.store(m)
	}
	return cmp.Or(s.HandOver(), "it to hand over")
}

// replaceIdlePods restarts outdated pods that serve nothing, without waiting for their shard.
// This is what lets a corrected spec land.
func (c *Set) replaceIdlePods() {
	// Where the new revision is seen to fail, a pod that is merely starting is better off as it is.
	revisionFails := c.revisionFails()
	for _, s := range c.Shards {
		if s.Busy {
			continue
		}
		for _, m := range s.Members {
			if m.AwaitsRestart && !m.Deleting && c.idle(m) && (m.Pod.Stuck() || !revisionFails) {
				c.restart(m)
			}
		}
	}
}

func (c *Set) idle(m *ShardMember) bool { //sim:idle-pod
	s := m.Shard
	served := s.Primary != nil && s.Primary.Usable()
	if m.Server == nil {
		// A server can take writes before its pod is ready, or without its pod ever being so.
		mayBeLastCopy := !c.keepsData(m) && !m.Pod.Blank && m.Known && !served && s.HasData()
		return (m.Pod.NeverServed && !mayBeLastCopy) || (m.Pod.ServerDown && m.Pod.Stuck())
	}
	// A stopping primary may hand over to it, so it is spare only beside a primary that stays, or while it is empty.
	hasNothingUnique := served || (m.Server.Keys == 0 && s.Primary == nil)
	return m.Pod.NeverServed && !m.Server.Electable && !m.TakesWrites && !m.Migrating && hasNothingUnique
}

// restart reports false for a member that awaits only a volume, and cannot do without its present one yet.
func (c *Set) restart(m *ShardMember) bool {
	switch {
	case c.mayReplace(m):
		c.Act(m.Name, Replace{})
		c.Progress(ReasonRolling, "replacing %s, since spec.persistence has changed", m.Name)
	case !m.outdated:
		return false
	case m.ResizeObstacle != "":
		c.Act(m.Name, Restart{})
		c.Progress(ReasonRolling, "restarting %s, which cannot be resized in place: %s", m.Name, m.ResizeObstacle)
	default:
		c.Act(m.Name, Restart{})
		c.Progress(ReasonRolling, "restarting %s", m.Name)
	}
	m.AwaitsRestart, m.Restarting, m.Shard.Busy = false, true, true
	return true
}

// HandOver moves a live primary's role to a replica that stays. It returns what blocks that, or "".
func (s *Shard) HandOver() string {
	for _, preferred := range []func(*ShardMember) bool{
		func(m *ShardMember) bool { return !m.AwaitsRestart && !m.Evicting && !m.Temporary },
		func(m *ShardMember) bool { return !m.AwaitsRestart && !m.Evicting },
		// Two pods that are both to be evicted would hand the role back and forth.
		func(m *ShardMember) bool { return !m.Evicting || !s.Primary.Evicting },
	} {
		if successor := Find(s.Members, func(m *ShardMember) bool { return m.CanLead() && !m.Leaving && preferred(m) }); successor != nil {
			return s.HandOverTo(successor)
		}
	}
	if Find(s.Members, func(m *ShardMember) bool { return m.InSync() && !m.Leaving }) != nil {
		return "a replica that stays, has room for the data and can write to its disk"
	}
	return "a replica to sync"
}
