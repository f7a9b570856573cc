package plan

import (
	"cmp"
	"slices"
	"strings"
)

// balance moves slots, one job at a time, until the staying shards differ by at most one.
func (c *cluster) balance() {
	if !c.unassigned.Empty() || !c.everySlotPlaced() {
		return
	}
	surplus := c.surpluses()
	var donors, takers []*shard
	for _, s := range c.shards {
		if surplus[s] > 0 {
			donors = append(donors, s)
			c.plan.SlotsToMove += surplus[s]
		} else if surplus[s] < 0 {
			takers = append(takers, s)
		}
	}
	if slices.ContainsFunc(c.shards, func(s *shard) bool { return s.exporting() || s.inFlux }) {
		c.progress(ReasonMigratingSlots, "migrating slots, %d to go", c.plan.SlotsToMove)
		return
	}
	donors = c.readyToMigrate(donors, oneStepAtATime, noneUnknown, onePrimary, noMigration, notRolling)
	// Slots go only to a shard that has all its copies.
	takers = c.readyToMigrate(takers, oneStepAtATime, noneUnknown, onePrimary, noMigration, notRolling, noneLeaving, othersHoldData, allFollowLeader)
	for _, donor := range donors {
		if c.backingOff(donor) {
			continue
		}
		for _, taker := range takers {
			if c.migrate(donor.primary, taker.leader(), min(surplus[donor], -surplus[taker])) {
				return
			}
		}
	}
}

// surpluses are each shard's slots above its share. The odd slots go to the fullest, which moves the fewest.
func (c *cluster) surpluses() map[*shard]int {
	total := 0
	surplus := map[*shard]int{}
	for _, s := range c.shards {
		surplus[s] = s.slots.Count()
		total += surplus[s]
	}
	staying := slices.DeleteFunc(slices.Clone(c.shards), func(s *shard) bool { return s.leaving })
	slices.SortStableFunc(staying, func(a, b *shard) int { return surplus[b] - surplus[a] })
	for i, s := range staying {
		surplus[s] -= total/len(staying) + rank(i < total%len(staying))
	}
	return surplus
}

func (s *shard) exporting() bool { return s.primary != nil && s.primary.Server.Migrating() }

func (c *cluster) readyToMigrate(shards []*shard, predicates ...predicate) []*shard {
	return slices.DeleteFunc(shards, func(s *shard) bool {
		why := c.blocker(s, nil, predicates...)
		if why != "" {
			c.progress(ReasonMigratingSlots, "%d slots to move; shard %d waits for %s", c.plan.SlotsToMove, s.index, why)
		}
		return why != ""
	})
}

func allFollowLeader(_ *cluster, s *shard, _ *member) string {
	leader := s.leader()
	if leader == nil {
		return "a primary"
	}
	if m := s.find(func(m *member) bool {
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
	if why := cmp.Or(c.everyServerAgrees(), acceptsClients(target.shard)); why != "" {
		c.progress(ReasonMigratingSlots, "%d slots to move; waiting for %s", c.plan.SlotsToMove, why)
		return false
	}
	limits := nextJob(source.Server)
	if limits.pauseWrites > 0 && source.Server.Migrations[0].Age < pauseRest {
		c.progress(ReasonMigratingSlots, "%d slots to move; %s pauses its writes for each job, since earlier ones failed", c.plan.SlotsToMove, source.Name)
		return false
	}
	slots, weighing := c.chooseSlots(source, target, count, limits)
	if slots.Empty() {
		return weighing
	}
	c.act(Action{Verb: Migrate, Member: source.Name, ID: target.Server.ID, Slots: slots, PauseWrites: limits.pauseWrites})
	target.shard.memory.UnconfirmedMove = true
	c.progress(ReasonMigratingSlots, "migrating slots from %s to %s, %d to go", source.Name, target.Name, c.plan.SlotsToMove)
	return true
}

func (c *cluster) blockedByModule(m *member) bool {
	modules := m.Server.UnmigratableModules
	if len(modules) > 0 {
		c.fault(ReasonMigrationUnsupported, "%d slots cannot move, since the module %s on %s does not support atomic slot migration; load a version that does, or revert shards",
			c.plan.SlotsToMove, strings.Join(modules, " and the module "), m.Name)
	}
	return len(modules) > 0
}

// acceptsClients waits out a new server's first seconds, in which it would answer CLUSTERDOWN for the slots that it gets.
func acceptsClients(s *shard) string {
	if m := s.find(func(m *member) bool { return m.Server != nil && !m.Server.ClusterOK }); m != nil {
		return m.Name + " to report cluster_state:ok"
	}
	return ""
}
