package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// batchSlots bounds the work that one failed job wastes, and how long a changed spec waits.
	batchSlots = 2048
	// A failed job is tried again after firstRetry, and after twice as long each further time.
	firstRetry = 5 * time.Second
	lastRetry  = 10 * time.Minute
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

// backingOff reports a donor whose last job failed too recently, with what both sides said.
func (c *cluster) backingOff(donor *shard) bool {
	var failed []topology.Migration
	for _, job := range donor.primary.Server.Migrations {
		if job.State == topology.MigrationSucceeded {
			break
		}
		if job.Export {
			failed = append(failed, job)
		}
	}
	if len(failed) == 0 {
		return false
	}
	delay := min(firstRetry<<min(len(failed)-1, 10), lastRetry)
	if failed[0].Age >= delay {
		return false
	}
	reason := cmp.Or(failed[0].Message, "it was cancelled")
	// The source often says only that the connection was lost.
	for _, m := range c.answering {
		for _, job := range m.Server.Migrations {
			if m.Server.Primary && !job.Export && job.Name == failed[0].Name && job.Message != "" {
				reason += fmt.Sprintf("; %s said: %s", m.Name, job.Message)
			}
		}
	}
	c.fault(ReasonMigrationFailed, "migrating slots from %s failed and is tried again after %s: %s", donor.primary.Name, delay, reason)
	return true
}

// migrate starts the first batch of a move of count slots, and reports whether it did.
func (c *cluster) migrate(source, target *member, count int) bool {
	from, to := source.Server, target.Server
	if !from.View[to.ID].Reachable() || !from.View[to.ID].Primary || !to.View[from.ID].Slots.Equal(from.Slots) {
		c.progress(ReasonMigratingSlots, "%d slots to move; waiting for %s and %s to know each other", c.plan.SlotsToMove, source.Name, target.Name)
		return false
	}
	// A target does not evict to make room, so the whole move must fit before any of it starts.
	need := from.DatasetMemory / int64(from.Slots.Count()) * int64(count)
	if from.Keys > 0 && to.MaxMemory > 0 && to.UsedMemory+need > to.MaxMemory {
		c.fault(ReasonMigrationWouldNotFit, "%d slots of %s need about %d bytes, and %s uses %d of its maxmemory of %d; raise the memory or keep more shards",
			count, source.Name, need, target.Name, to.UsedMemory, to.MaxMemory)
		return false
	}
	c.act(Action{Verb: Migrate, Member: source.Name, ID: to.ID, Slots: from.Slots.Highest(min(count, batchSlots))})
	c.progress(ReasonMigratingSlots, "migrating slots from %s to %s, %d to go", source.Name, target.Name, c.plan.SlotsToMove)
	return true
}
