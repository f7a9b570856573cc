package plan

import "fmt"

// AnswerRequest hands a shard over to the member that a person named. A request that cannot
// be met now is refused, since it must not lie in wait and promote a stale copy days later.
func (c *Set) AnswerRequest() { //sim:answer
	if c.Request == nil || c.Plan.Answer != nil {
		return
	}
	m := c.Requested()
	switch {
	case c.Paused:
		c.Refuse("spec.paused is true")
	case m == nil:
		c.Refuse("%q is not a member", c.Request.Member)
	case m == m.Shard.Primary: //sim:request-met
		c.Plan.Answer = &Answer{}
	case m.Shard.Busy:
		c.Progress(ReasonSwitchingOver, "the request for %s waits for an earlier step", m.Name)
	case m.Leaving:
		c.Refuse("%s is about to be removed", m.Name)
	case m.Shard.Primary == nil:
		c.Refuse("%s has no primary to hand over", m.Shard.Title)
	case !m.InSync():
		c.Refuse("%s is not in sync with %s", m.Name, m.Shard.Primary.Name)
	default:
		why := c.Blocker(m.Shard, m.Shard.Primary, OnePrimary, NoMigration)
		if why == "" {
			why = m.Shard.HandOverTo(m)
		}
		if why != "" {
			c.Progress(ReasonSwitchingOver, "the request for %s waits for %s", m.Name, why)
		} else {
			c.Progress(ReasonSwitchingOver, "%s is handing over to %s, as requested", m.Shard.Primary.Name, m.Name)
		}
	}
}

// Requested is the member that a request names; nil if there is none.
func (c *Set) Requested() *ShardMember {
	if c.Request == nil {
		return nil
	}
	return Find(c.all, func(m *ShardMember) bool { return m.Name == c.Request.Member })
}

// Refuse answers the request with the reason why it cannot be met.
func (c *Set) Refuse(format string, args ...any) {
	c.Plan.Answer = &Answer{Refusal: fmt.Sprintf(format, args...)}
}
