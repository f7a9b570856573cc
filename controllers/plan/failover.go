package plan

import (
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/topology"
)

// replaceDeadPrimaries promotes a replica where the primary is known to be dead, and gives up
// the slots of one that left no copy. A primary that is only unreachable is left to the
// servers' own election, since it may still be taking writes.
func (c *cluster) replaceDeadPrimaries() {
	for _, s := range c.shards {
		c.noticeSilentRestart(s)
		c.noticeStaleSuccessor(s)
		for _, id := range s.absentOwners {
			if why := c.mayBeAlive(s, id); why != "" {
				c.fault(ReasonPrimaryUnreachable, "the primary of shard %d does not answer and is not known to be dead: %s", s.index, why)
			} else {
				c.replace(s, id)
			}
		}
	}
}

func (c *cluster) mayBeAlive(s *shard, id string) string {
	if m := s.find(func(m *member) bool { return !m.accounted() }); m != nil {
		return fmt.Sprintf("the pod of %s may still be running; if its machine is off, delete the pod with --force", m.Name)
	}
	if slices.ContainsFunc(s.followers(id), func(m *member) bool { return m.Server.LinkUp }) && !s.remembers(id) {
		return "a replica is connected to it"
	}
	if !s.remembers(id) && len(c.observed.Strays) > 0 {
		return "it may be one of the stray nodes; delete them to go on"
	}
	return ""
}

func (c *cluster) replace(s *shard, id string) {
	followers := s.followers(id)
	heir := c.heirAmong(s, followers)
	claimant := s.find(func(m *member) bool {
		return m.Server != nil && m.Server.OwnsSlots() && m.Server.Slots.Overlaps(c.absent[id])
	})
	switch {
	case claimant != nil:
		// It may be taking writes, and a takeover would discard them.
		c.fault(ReasonSlotConflict, "%s still claims the slots of its dead successor in shard %d; if this lasts, delete the ValkeyNodes whose data is stale", claimant.Name, s.index)
	case slices.ContainsFunc(followers, func(m *member) bool { return m.Server.LinkUp }):
		c.fault(ReasonPrimaryDown, "the primary of shard %d is down; waiting for its replicas to notice", s.index)
	case c.Volumes && s.find(func(m *member) bool { return s.memory.IDs[m.Name] == id && m.aboutToStart() }) != nil:
		// Its volume may be ahead of every replica, which only its agent can tell.
		c.fault(ReasonPrimaryDown, "the primary of shard %d is down and about to start again", s.index)
	case heir != nil && (heir.Server.Electable || (s.heard() && heir == best(followers))):
		c.fault(ReasonPrimaryDown, "the primary of shard %d is down; promoting %s", s.index, heir.Name)
		if c.failedOver || s.busy {
			return
		}
		if !heir.Server.Electable && (heir.Server.Keys == 0 || c.Volumes) {
			// It has not been in sync since it started, and the primary's own files are gone.
			c.plan.Losses = append(c.plan.Losses, Loss{Shard: s.index, Slots: c.absent[id]})
		}
		mode := topology.FailoverTakeover
		if c.majorityKnows(heir) {
			mode = topology.FailoverForce
		}
		c.failOver(heir, mode)
	case len(followers) == 0 && s.heard() && (slices.Contains(s.memory.Retired, id) || !c.listed[id]):
		// Once no view has an owner for the slots, assignSlots reports the loss and serves them again.
		c.fault(ReasonPrimaryDown, "shard %d has no copy left", s.index)
		c.forget(id)
		s.busy = true
	default:
		c.fault(ReasonPrimaryDown, "the primary of shard %d is down; waiting for a pod that may hold its data", s.index)
	}
}

// heirAmong is the best of the followers that will stay; nil if there is none.
func (c *cluster) heirAmong(s *shard, followers []*member) *member {
	heir := best(slices.DeleteFunc(slices.Clone(followers), func(m *member) bool {
		return m.Deleting || m.Pod.Terminating || (m.Restarting && !m.Server.Electable)
	}))
	if heir != nil && !heir.Server.Electable && heir.Server.Keys == 0 && s.find(c.hasKeysOfAbsentOwner) != nil {
		return nil // a replica that missed the last failover is promoted in its place
	}
	return heir
}

func (c *cluster) hasKeysOfAbsentOwner(m *member) bool {
	return m.usable() && m.Server.Keys > 0 && slices.Contains(m.shard.absentOwners, m.Server.PrimaryID)
}

// majorityKnows reports whether enough primaries would vote for the replica.
func (c *cluster) majorityKnows(replica *member) bool {
	voters, _ := replica.Server.View.Voters()
	old := replica.Server.View[replica.Server.PrimaryID]
	votes := 0
	for _, s := range c.shards {
		if s.primary == nil || s.primary.Pod.Terminating {
			continue
		}
		// A replica that missed its primary's last epoch is refused.
		view := s.primary.Server.View
		if seen := view[replica.Server.ID]; seen.Reachable() && seen.PrimaryID == old.ID && view[old.ID].Epoch <= old.Epoch {
			votes++
		}
	}
	return votes > voters/2 && !old.Slots.Empty()
}

func (c *cluster) failOver(replica *member, mode topology.FailoverMode) {
	c.act(Action{Verb: Failover, Member: replica.Name, Mode: mode})
	c.failedOver, replica.shard.busy = true, true
}

// handOver moves a live primary's role to a replica that stays. It returns what blocks that, or "".
func (c *cluster) handOver(s *shard) string {
	for _, preferred := range []func(*member) bool{
		func(m *member) bool { return !m.Outdated && !m.Evicting && !m.Temporary },
		func(m *member) bool { return !m.Outdated && !m.Evicting },
		// Two pods that are both to be evicted would hand the role back and forth.
		func(m *member) bool { return !m.Evicting || !s.primary.Evicting },
	} {
		if heir := s.find(func(m *member) bool { return m.canLead() && !m.leaving && preferred(m) }); heir != nil {
			return c.handOverTo(heir)
		}
	}
	if s.find(func(m *member) bool { return m.inSync() && !m.leaving }) != nil {
		return "a replica that stays, has room for the data and can write to its disk"
	}
	return "a replica to sync"
}

func (c *cluster) handOverTo(heir *member) string {
	s := heir.shard
	switch {
	case c.Replicated:
		c.promote(Action{Verb: SwitchOver, Member: heir.Name, ID: s.primary.Name})
		return ""
	case !c.majorityKnows(heir):
		return "a majority of primaries that can vote for " + heir.Name
	case c.failedOver:
		return "another shard's failover"
	}
	c.failOver(heir, topology.FailoverPlanned)
	s.heir = heir.Name
	return ""
}

// finishHandOvers sees each planned failover through, even if the spec no longer calls for it.
// No server shows one that is in flight, and its heir must not be stopped as a mere replica.
func (c *cluster) finishHandOvers() {
	for _, s := range c.shards {
		run, name, _ := strings.Cut(s.memory.PrimaryRun, heirMark)
		heir := s.find(func(m *member) bool { return m.Name == name })
		if heir == nil || !heir.inSync() || run != runOf(s.primary.Server) || !c.majorityKnows(heir) {
			continue
		}
		if !c.failedOver {
			c.failOver(heir, topology.FailoverPlanned)
		}
		s.heir, s.busy = name, true
		c.progress(ReasonRolling, "%s is handing over to %s", s.primary.Name, name)
	}
}

// noticeSilentRestart reports a new primary process that started without some of the shard's data.
// An earlier agent does not say so. Its server had nothing to load from if it restarted in place with no
// files, and had any replica held data, that agent would have promoted it and the term would have changed.
func (c *cluster) noticeSilentRestart(s *shard) {
	if s.primary == nil || !c.hasServed(s) {
		return
	}
	id, term, process := splitRun(runOf(s.primary.Server))
	lastID, lastTerm, lastProcess := splitRun(s.memory.PrimaryRun)
	emptied := !c.Volumes && !s.primary.Server.AppendOnly && id == lastID && (term == lastTerm || s.wasAlone)
	if lastProcess != "" && process != lastProcess && (emptied || s.startedBehind(s.primary)) {
		c.plan.Losses = append(c.plan.Losses, Loss{Shard: s.index, Slots: s.primary.Server.Slots})
	}
}

// noticeStaleSuccessor reports a replica that took over without writes that its primary was seen to have.
// The servers elect by themselves, and one that was cut off cannot know what it missed.
func (c *cluster) noticeStaleSuccessor(s *shard) {
	if s.primary == nil {
		return
	}
	now, reached := s.primary.Server, &s.memory.UnreplicatedOffset
	id, _, process := splitRun(runOf(now))
	if lastID, _, lastProcess := splitRun(s.memory.PrimaryRun); id != lastID || process != lastProcess {
		if id != lastID && now.PromotedAt > 0 && now.PromotedAt <= *reached {
			c.plan.Losses = append(c.plan.Losses, Loss{Shard: s.index, Slots: now.Slots})
		}
		*reached = 0
	}
	unlinked := func(m *member) bool {
		return m != s.primary && !m.Pod.ServerDown && (m.Server == nil || !m.Server.LinkUp)
	}
	// The offset is stored, so it is raised only when it no longer shows that a replica is behind.
	outrun := func(m *member) bool { return unlinked(m) && m.Server != nil && m.Server.Offset >= *reached }
	switch {
	case s.find(unlinked) == nil:
		*reached = 0
	case *reached == 0 || s.find(outrun) != nil:
		*reached = now.Offset
	}
}

// heirMark follows a remembered run with the name of the member that it is handing over to.
const heirMark = ">"

func runOf(server *topology.Server) string {
	return fmt.Sprintf("%.8s/%d/%.8s", server.ID, server.Epoch, server.RunID)
}

func splitRun(run string) (id, term, process string) {
	run, _, _ = strings.Cut(run, heirMark)
	id, rest, _ := strings.Cut(run, "/")
	term, process, _ = strings.Cut(rest, "/")
	return id, term, process
}
