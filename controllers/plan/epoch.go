package plan

import (
	"slices"
	"time"
)

// gossipPatience is how long the news of a new replica may take to spread. It also outlasts any failover that was asked for.
const gossipPatience = 10 * time.Second

// overruleOldEpochs mends a server that takes a replica for the empty primary that it once was. A replica's messages
// carry its primary's epoch. If it had a later one as an empty primary, that server drops them as stale for good.
// An epoch taken without votes could undo a failover or a migration, so the wait starts over with every other step.
func (c *cluster) overruleOldEpochs() {
	if len(c.plan.Actions) > 0 || slices.ContainsFunc(c.shards, (*shard).migrating) {
		return
	}
	for _, s := range c.shards {
		if s.find(c.ignored) == nil || c.blocker(s, s.primary, oneStepAtATime, noneUnknown, onePrimary) != "" ||
			s.inFlux || s.find(func(m *member) bool { return !m.holdsData() }) != nil {
			continue
		}
		c.plan.ReplicaIgnored = true
		if c.observed.ReplicaIgnored >= gossipPatience {
			c.act(Action{Verb: RaiseEpoch, Member: s.primary.Name})
		}
		return
	}
}

func (c *cluster) ignored(m *member) bool {
	return m.inSync() && slices.ContainsFunc(c.answering, func(viewer *member) bool {
		seen := viewer.Server.View[m.Server.ID]
		return seen.Primary && seen.Slots.Empty() && seen.Epoch > m.shard.primary.Server.Epoch
	})
}
