package cluster

import "valkey.io/valkey-operator/controllers/plan"

// noticeSilentRestart reports a new primary process that started without some of the shard's data.
// An earlier agent does not say so. Its server had nothing to load from if it restarted in place with no
// files, and had any replica held data, that agent would have promoted it and the epoch would have changed.
func (c *cluster) noticeSilentRestart(s *shard) { //sim:silent-restart
	if s.primary == nil || !c.hasServed(s) {
		return
	}
	now, last := processOf(s.primary.Server), s.memory.Process
	emptied := !c.Volumes && !s.primary.AwaitsVolume && !s.primary.Server.AppendOnly && now.ID == last.ID && (now.Epoch == last.Epoch || s.wasAlone)
	if last.RunID != "" && now.RunID != last.RunID && (emptied || s.StartedBehind(s.Primary)) {
		c.Lose(plan.Loss{Shard: s.Index, Slots: s.primary.Server.Slots})
	}
}

// noticeStaleSuccessor reports a replica that took over without writes that its primary was seen to have.
// The servers elect by themselves, and one that was cut off cannot know what it missed.
func (c *cluster) noticeStaleSuccessor(s *shard) {
	if s.primary == nil {
		return
	}
	now, reached := s.primary.Server, &s.memory.UnreplicatedOffset
	if process, last := processOf(now), s.memory.Process; process.ID != last.ID || process.RunID != last.RunID {
		if process.ID != last.ID && now.PromotedAt > 0 && now.PromotedAt <= *reached {
			c.Lose(plan.Loss{Shard: s.Index, Slots: now.Slots})
		}
		*reached = 0
	}
	unlinked := func(m *member) bool {
		return m != s.primary && !m.Pod.ServerDown && (m.Server == nil || !m.Server.LinkUp)
	}
	// The offset is stored, so it is raised only when it no longer shows that a replica is behind.
	outrun := func(m *member) bool { return unlinked(m) && m.Server != nil && m.Server.Offset >= *reached }
	switch {
	case plan.Find(s.members, unlinked) == nil:
		*reached = 0
	case *reached == 0 || plan.Find(s.members, outrun) != nil:
		*reached = now.Offset
	}
}
