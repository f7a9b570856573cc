package plan

import "fmt"

// answerRequest hands a shard over to the member that a person named. A request that cannot
// be met now is refused, since it must not lie in wait and promote a stale copy days later.
func (c *cluster) answerRequest() {
	if c.Request == nil || c.plan.Answer != nil {
		return
	}
	m := c.requested()
	switch {
	case m == nil:
		c.refuse("%q is not a member", c.Request.Member)
	case m == m.shard.primary:
		c.plan.Answer = &Answer{}
	case m.shard.busy || m.shard.inFlux:
		c.progress(ReasonSwitchingOver, "the request for %s waits for an earlier step", m.Name)
	case m.leaving:
		c.refuse("%s is about to be removed", m.Name)
	case m.shard.primary == nil && c.Replicated && c.formed && m.Server != nil:
		// electPrimary has said what it waits for.
	case m.shard.primary == nil:
		c.refuse("%s has no primary to hand over", c.title(m.shard))
	case !m.inSync():
		c.refuse("%s is not in sync with %s", m.Name, m.shard.primary.Name)
	default:
		why := c.blocker(m.shard, m.shard.primary, onePrimary, noMigration)
		if why == "" {
			why = c.handOverTo(m)
		}
		if why != "" {
			c.progress(ReasonSwitchingOver, "the request for %s waits for %s", m.Name, why)
		} else {
			c.progress(ReasonSwitchingOver, "%s is handing over to %s, as requested", m.shard.primary.Name, m.Name)
		}
	}
}

// requested is the member that a request names; nil if there is none.
func (c *cluster) requested() *member {
	if c.Request == nil {
		return nil
	}
	for _, s := range c.shards {
		if m := s.find(func(m *member) bool { return m.Name == c.Request.Member }); m != nil {
			return m
		}
	}
	return nil
}

func (c *cluster) refuse(format string, args ...any) {
	c.plan.Answer = &Answer{Refusal: fmt.Sprintf(format, args...)}
}
