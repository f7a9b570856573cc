package plan

import (
	"fmt"
	"slices"
)

// Next plans one pass. Repair comes before change, and a shard takes one kind of step at a time.
func Next(desired Desired, observed Observed, memory Memory) Plan {
	c := survey(desired, observed, memory)
	for _, step := range []func(){
		c.createMembers,
		c.introduceServers,
		c.replaceDeadPrimaries,
		c.finishHandOvers,
		c.assignSlots,
		c.attachReplicas,
		c.forgetGhosts,
		c.removeLeavingMembers,
		c.roll,
		c.balance,
		c.checkHealth,
	} {
		step()
	}
	c.plan.Memory = c.remember()
	// Faults first, so that the first finding is the one to show.
	slices.SortStableFunc(c.plan.Findings, func(a, b Finding) int { return rank(b.Fault) - rank(a.Fault) })
	return c.plan
}

func (c *cluster) act(action Action) { c.plan.Actions = append(c.plan.Actions, action) }

func (c *cluster) progress(reason, format string, args ...any) {
	c.plan.Findings = append(c.plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (c *cluster) fault(reason, format string, args ...any) {
	c.plan.Findings = append(c.plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...), Fault: true})
}

func rank(flag bool) int {
	if flag {
		return 1
	}
	return 0
}
