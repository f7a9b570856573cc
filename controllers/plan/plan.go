package plan

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// Next plans one pass. Repair comes before change, and a shard takes one kind of step at a time.
func Next(desired Desired, observed Observed, memory Memory) Plan {
	var c *cluster
	if desired.Replicated {
		c = nextForInstance(desired, observed, memory)
	} else {
		c = nextForCluster(desired, observed, memory)
	}
	c.plan.Served = c.served.Count() == topology.SlotCount
	// Faults first, so that the first finding is the one to show.
	slices.SortStableFunc(c.plan.Findings, func(a, b Finding) int { return rank(b.Fault) - rank(a.Fault) })
	return c.plan
}

func nextForInstance(desired Desired, observed Observed, memory Memory) *cluster {
	c := surveyInstance(desired, observed, memory)
	for _, step := range []func(){
		c.createMembers,
		c.deposeRivals,
		c.electPrimary,
		c.configurePrimary,
		c.attachToPrimary,
		c.leaveStoppingPrimary,
		c.leaveFailingPrimaries,
		c.answerRequest,
		c.removeLeavingMembers,
		c.answerEvictions,
		c.roll,
		c.directClients,
		c.checkHealth,
	} {
		step()
	}
	c.plan.Memory = c.rememberInstance()
	return c
}

func nextForCluster(desired Desired, observed Observed, memory Memory) *cluster {
	c := survey(desired, observed, memory)
	for _, step := range []func(){
		c.createMembers,
		c.introduceServers,
		c.replaceDeadPrimaries,
		c.finishHandOvers,
		c.assignSlots,
		c.attachReplicas,
		c.forgetGhosts,
		c.leaveFailingPrimaries,
		c.answerRequest,
		c.removeLeavingMembers,
		c.answerEvictions,
		c.roll,
		c.cancelStalledJobs,
		c.defendMovedSlots,
		c.balance,
		c.overruleOldEpochs,
		c.checkHealth,
	} {
		step()
	}
	c.plan.Memory = c.remember()
	return c
}

func (c *cluster) act(action Action) { c.plan.Actions = append(c.plan.Actions, action) }

func (c *cluster) progress(reason, format string, args ...any) {
	c.plan.Findings = append(c.plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (c *cluster) fault(reason, format string, args ...any) {
	c.plan.Findings = append(c.plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...), Fault: true})
}

func (c *cluster) naming() topology.Naming {
	return topology.Naming{Owner: c.Name, Mode: map[bool]agent.Mode{true: agent.ModeReplication, false: agent.ModeCluster}[c.Replicated]}
}

// title names a shard in a message.
func (c *cluster) title(s *shard) string {
	if c.Replicated {
		return c.Name
	}
	return fmt.Sprintf("shard %d", s.index)
}

func rank(flag bool) int {
	if flag {
		return 1
	}
	return 0
}
