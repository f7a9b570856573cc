package cluster

import (
	"cmp"
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
)

// balance moves slots, one job at a time, until the staying shards differ by at most one.
func (c *cluster) balance() {
	if !c.unassigned.Empty() || !c.everySlotPlaced() || slices.ContainsFunc(c.shards, c.mergePrimaries) {
		return
	}
	surplus := c.surpluses()
	var donors, takers []*shard
	for _, s := range c.shards {
		if surplus[s] > 0 {
			donors = append(donors, s)
			c.slotsToMove += surplus[s]
		} else if surplus[s] < 0 {
			takers = append(takers, s)
		}
	}
	if slices.ContainsFunc(c.shards, func(s *shard) bool { return s.exporting() || s.inFlux }) {
		c.Progress(ReasonMigratingSlots, "migrating slots, %d to go", c.slotsToMove)
		return
	}
	donors = c.readyToMigrate(donors, plan.OneStepAtATime, plan.NoneUnknown, plan.OnePrimary, plan.NoMigration, plan.NotRolling)
	// Slots go only to a shard that has all its copies.
	takers = c.readyToMigrate(takers, plan.OneStepAtATime, plan.NoneUnknown, plan.OnePrimary, plan.NoMigration, plan.NotRolling, plan.NoneLeaving, plan.AllCopiesInSync)
	takers = slices.DeleteFunc(takers, func(s *shard) bool { return c.waits(s, s.allFollowLeader()) })
	for _, donor := range donors {
		if c.backingOff(donor.primary) {
			continue
		}
		for _, taker := range takers {
			if c.migrate(donor.primary, taker.leader(), min(surplus[donor], -surplus[taker])) {
				return
			}
		}
	}
}

// mergePrimaries moves the slots of a shard's second primary to its first, and reports whether it has one.
// A replica that missed a move takes over only the slots that it knows of, and another is then promoted for the rest.
func (c *cluster) mergePrimaries(s *shard) bool {
	second := plan.Find(s.members, s.secondPrimary)
	if second == nil {
		return false
	}
	c.slotsToMove = second.Server.Slots.Count()
	idle := !slices.ContainsFunc(c.shards, func(s *shard) bool { return s.Migrating() || s.inFlux })
	if idle && second.Usable() && s.primary.Usable() && !c.waits(s, c.Blocker(s.Shard, nil, plan.OneStepAtATime, plan.NoneUnknown)) && !c.backingOff(second) {
		c.migrate(second, s.primary, c.slotsToMove)
	}
	return true
}

// surpluses are each shard's slots above its share. The odd slots go to the fullest, which moves the fewest.
func (c *cluster) surpluses() map[*shard]int {
	total := 0
	surplus := map[*shard]int{}
	for _, s := range c.shards {
		surplus[s] = s.slots.Count()
		total += surplus[s]
	}
	staying := slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool { return s.Leaving })
	slices.SortStableFunc(staying, func(a, b *shard) int { return surplus[b] - surplus[a] })
	for i, s := range staying {
		surplus[s] -= total/len(staying) + plan.OneIf(i < total%len(staying))
	}
	return surplus
}

func (s *shard) exporting() bool { return s.primary != nil && s.primary.Server.Migrating() }

func (c *cluster) readyToMigrate(shards []*shard, predicates ...plan.Predicate) []*shard {
	return slices.DeleteFunc(shards, func(s *shard) bool { return c.waits(s, c.Blocker(s.Shard, nil, predicates...)) })
}

// waits reports what a shard's part in a move waits for, if anything.
func (c *cluster) waits(s *shard, why string) bool {
	if why != "" {
		c.Progress(ReasonMigratingSlots, "%d slots to move; shard %d waits for %s", c.slotsToMove, s.Index, why)
	}
	return why != ""
}

func (s *shard) allFollowLeader() string {
	leader := s.leader()
	if leader == nil {
		return "a primary"
	}
	if m := plan.Find(s.members, func(m *member) bool {
		return m != leader && (m.Server == nil || !m.Server.Follows(leader.Server.ID) || !m.Server.Electable)
	}); m != nil {
		return m.Name + " to sync"
	}
	return ""
}

// migrate takes the next step in a move of count slots, and reports whether there was one.
func (c *cluster) migrate(source, target *member, count int) bool {
	if c.blockedByModule(source) || c.blockedByModule(target) {
		return false
	}
	if why := cmp.Or(c.everyServerAgrees(), acceptsClients(target.shard), c.awaitsAddress(target)); why != "" {
		c.Progress(ReasonMigratingSlots, "%d slots to move; waiting for %s", c.slotsToMove, why)
		return false
	}
	limits := nextJob(source.Server)
	if limits.pauseWrites > 0 && source.Server.Migrations[0].Age < pauseRest {
		c.Progress(ReasonMigratingSlots, "%d slots to move; %s pauses its writes for each job, since earlier ones failed", c.slotsToMove, source.Name)
		return false
	}
	slots, weighing := c.chooseSlots(source, target, count, limits)
	if slots.Empty() {
		return weighing
	}
	c.Act(source.Name, Migrate{To: target.Name, Slots: slots, PauseWrites: limits.pauseWrites})
	target.shard.memory.UnconfirmedMove = true
	c.Progress(ReasonMigratingSlots, "migrating slots from %s to %s, %d to go", source.Name, target.Name, c.slotsToMove)
	return true
}

func (c *cluster) blockedByModule(m *member) bool {
	modules := m.Server.UnmigratableModules
	if len(modules) > 0 {
		c.Fault(ReasonMigrationUnsupported, "%d slots cannot move, since the module %s on %s does not support atomic slot migration; load a version that does, or revert shards",
			c.slotsToMove, strings.Join(modules, " and the module "), m.Name)
	}
	return len(modules) > 0
}

// acceptsClients waits out a new server's first seconds, in which it would answer CLUSTERDOWN for the slots that it gets.
func acceptsClients(s *shard) string {
	if m := plan.Find(s.members, func(m *member) bool { return m.Server != nil && !m.Server.ClusterOK }); m != nil {
		return m.Name + " to report cluster_state:ok"
	}
	return ""
}
