package plan

import (
	"slices"
	"time"
)

// gossipPatience is how long the news of a new replica may take to spread.
const gossipPatience = 10 * time.Second

// overruleOldEpochs mends a server that takes a replica for the empty primary that it once was. A replica speaks
// with its primary's epoch, so where its own was later, that server drops all that it says as stale, for good.
// An epoch taken without votes could undo a failover or a migration, so this waits until nothing else goes on.
func (c *cluster) overruleOldEpochs() {
	quiet := len(c.plan.Actions) == 0 && !slices.ContainsFunc(c.shards, (*shard).migrating)
	for _, s := range c.shards {
		if s.find(c.ignored) == nil {
			continue
		}
		c.plan.ReplicaIgnored = true
		whole := !s.busy && !s.inFlux && s.find(func(m *member) bool { return !m.holdsData() || !m.accounted() }) == nil
		if quiet && whole && c.observed.ReplicaIgnored >= gossipPatience {
			c.act(Action{Verb: RaiseEpoch, Member: s.primary.Name})
			return
		}
	}
}

func (c *cluster) ignored(m *member) bool {
	return m.inSync() && slices.ContainsFunc(c.answering, func(viewer *member) bool {
		seen := viewer.Server.View[m.Server.ID]
		return seen.Primary && seen.Slots.Empty() && seen.Epoch > m.shard.primary.Server.Epoch
	})
}
