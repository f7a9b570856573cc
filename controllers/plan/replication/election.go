package replication

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// electPrimary promotes the newest copy of a Valkey with no primary, once the old one can take no more writes.
func (c *valkey) electPrimary() {
	if c.primary != nil || c.shard.Busy {
		return
	}
	if why := c.mayStillWrite(); why != "" {
		c.Fault(plan.ReasonPrimaryUnreachable, "the primary %s does not answer, and may still be taking writes: %s", c.memory.Primary, why)
		return
	}
	if !c.detachFromOldPrimary() {
		return
	}
	successor, why := c.chooseSuccessor()
	switch {
	case why != "" && !c.formed:
		c.Progress(plan.ReasonWaitingForPods, "choosing the first primary waits for %s", why)
	case why != "":
		c.Fault(plan.ReasonPrimaryDown, "the primary %s is down; waiting for %s", c.memory.Primary, why)
	case !c.formed:
		c.Progress(plan.ReasonJoining, "promoting %s", successor.Name)
		// A copy with a term shows that the status was lost.
		if c.termOf(successor) > 0 && c.shard.StartedBehind(successor.ShardMember) {
			c.Lose(plan.Loss{})
		}
		c.Act(successor.Name, Promote{Config: c.nextTerm(successor)})
	case c.Paused:
		c.Fault(plan.ReasonPrimaryDown, "the primary %s is down, and %s would be promoted", c.memory.Primary, successor.Name)
	default:
		c.Fault(plan.ReasonPrimaryDown, "the primary %s is down; promoting %s", c.memory.Primary, successor.Name)
		// A copy whose primary died as the transfer ended has data and no term, so only one with neither is empty.
		if (c.termOf(successor) == 0 && successor.Server.Keys == 0) || c.shard.StartedBehind(successor.ShardMember) || c.leftBehind(successor) { //sim:loss-at-promotion
			c.Lose(plan.Loss{})
		}
		// From here on the old process is a rival, should it turn up again.
		c.memory.PrimaryRunID = ""
		c.Act(successor.Name, Promote{Former: c.memory.Primary, Config: c.nextTerm(successor)})
	}
}

// leftBehind reports a replica that was not in sync when its primary last answered.
func (c *valkey) leftBehind(successor *member) bool { //sim:left-behind
	ledLast := c.final(successor) && c.termOf(successor) >= c.memory.Term
	return successor.Name != c.memory.Primary && c.memory.Successor == "" && !ledLast && !slices.Contains(c.memory.InSync, successor.Name)
}

// nextTerm records the intent to promote a member, under a term that no other promotion has or will have.
func (c *valkey) nextTerm(successor *member) agent.PrimaryConfig {
	c.shard.Busy, c.Plan.Urgent = true, true
	if !c.Paused {
		c.memory.LastTerm, c.memory.Successor = c.memory.LastTerm+1, successor.Name
	}
	return agent.PrimaryConfig{Term: c.memory.LastTerm}
}

// mayStillWrite says why the remembered primary is not known to be dead or fenced; "" if it is.
// The Service moves only after the status names the new primary, so no other primary has clients.
func (c *valkey) mayStillWrite() string { //sim:proof-of-stop
	if slices.Contains(c.Strays, c.memory.Primary) { //sim:stray-primary
		return "it has become a stray; restore its labels, or delete it"
	}
	old := plan.Find(c.members, func(m *member) bool { return m.Name == c.memory.Primary })
	if old == nil || old.Accounted() || (old.loading() && !old.Pod.Lingering) {
		return ""
	}
	// A busy server still answers the operator, so it does not fence itself, and it takes no command that would.
	if old.OperatorLost <= agent.StaleLink && old.Silence.Kind == topology.SilenceBusy {
		return "a script keeps it busy; end that with SCRIPT KILL or FUNCTION KILL, or delete the pod"
	}
	if plan.Find(c.members, func(m *member) bool { return m.Server != nil && m.Server.Health.PrimaryBusy }) != nil {
		c.Plan.Urgent = true
		return "it is in a slow command, and will acknowledge it"
	}
	if !c.memory.SelfFencing { //sim:self-fencing
		return "it is not set to stop by itself, since no replica was in sync or failover.mode is None; " + c.shard.HowToProveDead()
	}
	for _, m := range c.members {
		switch {
		case m == old || m.PrimaryLost >= agent.PromoteAfter: //sim:ask-replicas
		case !m.Accounted() && !m.loading():
			return fmt.Sprintf("%s does not answer either, and may be in touch with it; %s", m.Name, c.shard.HowToProveDead())
		case m.PrimaryLost <= agent.StaleLink && m.Server != nil && m.Server.LinkUp:
			return m.Name + " is in touch with it"
		default:
			c.Plan.Urgent = true
			return "waiting until it has stopped by itself"
		}
	}
	// The operator's own probes keep it from fencing itself. If a new pod answers for the member, they no longer reach the old one.
	if old.OperatorLost < agent.PromoteAfter && old.Server == nil { //sim:operator-silence
		c.Plan.Urgent = true
		return "waiting until it has stopped by itself"
	}
	return ""
}

// detachFromOldPrimary deals with replicas that still hear from a server that Kubernetes says is gone, as after
// a forced deletion. It is most likely stopping, with writes still to pass on. If it goes on for long, the replicas
// are detached, which lets its agent fence it and makes their offsets final. It reports whether the election may go on.
func (c *valkey) detachFromOldPrimary() bool { //sim:forced-deletion
	for _, m := range c.answering {
		if m.Server.LinkUp && m.Server.PrimarySilence <= agent.StaleLink && !slices.ContainsFunc(c.answering, m.follows) {
			if c.observed.Vacant >= agent.PromoteAfter && c.formed {
				c.Act(m.Name, FollowNobody{})
			}
			c.Fault(plan.ReasonPrimaryDown, "the primary is gone, and %s still hears from it", m.Name)
			c.shard.Busy, c.Plan.Urgent = true, true
		} else if c.memory.SelfFencing && m.detached() && m.PrimaryLost < agent.PromoteAfter {
			c.Fault(plan.ReasonPrimaryDown, "the primary %s is gone, and may still run; waiting until it has stopped by itself", c.memory.Primary)
			c.shard.Busy, c.Plan.Urgent = true, true
		}
	}
	return !c.shard.Busy
}

// detached means that the member is a replica that was taken off a live link.
func (m *member) detached() bool { //sim:detached
	return !m.Server.Primary && m.Server.PrimaryIP == "" && m.Server.PrimarySilence != topology.Never
}

// chooseSuccessor returns the member to promote, or what to wait for.
func (c *valkey) chooseSuccessor() (successor *member, why string) {
	if len(c.answering) == 0 {
		return nil, "a server to start"
	}
	successor = c.newestCopy()
	asked := c.mayLeadAsAsked(successor)
	if asked {
		successor = c.requested()
	}
	// A running replica is at least as far as the one that is known to have been in sync.
	nearlyComplete := successor.Server.Electable && slices.ContainsFunc(c.answering, c.current)
	complete := successor.Name == c.memory.Primary && c.final(successor) && c.termOf(successor) >= c.memory.Term
	// A change of primary that has been begun is seen through in any mode.
	changing := c.memory.Successor != "" && c.memory.Successor != c.memory.Primary
	request := fmt.Sprintf("; to go on with %s, name it in the annotation valkey.io/failover", successor.Name)
	if c.termOf(successor) == 0 && !c.shard.NoCopyCanTurnUp() {
		request = ""
	}
	switch {
	case successor.Terminating():
		return nil, successor.Name + ", which has the newest data, to stop"
	case asked:
	case c.manualFailover && c.formed && successor.Name != c.memory.Primary && !changing: //sim:mode-none
		return nil, "it to return with the newest data, since failover.mode is None" + request
	case !complete && !nearlyComplete && !c.shard.NoCopyCanTurnUp() && c.formed: //sim:every-volume
		return nil, "every pod that may hold newer data to answer" + request
	case !c.formed && !c.shard.NoCopyCanTurnUp():
		return nil, "every pod to answer"
	}
	return successor, ""
}

// mayLeadAsAsked reports whether a request names a copy that is as good as the newest, and refuses one that is not.
func (c *valkey) mayLeadAsAsked(newest *member) bool {
	switch asked := c.requested(); {
	case asked == nil || asked.Server == nil || !c.formed:
	case c.termOf(asked) == 0 && !c.shard.NoCopyCanTurnUp():
		// A primary that has had no replica starts again unasked, and would take writes beside this one.
		c.Refuse("%s has no data, and a pod that may have some does not answer", asked.Name)
	case c.compareData(asked, newest) >= 0 || (c.termOf(asked) == c.termOf(newest) && c.current(asked) && offsetOf(asked) >= offsetOf(newest)):
		return true
	default:
		c.Refuse("%s has newer data than %s; name that one", newest.Name, asked.Name)
	}
	return false
}
