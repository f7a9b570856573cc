// Package plan is the lifecycle that both kinds share: it creates, removes, evicts and rolls the members of shards.
// Its packages cluster and replication add what is particular to a ValkeyCluster and to a Valkey, which has one shard.
// None has a client, a clock or a context: the same spec, observation and memory always give the same plan.
package plan

import (
	"fmt"
	"slices"
)

// Set is one pass's working picture of a ValkeyCluster or a Valkey. Its steps build the Plan.
type Set struct {
	Desired
	Observed
	Shards []*Shard
	Plan   Plan
	// all are the members of every shard, in order of position.
	all []*ShardMember
}

// Act plans a step, unless the set is paused.
func (c *Set) Act(member string, step Step) {
	if !c.Paused {
		c.Plan.Actions = append(c.Plan.Actions, Action{Member: member, Step: step})
	}
}

// Lose reports a loss of data.
func (c *Set) Lose(loss Loss) { c.Plan.Losses = append(c.Plan.Losses, loss) }

// Progress reports a change that is under way.
func (c *Set) Progress(reason, format string, args ...any) {
	c.Plan.Findings = append(c.Plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Fault reports something that is wrong.
func (c *Set) Fault(reason, format string, args ...any) {
	c.Plan.Findings = append(c.Plan.Findings, Finding{Reason: reason, Message: fmt.Sprintf(format, args...), Fault: true})
}

// Finish is every kind's last step. served means that answering primaries hold all the data.
func (c *Set) Finish(formed, served bool) Plan {
	c.Plan.Formed, c.Plan.Served = formed, served
	if served && len(c.Plan.Findings) == 0 {
		// The members have everything, so a stray has nothing that is needed.
		for _, name := range c.OwnStrays {
			c.Act(name, DeleteStray{})
		}
	}
	if c.Recovering {
		c.Plan.MayRecover = served && len(c.Plan.Findings)+len(c.Plan.Actions) == 0
		c.Progress(ReasonRecovering, "no client can log in until the data is recovered")
	}
	// Faults first, so that the first finding is the one to show.
	slices.SortStableFunc(c.Plan.Findings, func(a, b Finding) int { return OneIf(b.Fault) - OneIf(a.Fault) })
	return c.Plan
}

// OneIf is 1 for true and 0 for false, for counting and ordering.
func OneIf(flag bool) int {
	if flag {
		return 1
	}
	return 0
}
