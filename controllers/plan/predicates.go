package plan

import "fmt"

// A predicate guards a disruption of a shard. It returns what blocks it, or "" to allow it.
// The subject is the member that would be disrupted, and is nil for a migration.
type predicate func(c *cluster, s *shard, subject *member) string

// mayStop guards every planned stop of a server that may hold data, a restart and an eviction alike.
var mayStop = []predicate{oneStepAtATime, noneUnknown, onePrimary, noMigration, noneLeaving, othersHoldData, holdsNoUnplacedSlots, primaryHasRoom}

func (c *cluster) blocker(s *shard, subject *member, predicates ...predicate) string {
	for _, blocks := range predicates {
		if why := blocks(c, s, subject); why != "" {
			return why
		}
	}
	return ""
}

func oneStepAtATime(_ *cluster, s *shard, _ *member) string {
	if s.busy {
		return "an earlier step"
	}
	return ""
}

func noneUnknown(_ *cluster, s *shard, _ *member) string {
	if m := s.find(func(m *member) bool { return !m.accounted() }); m != nil {
		return m.Name + " to answer"
	}
	return ""
}

func noMigration(_ *cluster, s *shard, _ *member) string {
	if s.migrating() {
		return "a slot migration to end"
	}
	return ""
}

// onePrimary wants a lasting primary that owns all of the shard's slots, and that the others see so.
func onePrimary(c *cluster, s *shard, _ *member) string {
	if s.slots.Empty() {
		return ""
	}
	if s.primary == nil || !s.primary.usable() || !s.primary.Server.Slots.Equal(s.slots) {
		return c.title(s) + " to have one primary"
	}
	for _, m := range s.members {
		if m != s.primary && m.Server != nil && m.Server.OwnsSlots() {
			return m.Name + " to step down"
		}
	}
	if dissenter := c.dissenter(s); dissenter != nil {
		return fmt.Sprintf("%s to learn that %s is the primary", dissenter.Name, s.primary.Name)
	}
	return ""
}

// dissenter is a server that is in touch with this shard's primary and has an outdated idea of it.
// After a failover, it would credit the heir with slots that were given away, and tell their new owner to drop them.
func (c *cluster) dissenter(s *shard) *member {
	for _, other := range c.answering {
		if seen := other.Server.View[s.primary.Server.ID]; seen.Reachable() && !seen.Slots.Equal(s.primary.Server.Slots) {
			return other
		}
	}
	return nil
}

// othersHoldData keeps all but one copy of a shard in service.
func othersHoldData(c *cluster, s *shard, subject *member) string {
	if len(s.missing) > 0 {
		return c.naming().NodeName(s.position(s.missing[0])) + " to be created"
	}
	for _, m := range s.members {
		// An outdated pod may be unready for the very reason that the new spec mends.
		if m != subject && !m.leaving && !m.healthy() && (!m.Outdated || (!m.holdsData() && !s.slots.Empty())) {
			return m.Name + " to be ready and in sync"
		}
	}
	return ""
}

func noneLeaving(_ *cluster, s *shard, _ *member) string {
	if m := s.find(func(m *member) bool { return m.leaving || m.Deleting }); m != nil {
		return m.Name + " to leave"
	}
	return ""
}

func notRolling(_ *cluster, s *shard, _ *member) string {
	if s.memory.TemporaryReplica || s.find(func(m *member) bool { return m.Restarting || m.Evicting || (m.Outdated && !m.leaving) }) != nil {
		return "its pods to roll"
	}
	return ""
}
