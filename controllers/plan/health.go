package plan

import (
	"cmp"
	"maps"
	"slices"
)

// checkHealth adds whatever else stands between the cluster and Ready, and counts the shards.
func (c *cluster) checkHealth() {
	// A pod's own problem explains the findings of the other steps, so it goes before them.
	others := c.plan.Findings
	c.plan.Findings = nil
	for _, s := range c.shards {
		for _, m := range s.members {
			if m.Pod.stuck() && !m.Deleting {
				c.fault(m.Pod.Problem.Reason, "%s: %s", m.Name, m.Pod.Problem.Message)
			}
			c.checkCapacity(m)
		}
	}
	c.plan.Findings = append(c.plan.Findings, others...)

	for _, s := range c.shards {
		whole := s.primary != nil && len(s.missing) == 0
		for _, m := range s.members {
			whole = c.checkMember(m) && whole
		}
		c.plan.Shards += rank(s.primary != nil || len(s.absentOwners) > 0)
		c.plan.ReadyShards += rank(whole)
	}
	c.checkOutsideOwners()
	if len(c.plan.Findings) == 0 && !c.Replicated {
		c.checkAgreement()
	}
}

func (c *cluster) checkMember(m *member) bool {
	s := m.shard
	switch {
	case m.stopping():
		c.progress(ReasonWaitingForPods, "waiting for the pod of %s to stop", m.Name)
	case m.Server == nil && (m.Pod.NeverServed || m.Loading):
		c.progress(ReasonWaitingForPods, "waiting for the pod of %s: %s", m.Name, cmp.Or(m.Silence, "it is starting"))
	case m.Server == nil:
		c.fault(ReasonServerUnknown, "%s does not answer: %s", m.Name, m.Silence)
	case m != s.primary && m.Server.OwnsSlots() && s.primary != nil && !m.Server.Slots.Overlaps(s.primary.Server.Slots):
		c.fault(ReasonSlotConflict, "%s and %s both own slots in shard %d; migrate them to one of the two", m.Name, s.primary.Name, s.index)
	case s.primary == nil && c.Replicated:
		c.progress(ReasonJoining, "%s waits for a primary", m.Name)
	case s.slots.Empty():
		c.progress(ReasonJoining, "shard %d has no slots yet", s.index)
	case !m.holdsData():
		c.progress(ReasonSyncing, "waiting for %s to sync with its primary", m.Name)
	case !m.Pod.Ready:
		c.progress(ReasonWaitingForPods, "waiting for the pod of %s to be ready", m.Name)
	default:
		return true
	}
	return m.leaving
}

// checkOutsideOwners reports slots whose owner is neither a member nor alive.
func (c *cluster) checkOutsideOwners() {
	for _, id := range slices.Sorted(maps.Keys(c.absent)) {
		if !c.listed[id] && !slices.ContainsFunc(c.shards, func(s *shard) bool { return slices.Contains(s.absentOwners, id) }) {
			c.fault(ReasonSlotsOutsideCluster, "slots %s belong to node %s, which is not a member; if its volume was retained, raise shards to include it", c.absent[id], id)
		}
	}
}

// checkAgreement wants every server to describe every member as that member describes itself.
func (c *cluster) checkAgreement() {
	for _, viewer := range c.answering {
		if !viewer.Server.ClusterOK {
			c.progress(ReasonConverging, "%s does not report cluster_state:ok yet", viewer.Name)
			return
		}
		for _, m := range c.answering {
			seen := viewer.Server.View[m.Server.ID]
			if !seen.Reachable() || seen.Primary != m.Server.Primary || seen.PrimaryID != m.Server.PrimaryID || !seen.Slots.Equal(m.Server.Slots) {
				c.progress(ReasonConverging, "%s does not agree with %s yet", viewer.Name, m.Name)
				return
			}
		}
	}
}
