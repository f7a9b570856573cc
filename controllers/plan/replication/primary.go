package replication

import (
	"cmp"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
)

const (
	// switchOverRest spaces attempts that fail, since each may hold writes for a second.
	switchOverRest = 3 * time.Second
	// requestAttempts is how often a switchover is tried on a person's behalf.
	requestAttempts = 3
)

// deposeRivals stops the writes of every primary but the rightful one.
func (c *valkey) deposeRivals() { //sim:depose
	for _, m := range c.answering {
		if m != c.primary && m.Server.Primary {
			c.Act(m.Name, FollowNobody{})
			c.drain(m.Name)
			c.Progress(plan.ReasonSwitchingOver, "%s steps down", m.Name)
			c.shard.Busy, c.Plan.Urgent = true, true
		}
	}
}

// configurePrimary tells the primary's agent whether it has to fence itself, and whether it may restart unasked.
func (c *valkey) configurePrimary() { //sim:arm-fence
	if c.primary == nil {
		return
	}
	state := c.primary.Server
	want := agent.PrimaryConfig{
		Term:  c.primary.Server.Term(),
		Fence: !c.manualFailover && len(c.memory.InSync) > 0,
		// A member that is not here now may come back, with a copy.
		Alone: c.Replicas == 0 && len(c.members) == 1 && len(c.shard.Missing) == 0 && !c.shard.TemporaryReplica && len(c.Strays) == 0,
	}
	if state.Config.Term == 0 && state.Data.Alone && !c.Paused {
		// It has restarted by itself, perhaps from offset 0. In its old term, any old volume would seem to be ahead of its replicas.
		c.memory.LastTerm++
		want.Term = c.memory.LastTerm
	}
	c.memory.SelfFencing = state.Config.Fence && want.Fence
	if state.Config != want {
		c.Act(c.primary.Name, SetPrimaryConfig{Config: want})
	}
	if state.Config != want || state.Data.Alone != want.Alone {
		c.Progress(plan.ReasonConverging, "waiting for %s to learn who its replicas are", c.primary.Name)
	}
}

// attachToPrimary points every other server at the primary.
func (c *valkey) attachToPrimary() {
	// A primary that would restart unasked could come back empty, and be copied.
	if c.primary == nil || c.primary.Server.Data.Alone || c.primary.Server.Config.Alone {
		return
	}
	for _, m := range c.answering {
		if m != c.primary && !m.Terminating() && !m.Server.Primary && !m.follows(c.primary) {
			// In this order, a former primary that is seen to follow has been rid of its clients.
			c.disconnect(m)
			c.Act(m.Name, Follow{IP: c.primary.Pod.IP})
			c.Plan.Urgent = true
		}
	}
}

// leaveStoppingPrimary is the hand-over that a cluster's agents do themselves. Here only the operator can move the Service.
func (c *valkey) leaveStoppingPrimary() { //sim:stopping-primary
	if c.primary == nil || c.shard.Busy || (!c.primary.Terminating() && !c.primary.Deleting) {
		return
	}
	successor := plan.Find(c.members, func(m *member) bool { return m.InSync() })
	if successor == nil {
		return
	}
	if c.shard.HandOver() != "" {
		// One that is leaving is better than none.
		c.HandOverTo(successor.ShardMember)
	}
	c.Progress(plan.ReasonSwitchingOver, "%s is stopping, and hands over to %s", c.primary.Name, cmp.Or(c.memory.Successor, successor.Name))
}

// HandOverTo implements plan.Topology.
func (c *valkey) HandOverTo(m *plan.ShardMember) string {
	if failed := c.observed.FailedSwitchOvers; failed.Cause != "" && failed.Since < switchOverRest {
		c.shard.Busy, c.Plan.Urgent = true, true
		c.Plan.Findings = slices.Insert(c.Plan.Findings, 0, plan.Finding{
			Reason: plan.ReasonSwitchingOver, Message: "handing over to " + m.Name + " did not succeed, and will be tried again: " + failed.Cause,
		})
		return ""
	}
	c.Act(m.Name, SwitchOver{From: c.primary.Name, Config: c.nextTerm(c.member(m)), Relay: c.primary.Server.Data.Relays})
	return ""
}

// giveUpRequest comes before any step that would act on the request.
func (c *valkey) giveUpRequest() {
	if failed := c.observed.FailedSwitchOvers; c.Request != nil && c.Request.Member != c.formerPrimary && failed.Count >= requestAttempts {
		c.Refuse("handing over did not succeed: %s", failed.Cause)
		c.Request = nil
	}
}

// answerRequest leaves a request open while electPrimary weighs it against the other copies.
func (c *valkey) answerRequest() {
	if m := c.requested(); c.Paused || m == nil || m.Server == nil || m.Leaving || c.primary != nil || !c.formed || c.shard.Busy {
		c.AnswerRequest()
	}
}

func (c *valkey) leaveFailingPrimary() {
	if !c.manualFailover {
		c.LeaveFailingPrimaries()
	}
}
