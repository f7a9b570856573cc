package plan

import (
	"cmp"

	"valkey.io/valkey-operator/controllers/topology"
)

// CheckHealth adds whatever else stands between the set and Ready.
func (c *Set) CheckHealth() {
	// A pod's own problem explains the findings of the other steps, so it goes before them.
	others := c.Plan.Findings
	c.Plan.Findings = nil
	for _, m := range c.all {
		if m.Pod.Stuck() && !m.Deleting {
			c.Fault(m.Pod.Problem.Reason, "%s: %s", m.Name, m.Pod.Problem.Message)
		}
		c.checkCapacity(m)
	}
	c.Plan.Findings = append(c.Plan.Findings, others...)

	for _, s := range c.Shards {
		s.Whole = s.Primary != nil && len(s.Missing) == 0
		for _, m := range s.Members {
			s.Whole = c.checkMember(m) && s.Whole
		}
	}
}

func (c *Set) checkMember(m *ShardMember) bool {
	s := m.Shard
	switch {
	case m.Pod.Abandoned && m.Server == nil:
		c.Fault(ReasonServerUnknown, "the machine of %s no longer reports; %s", m.Name, s.HowToProveDead())
	case m.Stopping():
		c.Progress(ReasonWaitingForPods, "waiting for the pod of %s to stop", m.Name)
	case m.Server == nil && (m.Pod.NeverServed || m.Silence.Kind == topology.SilenceLoading):
		c.Progress(ReasonWaitingForPods, "waiting for the pod of %s: %s", m.Name, cmp.Or(m.Silence.Detail, "it is starting"))
	case m.Server == nil:
		c.Fault(ReasonServerUnknown, "%s does not answer: %s", m.Name, m.Silence.Detail)
	case s.RoleFinding(m).Reason != "":
		c.Plan.Findings = append(c.Plan.Findings, s.RoleFinding(m))
	case !m.HoldsData():
		c.Progress(ReasonSyncing, "waiting for %s to sync with its primary", m.Name)
	case !m.Pod.Ready:
		c.Progress(ReasonWaitingForPods, "waiting for the pod of %s to be ready", m.Name)
	default:
		return true
	}
	return m.Leaving
}
