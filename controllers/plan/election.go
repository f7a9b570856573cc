package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

const howToForce = "if its machine is off, delete the pod with --force"

// electPrimary gives a Valkey with no primary the newest copy for one, once the old one can take no more writes.
func (c *cluster) electPrimary() {
	s := c.shards[0]
	if s.primary != nil || s.busy {
		return
	}
	if why := c.mayStillWrite(s); why != "" {
		c.fault(ReasonPrimaryUnreachable, "the primary %s does not answer, and may still be taking writes: %s", s.memory.Primary, why)
		return
	}
	if !c.cutOffFromOldPrimary(s) {
		return
	}
	heir, why := c.chooseHeir(s)
	switch {
	case why != "" && !c.formed:
		c.progress(ReasonWaitingForPods, "choosing the first primary waits for %s", why)
	case why != "":
		c.fault(ReasonPrimaryDown, "the primary %s is down; waiting for %s", s.memory.Primary, why)
	case !c.formed:
		c.progress(ReasonJoining, "promoting %s", heir.Name)
		c.promote(Action{Verb: Promote, Member: heir.Name})
	default:
		c.fault(ReasonPrimaryDown, "the primary %s is down; promoting %s", s.memory.Primary, heir.Name)
		// An agent cannot learn the term of a copy whose primary died as the transfer ended.
		if (c.termOf(heir) == 0 && heir.Server.Keys == 0) || s.startedBehind(heir) || c.leftBehind(s, heir) {
			c.plan.Losses = append(c.plan.Losses, Loss{})
		}
		// From here on the old process is a rival, should it turn up again.
		s.memory.PrimaryRun = ""
		c.promote(Action{Verb: Promote, Member: heir.Name, ID: s.memory.Primary})
	}
}

// leftBehind reports a replica that was not in sync when its primary last answered.
func (c *cluster) leftBehind(s *shard, heir *member) bool {
	return heir.Name != s.memory.Primary && c.reign.Successor == "" && !c.final(heir) && !slices.Contains(c.reign.InSync, heir.Name)
}

// promote records the intent, with a term that no other promotion has or will have.
func (c *cluster) promote(action Action) {
	c.reign.LastTerm++
	c.reign.Successor, c.shards[0].busy, c.plan.Urgent = action.Member, true, true
	action.Config = agent.PrimaryConfig{Term: c.reign.LastTerm}
	c.act(action)
}

// mayStillWrite says why the remembered primary is not known to be dead or fenced; "" if it is.
// Any other server that is a primary has no clients, since the Service never pointed at it.
func (c *cluster) mayStillWrite(s *shard) string {
	if slices.Contains(c.observed.Strays, s.memory.Primary) {
		return "it has become a stray; restore its labels, or delete it"
	}
	old := s.find(func(m *member) bool { return m.Name == s.memory.Primary })
	if old == nil || old.accounted() || (old.Loading && !old.Pod.Lingering) {
		return ""
	}
	// It hears the operator and takes no command, so it can neither be fenced nor fence itself.
	if old.OperatorLost <= agent.StaleLink && strings.Contains(old.Silence, "BUSY") {
		return "a script keeps it busy; end that with SCRIPT KILL or FUNCTION KILL, or delete the pod"
	}
	if s.find(func(m *member) bool { return m.Server != nil && m.Server.Health.PrimaryBusy }) != nil {
		c.plan.Urgent = true
		return "it is in a slow command, and will acknowledge it"
	}
	if !c.reign.SelfFencing {
		return "it is not set to stop by itself, since no replica was in sync or failover.mode is None; " + howToForce
	}
	for _, m := range s.members {
		switch {
		case m == old || m.PrimaryLost >= agent.PromoteAfter:
		case !m.accounted() && !m.Loading:
			return fmt.Sprintf("%s does not answer either, and may be in touch with it; %s", m.Name, howToForce)
		case m.PrimaryLost <= agent.StaleLink && m.Server != nil && m.Server.LinkUp:
			return m.Name + " is in touch with it"
		default:
			c.plan.Urgent = true
			return "waiting until it has stopped by itself"
		}
	}
	// Of two pods, the one that answers is not the one that matters.
	if old.OperatorLost < agent.PromoteAfter && old.Server == nil {
		c.plan.Urgent = true
		return "waiting until it has stopped by itself"
	}
	return ""
}

// cutOffFromOldPrimary deals with replicas that still hear from a server that Kubernetes says is gone, as after
// a forced deletion. It is most likely stopping, with writes still to pass on. If it goes on for long, the replicas
// are detached, which lets its agent fence it and makes their offsets final.
func (c *cluster) cutOffFromOldPrimary(s *shard) bool {
	for _, m := range c.answering {
		if m.Server.LinkUp && m.Server.Replication.PrimarySilence <= agent.StaleLink && c.byID[m.Server.PrimaryID] == nil {
			if c.observed.Vacant >= agent.PromoteAfter && c.formed {
				c.act(Action{Verb: Hold, Member: m.Name})
			}
			c.fault(ReasonPrimaryDown, "the primary is gone, and %s still hears from it", m.Name)
			s.busy, c.plan.Urgent = true, true
		} else if c.reign.SelfFencing && m.detached() && m.PrimaryLost < agent.PromoteAfter {
			c.fault(ReasonPrimaryDown, "the primary %s is gone, and may still run; waiting until it has stopped by itself", s.memory.Primary)
			s.busy, c.plan.Urgent = true, true
		}
	}
	return !s.busy
}

// detached means that the member is a replica that was taken off a live link.
func (m *member) detached() bool {
	r := m.Server.Replication
	return !m.Server.Primary && r.PrimaryIP == "" && r.PrimarySilence != topology.Never
}

// chooseHeir returns the member to promote, or what to wait for.
func (c *cluster) chooseHeir(s *shard) (heir *member, why string) {
	if len(c.answering) == 0 {
		return nil, "a server to start"
	}
	heir = c.newestCopy()
	asked := c.mayLeadAsAsked(s, heir)
	if asked {
		heir = c.requested()
	}
	// A running replica is at least as far as the one that is known to have been in sync.
	nearlyComplete := heir.Server.Electable && slices.ContainsFunc(c.answering, c.current)
	complete := heir.Name == s.memory.Primary && c.final(heir) && c.termOf(heir) >= c.reign.Term
	// A change of primary that has been begun is seen through in any mode.
	changing := c.reign.Successor != "" && c.reign.Successor != s.memory.Primary
	request := fmt.Sprintf("; to go on with %s, name it in the annotation valkey.io/failover", heir.Name)
	if c.termOf(heir) == 0 && !s.heard() {
		request = ""
	}
	switch {
	case heir.going():
		return nil, heir.Name + ", which has the newest data, to stop"
	case asked:
	case c.ManualFailover && c.formed && heir.Name != s.memory.Primary && !changing:
		return nil, "it to return with the newest data, since failover.mode is None" + request
	case !complete && !nearlyComplete && !s.heard() && c.formed:
		return nil, "every pod that may hold newer data to answer" + request
	case !c.formed && !s.heard():
		return nil, "every pod to answer"
	}
	return heir, ""
}

func (c *cluster) newestCopy() *member {
	newest := slices.MaxFunc(c.answering, c.compareCopies)
	trusted := c.ManualFailover && !newest.Server.Replication.Data.PowerCut
	if newest.Server.Electable || trusted || !slices.ContainsFunc(c.answering, c.current) {
		return newest
	}
	// A replica that never stopped has what a primary may have lost from its disk, unless that is known to be further.
	running := slices.MaxFunc(slices.DeleteFunc(slices.Clone(c.answering), func(m *member) bool { return !m.Server.Electable }), c.compareCopies)
	if c.termOf(newest) == c.termOf(running) && offsetOf(newest) <= offsetOf(running) {
		return running
	}
	return newest
}

// mayLeadAsAsked reports whether a request names a copy that is as good as the newest, and refuses one that is not.
func (c *cluster) mayLeadAsAsked(s *shard, newest *member) bool {
	switch asked := c.requested(); {
	case asked == nil || asked.Server == nil || !c.formed:
	case c.termOf(asked) == 0 && !s.heard():
		// A primary that has had no replica starts again unasked, and would take writes beside this one.
		c.refuse("%s has no data, and a pod that may have some does not answer", asked.Name)
	case c.compareData(asked, newest) >= 0 || (c.termOf(asked) == c.termOf(newest) && c.current(asked) && offsetOf(asked) >= offsetOf(newest)):
		return true
	default:
		c.refuse("%s has newer data than %s; name that one", newest.Name, asked.Name)
	}
	return false
}

// current means that the member was in sync when the primary last answered, and has run ever since.
func (c *cluster) current(m *member) bool {
	return m.Server.Electable && slices.Contains(c.reign.InSync, m.Name) && c.termOf(m) >= c.reign.Term
}

// termOf does not wait for a replica's agent to record the term that its server has just joined.
func (c *cluster) termOf(m *member) int64 {
	if m.Server.Replication.ID == c.reign.ReplicationID {
		return max(m.Server.Term(), c.reign.Term)
	}
	return m.Server.Term()
}

// final means that the member led the term that its data is from. A former primary's word lags when it joins the next.
func (c *cluster) final(m *member) bool {
	word := m.Server.Replication.Data
	return word.Final && word.Term == c.termOf(m)
}

func offsetOf(m *member) int64 { return max(m.Server.Offset, m.Server.Replication.Data.Offset) }

// compareData is positive if a has newer data than b. Offsets mean nothing across terms.
func (c *cluster) compareData(a, b *member) int {
	order := cmp.Or(
		cmp.Compare(c.termOf(a), c.termOf(b)),
		rank(c.final(a))-rank(c.final(b)),
		cmp.Compare(offsetOf(a), offsetOf(b)),
	)
	if order == 0 && offsetOf(a) == 0 {
		// An append-only file that a crash left has no offset, which leaves only its size to go by.
		return cmp.Compare(a.Server.Keys, b.Server.Keys)
	}
	return order
}

// compareCopies is positive if a makes the better primary.
func (c *cluster) compareCopies(a, b *member) int {
	prefer := func(is func(*member) bool) int { return rank(is(a)) - rank(is(b)) }
	return cmp.Or(
		c.compareData(a, b),
		prefer(func(m *member) bool { return !m.stopping() }),
		prefer(func(m *member) bool { return m.Name == m.shard.memory.Primary }),
		prefer(func(m *member) bool { return !m.leaving }),
		prefer(c.current),
		b.Index-a.Index,
	)
}
