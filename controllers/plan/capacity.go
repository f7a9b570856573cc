package plan

import (
	"cmp"
	"fmt"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// holdsLess reports a maxmemory that is below both the primary's own and its data. 0 is no limit.
func (s *Shard) holdsLess(maxMemory int64) bool {
	return s.Primary != nil && s.Primary.allowsMore(maxMemory) && s.Primary.Server.Health.DataMemory > maxMemory
}

// CanLead means that the member is in sync, and would neither evict nor refuse what its primary takes.
func (m *ShardMember) CanLead() bool {
	return m.InSync() && !m.Shard.holdsLess(m.Server.MaxMemory) && !m.Server.Health.RefusesWrites
}

// rollObstacle is a fault that holds up a shard's roll until a person acts; zero if there is none.
func (c *Set) rollObstacle(s *Shard) Problem {
	if c.LossUnacknowledged || (len(c.Plan.Losses) > 0 && slices.ContainsFunc(c.all, func(m *ShardMember) bool { return !m.AwaitsRestart })) {
		return Problem{ReasonRollStopped, "data was lost during this roll, so it has stopped; find the cause, then set the annotation valkey.io/acknowledge-loss to go on"}
	}
	return cmp.Or(c.memoryObstacle(s), c.volumeObstacle(s))
}

func (c *Set) memoryObstacle(s *Shard) Problem {
	if !s.holdsLess(c.MaxMemory) {
		return Problem{}
	}
	return Problem{ReasonDataWouldNotFit, fmt.Sprintf("%s holds %d MiB, and its new pods would have room for %d MiB; raise the memory limit again, or remove data",
		s.Title, s.Primary.Server.Health.DataMemory>>20, c.MaxMemory>>20)}
}

// primaryHasRoom keeps a sound replica that could not connect again.
func primaryHasRoom(_ *Set, s *Shard, subject *ShardMember) string {
	if s.Primary != nil && subject != s.Primary && s.Primary.Server.Health.ClientsFull {
		return s.Primary.Name + " to have a free connection"
	}
	return ""
}

// store gets a sole copy's data onto its volume. It returns what a restart waits for, or "".
func (c *Set) store(m *ShardMember) string {
	if m.Server.Name == "" {
		return "" // a server of upstream's operator takes no BGSAVE from us
	}
	switch m.Server.Health.Stored {
	case topology.StoredStale:
		c.Act(m.Name, Save{})
		fallthrough
	case topology.StoredInProgress:
		return "its data to be written to disk"
	case topology.StoredNoRoom:
		c.Fault(ReasonDataNotStored, "%s is the only copy, and its volume has no room for a snapshot; raise persistence.size, or add a replica", m.Name)
		return "room on its volume"
	case topology.StoredFailed:
		c.Fault(ReasonDataNotStored, "%s is the only copy, and its append-only file is not current; raise persistence.size, or add a replica", m.Name)
		return "its append-only file to be written"
	case topology.StoredSafely:
	}
	return ""
}

// LeaveFailingPrimaries hands over where a primary answers writes with MISCONF and a replica's disk is sound.
func (c *Set) LeaveFailingPrimaries() {
	for _, s := range c.Shards {
		if s.Primary == nil || !s.Primary.Server.Health.RefusesWrites || c.Blocker(s, nil, OneStepAtATime, OnePrimary) != "" {
			continue
		}
		// A replica that restarted has forgotten its errors, and its volume may be as full as before.
		if successor := Find(s.Members, func(m *ShardMember) bool {
			return m.CanLead() && !m.Leaving && m.Server.Health.DiskError == "" && m.Server.Health.VolumePercent < fullPercent
		}); successor != nil {
			s.HandOverTo(successor)
		}
	}
}

const fullPercent = 97

// checkCapacity reports a server that has run out of disk, memory or connections.
func (c *Set) checkCapacity(m *ShardMember) {
	if m.Server == nil {
		return
	}
	if failed := m.Server.Health.DiskError; failed != "" {
		c.Fault(ReasonDiskError, "%s failed at %s; see its log, and raise persistence.size if its volume is full", m.Name, failed)
	}
	if m.Server.Health.ForkEnded && Find(m.Shard.Members, func(other *ShardMember) bool { return other.Usable() && !other.HoldsData() }) != nil {
		c.Fault(ReasonNoMemoryToFork, "%s ran out of memory while it made a copy of its data; raise the memory limit, or lower maxmemory", m.Name)
	}
	if m.Server.Health.ClientsFull {
		c.Fault(ReasonTooManyClients, "%s is at maxclients, and turns new clients and replicas away; raise maxclients", m.Name)
	}
}

// StartedBehind reports a primary whose data ends before the shard's did.
func (s *Shard) StartedBehind(primary *ShardMember) bool {
	return primary.Server.Health.Behind || Find(s.Members, func(m *ShardMember) bool { return m.Server != nil && m.Server.Health.LostNewest }) != nil
}
