package plan

// A Predicate guards a disruption of a shard. It returns what blocks it, or "" to allow it.
// The subject is the member that would be disrupted, and is nil for a migration.
type Predicate func(c *Set, s *Shard, subject *ShardMember) string

// mayStop guards every planned stop of a server that may hold data, a restart and an eviction alike.
var mayStop = []Predicate{OneStepAtATime, NoneUnknown, OnePrimary, NoMigration, NoneLeaving, OthersHoldData, provenEmptyIfWithoutData, primaryHasRoom, clientsRedirected}

// Blocker is the first of the predicates' objections, or "".
func (c *Set) Blocker(s *Shard, subject *ShardMember, predicates ...Predicate) string {
	for _, blocks := range predicates {
		if why := blocks(c, s, subject); why != "" {
			return why
		}
	}
	return ""
}

// OneStepAtATime wants a shard that this pass has not changed yet.
func OneStepAtATime(_ *Set, s *Shard, _ *ShardMember) string {
	if s.Busy {
		return "an earlier step"
	}
	return ""
}

// NoneUnknown wants every member to answer, or to be known not to run.
func NoneUnknown(_ *Set, s *Shard, _ *ShardMember) string {
	if m := Find(s.Members, func(m *ShardMember) bool { return !m.Accounted() }); m != nil {
		return m.Name + " to answer"
	}
	return ""
}

// NoMigration wants no slot to be moving to or from the shard.
func NoMigration(_ *Set, s *Shard, _ *ShardMember) string {
	if s.Migrating() {
		return "a slot migration to end"
	}
	return ""
}

// OnePrimary wants a primary that is not stopping, that is the only one, and that every server agrees with.
func OnePrimary(_ *Set, s *Shard, _ *ShardMember) string {
	if !s.HasData() {
		return ""
	}
	if s.Primary == nil || !s.Primary.Usable() {
		return s.Title + " to have one primary"
	}
	for _, m := range s.Members {
		if m != s.Primary && m.TakesWrites {
			return m.Name + " to step down"
		}
	}
	return s.Disagreement()
}

// OthersHoldData keeps all but one copy of a shard in service.
func OthersHoldData(c *Set, s *Shard, subject *ShardMember) string { //sim:other-copies
	if len(s.Missing) > 0 {
		return c.Naming.NodeName(s.Position(s.Missing[0])) + " to be created"
	}
	for _, m := range s.Members {
		// An outdated pod may be unready for the very reason that the new spec mends.
		if m != subject && !m.Leaving && !m.healthy() && (!m.AwaitsRestart || (!m.HoldsData() && s.HasData())) {
			return m.Name + " to be ready and in sync"
		}
	}
	return ""
}

// AllCopiesInSync is OthersHoldData, less the readiness of the primary's pod. That shows up to a second after its first slots.
func AllCopiesInSync(c *Set, s *Shard, _ *ShardMember) string {
	if s.Primary != nil && s.Primary.Pod.NeverServed && !s.Primary.Pod.Stuck() {
		return OthersHoldData(c, s, s.Primary)
	}
	return OthersHoldData(c, s, nil)
}

// NoneLeaving wants no member to be on its way out.
func NoneLeaving(_ *Set, s *Shard, _ *ShardMember) string {
	if m := Find(s.Members, func(m *ShardMember) bool { return m.Leaving || m.Deleting }); m != nil {
		return m.Name + " to leave"
	}
	return ""
}

// NotRolling wants no pod of the shard to have a stop ahead of it.
func NotRolling(_ *Set, s *Shard, _ *ShardMember) string {
	if s.TemporaryReplica || Find(s.Members, func(m *ShardMember) bool {
		return m.Restarting || m.Evicting || m.Evicted || (m.AwaitsRestart && !m.Leaving)
	}) != nil {
		return "its pods to roll"
	}
	return ""
}

// clientsRedirected keeps a server that clients still dial. With no subject, it holds for the whole shard.
func clientsRedirected(_ *Set, s *Shard, subject *ShardMember) string {
	if m := Find(s.Members, func(m *ShardMember) bool { return m.Redirecting && (subject == nil || m == subject) }); m != nil {
		return "the clients of " + m.Name + " to follow its slots"
	}
	return ""
}

// ownsNothing wants proof that a shard without data has none.
func ownsNothing(_ *Set, s *Shard, _ *ShardMember) string { return s.MissingProofOfNoData() }

func provenEmptyIfWithoutData(c *Set, s *Shard, subject *ShardMember) string {
	if s.HasData() {
		return ""
	}
	return ownsNothing(c, s, subject)
}
