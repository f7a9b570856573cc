package cluster

import (
	"time"

	"valkey.io/valkey-operator/controllers/plan"
)

// SpreadAfter is how long a cluster must have been settled before a primary moves back. Each move starts the wait anew.
const SpreadAfter = time.Minute

// spreadPrimaries hands one shard back to its first pod, which is the one that the spec spreads.
func (c *cluster) spreadPrimaries() {
	if !c.desired.SpreadPrimaries || c.Paused || c.observed.Settled < SpreadAfter || len(c.Plan.Actions)+len(c.Plan.Findings) > 0 {
		return
	}
	for _, s := range c.shards {
		if s.primary == nil || s.ledOnRequest() { //sim:requested-primary
			continue
		}
		if first := s.Members[0]; first.Index == 0 && first != s.Primary && first.CanLead() && s.HandOverTo(first) == "" {
			c.Progress(plan.ReasonSwitchingOver, "%s is handing over to %s, to spread the primaries", s.primary.Name, first.Name)
			return
		}
	}
}

// ledOnRequest lasts for as long as the same member leads, since a later request may be for another shard.
func (s *shard) ledOnRequest() bool {
	return s.primary.Name == s.cluster.desired.LastRequested || (s.memory.Requested && s.primary.Name == s.memory.Primary)
}
