package cluster

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
)

// gossipPatience is how long the news of a new replica may take to spread. It also outlasts any failover that was asked for.
const gossipPatience = 10 * time.Second

// overruleOldEpochs mends a server that takes a replica for the empty primary that it once was. A replica's messages
// carry its primary's epoch. If it had a later one as an empty primary, that server drops them as stale for good.
// An epoch taken without votes could undo a failover or a migration, so the wait starts over with every other step.
func (c *cluster) overruleOldEpochs() { //sim:old-epoch
	if len(c.Plan.Actions) > 0 || slices.ContainsFunc(c.shards, (*shard).Migrating) {
		return
	}
	for _, s := range c.shards {
		if plan.Find(s.members, c.ignored) == nil || c.Blocker(s.Shard, s.primary.ShardMember, plan.OneStepAtATime, plan.NoneUnknown, plan.OnePrimary) != "" ||
			s.inFlux || plan.Find(s.members, func(m *member) bool { return !m.HoldsData() }) != nil {
			continue
		}
		c.replicaIgnored = true
		if c.observed.ReplicaIgnored >= gossipPatience {
			c.Act(s.primary.Name, RaiseEpoch{})
		}
		return
	}
}

func (c *cluster) ignored(m *member) bool {
	return m.InSync() && slices.ContainsFunc(c.answering, func(viewer *member) bool {
		seen := viewer.Server.View[m.Server.ID]
		return seen.Primary && seen.Slots.Empty() && seen.Epoch > m.shard.primary.Server.Epoch
	})
}
