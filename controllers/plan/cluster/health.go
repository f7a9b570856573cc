package cluster

import (
	"maps"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
)

// checkOutsideOwners reports slots whose owner is neither a member nor alive.
func (c *cluster) checkOutsideOwners() {
	for _, id := range slices.Sorted(maps.Keys(c.absent)) {
		if !c.listed[id] && !slices.ContainsFunc(c.shards, func(s *shard) bool { return slices.Contains(s.absentOwners, id) }) {
			c.Fault(ReasonSlotsOutsideCluster, "slots %s belong to node %s, which is not a member; if its volume was retained, raise shards to include it", c.absent[id], id)
		}
	}
}

// checkAgreement wants every server to describe every member as that member describes itself.
func (c *cluster) checkAgreement() {
	if len(c.Plan.Findings) > 0 {
		return
	}
	for _, viewer := range c.answering {
		if !viewer.Server.ClusterOK {
			c.Progress(plan.ReasonConverging, "%s does not report cluster_state:ok yet", viewer.Name)
			return
		}
		for _, m := range c.answering {
			seen := viewer.Server.View[m.Server.ID]
			if !seen.Reachable() || seen.Primary != m.Server.Primary || seen.PrimaryID != m.Server.PrimaryID || !seen.Slots.Equal(m.Server.Slots) || !m.Server.AnnouncedAs(seen) {
				c.Progress(plan.ReasonConverging, "%s does not agree with %s yet", viewer.Name, m.Name)
				return
			}
		}
	}
}
