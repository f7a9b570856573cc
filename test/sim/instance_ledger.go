package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// recovery is how long after a fault its effects may still cost a write.
	recovery = 10 * second
	// writeSize makes topology.NearEnough a few seconds of writes.
	writeSize = 512 << 10
	// tail is how far behind a replica may be and still count as in sync: agent.StaleLink, rounding, and a slow read.
	tail = 7 * second
)

// write is one acknowledged write. With those before it, it is also a data set; nil is the empty one.
type write struct {
	before    *write
	depth, at int
}

func (d *write) count() int {
	if d == nil {
		return 0
	}
	return d.depth
}

func (d *write) String() string { return fmt.Sprintf("%d writes", d.count()) }

// shared is what two data sets have in common.
func (d *write) shared(other *write) *write {
	for d != other && d != nil && other != nil {
		if d.depth > other.depth {
			d = d.before
		} else {
			other = other.before
		}
	}
	if d != other {
		return nil
	}
	return d
}

func (d *write) includes(other *write) bool { return d.shared(other) == other }

// history is the truth about a Valkey's data.
type history struct {
	// leader is the server that last became the primary, at ledAt.
	leader *process
	ledAt  int
	// owed are the acknowledged writes, less those that a fault took. floor is the part that is no tail:
	// it was old when the operator last saw the primary.
	owed, floor *write
	troubleAt   int
	excused     []string
	// mandate means that a change of primary has been begun that mode None allows.
	mandate bool
	// filled means that the operator has seen a primary with data. emptied means that a blank server has
	// become the primary, which may be reported; unreported, that this is due; announced, that it was foretold.
	filled, emptied, unreported, announced bool
}

// trouble notes that something is wrong for which the operator is not to blame.
func (w *instance) trouble() { w.troubleAt = w.now }

func (w *instance) troubledSince(tick int) bool { return w.troubleAt > 0 && w.troubleAt >= tick }

func (w *instance) acknowledge(s *process) {
	s.data = &write{before: s.data, depth: s.data.count() + 1, at: w.now}
	if s.backlog || w.appendOnly {
		s.offset += writeSize
	}
	switch {
	case s == w.leader:
		w.owed = s.data
	case s.pod.orphaned:
		w.excuse(excuseForced, s)
	case s.thawedAt > 0 && w.now <= s.thawedAt+second:
		w.excuse(excuseThawed, s)
	default:
		w.fail(OneWriter, "%v takes a write after %v became the primary", s, w.leader)
	}
}

// What the design cannot prevent. The tests bound how often each happens.
const (
	excuseForced     = "excused: a primary that was deleted by force took a write beside its successor"
	excusePowerCut   = "excused: a primary's append-only file led after a power cut took its last second"
	excuseUnranked   = "excused: an append-only file that a crash left with no offset was passed over"
	excuseAddress    = "excused: a lagging proxy sent a client to another member at the primary's old address"
	excuseDisconnect = "excused: every Disconnect of a former primary was lost"
	excuseNoTerm     = "excused: a copy was misranked because its term was never recorded"
	excuseCatchingUp = "excused: a replica that had joined a term and not caught up beat a copy of the term before"
	excuseThawed     = "excused: a thawed primary took a write before it was fenced"
)

// excuse counts each kind once in a run.
func (w *instance) excuse(kind string, s *process) {
	if !slices.Contains(w.excused, kind) {
		w.excused = append(w.excused, kind)
		w.event(kind, s)
	}
}

// duplicate is one copy of the data.
type duplicate struct {
	name string
	data *write
}

// copies lists what the members hold. all adds what no operator can get at.
func (w *instance) copies(all bool) (found []duplicate) {
	for _, s := range w.processes {
		if m := s.pod.member; all || (s.pod.disk == w.volumes[m.name] || m.pod == s.pod) && !slices.Contains(w.strays, m.name) && !m.deleting {
			found = append(found, duplicate{m.name, s.data})
		}
	}
	for index := range maxIndices {
		name := w.nameAt(topology.Position{Index: index})
		m, d := w.member(name), w.volumes[name]
		if d == nil && m != nil && m.pod != nil && (all || !m.pod.terminating) {
			d = m.pod.disk
		}
		inUse := slices.ContainsFunc(w.processes, func(s *process) bool { return s.pod.disk == d })
		switch {
		case d == nil || inUse || d.abandoned || (m != nil && m.discard):
		case all || (!slices.Contains(w.strays, name) && ((m != nil && !m.deleting) || (m == nil && index <= w.planned.Replicas))):
			found = append(found, duplicate{name, w.stored(d)})
		}
	}
	return found
}

// best is the copy with the most of a data set, cut down to that.
func best(copies []duplicate, of *write) (most duplicate) {
	for _, c := range copies {
		if part := c.data.shared(of); part.count() > most.data.count() {
			most = duplicate{c.name, part}
		}
	}
	return most
}

// forfeitVanished writes off what a fault has just destroyed.
func (w *instance) forfeitVanished() { w.owed = best(w.copies(true), w.owed).data }

// doom notes that the operator is sending a pod away.
func (w *instance) doom(m *member) {
	if m.pod == nil {
		return
	}
	m.pod.doomedAt = w.readAt
	s := m.pod.process
	if s != nil && s.primary && s == w.leader && m.pod.ready && !w.troubledSince(w.readAt-recovery) && (!w.desired.Volumes || len(w.observed.Members) > 1) {
		w.fail(ReplicasFirst, "%v is stopped as the primary", s)
	}
}

func (w *instance) podGone(p *pod) {
	w.orphans = slices.DeleteFunc(w.orphans, func(other *pod) bool { return other == p })
	before := w.owed
	if w.forfeitVanished(); w.owed == before {
		return
	}
	if !p.blameless && !w.troubledSince(p.doomedAt-tail) {
		w.fail(KeepsData, "stopping %s lost %d of %v", p.member.name, before.count()-w.owed.count(), before)
	}
	w.trouble()
}

func (w *instance) nodeGone(m *member) {
	if volume := w.volumes[m.name]; volume != nil && m.removed {
		volume.abandoned, volume.files.givenUp = true, true
	}
}

// checkOverwrite lets a replica copy anything on the primary's own stream, from which it will catch up.
func (w *instance) checkOverwrite(s *process, t *transfer) {
	if t.id != w.leader.id && s.data.shared(w.owed).count() > t.source.data.shared(w.owed).count() {
		w.fail(WipesNoReplica, "%v copies %v", s, t.source)
	}
}

func (w *instance) resumeAlone(s *process) {
	w.event("resumed alone", s)
	if other := w.leader; other != nil && !other.exited && other.primary && other.chosenByPerson {
		return // no Service leads to it, and the person has given its copy up
	}
	copies := slices.DeleteFunc(w.copies(false), func(c duplicate) bool { return w.volumes[c.name] != nil && w.volumes[c.name].files.givenUp })
	if other := best(copies, w.owed); !s.data.includes(other.data) {
		w.fail(WipesNoReplica, "%v leads unasked, though %s has %v", s, other.name, other.data)
	}
	w.lead(s, !s.tracker.Booted.Exists)
}

// judgePromotion judges a promotion by the operator.
func (w *instance) judgePromotion(s *process, planned bool) {
	w.event(map[bool]string{true: "switched over", false: "promoted"}[planned], s)
	w.checkFormer(s)
	if kept := s.data.shared(w.owed); kept != w.owed {
		if planned || !w.troubledSince(w.owed.at-recovery) {
			w.fail(PlannedLosesNothing, "%v leads without %d of %v", s, w.owed.count()-kept.count(), w.owed)
		}
		w.checkChoice(s, kept)
	}
	w.lead(s, !s.tracker.Booted.Exists && !s.tracker.Live && !s.backlog)
}

func (w *instance) checkFormer(successor *process) {
	old := w.leader
	if old == nil || old == successor || old.exited || !old.primary || old.frozen || old.thawedAt >= w.readAt {
		return
	}
	if old.pod.orphaned && w.readAt < successor.pod.unlinkedUntil {
		w.excuse(excuseForced, old) // its replica's broken link looks like the exit that Kubernetes has announced
		return
	}
	if heard := !old.pod.severed && successor.heardAt >= w.readAt-2*second && successor.formerID == old.id; heard && !old.tracker.Stopping && (!old.pod.orphaned || w.memory.SelfFencing) {
		w.fail(NoNeedlessFailover, "%v replaces %v", successor, old)
	}
}

// checkChoice is for a new primary that lacks writes which some copy has.
func (w *instance) checkChoice(s *process, kept *write) {
	asked := w.planned.Request != nil && w.planned.Request.Member == s.pod.member.name
	for _, seen := range w.observed.Members {
		if other := w.conns[seen.Name]; other != nil && !kept.includes(w.held[other].shared(w.owed)) {
			why := w.cannotBeRanked(s, other, asked)
			if why == "" {
				w.fail(FurthestAhead, "%v leads, though %v answered", s, other)
			}
			w.excuse(why, other)
			return
		}
	}
	if asked {
		w.event("a request gave up a silent copy", s)
		s.chosenByPerson = true
		return
	}
	other := best(w.copies(false), w.owed)
	switch {
	case kept.includes(other.data):
	case s.pod.disk.files.cutShort && s.status.Final && !s.tracker.Live:
		w.excuse(excusePowerCut, s)
	case s.pod.disk.files.catchingUp:
		w.excuse(excuseCatchingUp, s)
	case !s.tracker.Live:
		w.fail(NewestLeads, "%v leads, though %s has %v", s, other.name, other.data)
	case !kept.includes(other.data.shared(w.floor)):
		w.fail(LosesOnlyTail, "%v leads, though %s has %v, and %v were no tail", s, other.name, other.data, w.floor)
	default:
		w.event("tail lost", w.owed.count()-kept.count())
	}
}

// cannotBeRanked is the excuse for choosing a server over another that has more; "" if there is none.
func (w *instance) cannotBeRanked(chosen, other *process, asked bool) string {
	current := other.status.Live && !other.status.Stopping && slices.Contains(w.memory.InSync, other.pod.member.name)
	switch {
	case chosen.pod.disk.files.cutShort && chosen.status.Final && !chosen.tracker.Live && (asked || !current):
		return excusePowerCut
	case chosen.pod.disk.files.catchingUp && !chosen.status.Final:
		return excuseCatchingUp
	case other.unranked && !other.status.Live && (chosen.tracker.Live || !other.status.Final):
		return excuseUnranked
	case (other.backlog || other.resumable) && strconv.Itoa(other.id) != other.pod.disk.record.History.ReplicationID &&
		!slices.ContainsFunc(w.memory.Streams, func(s replication.Stream) bool { return s.ID == strconv.Itoa(other.id) }):
		return excuseNoTerm
	case !w.appendOnly && !chosen.tracker.Live && chosen.data != nil && chosen.status.Term > 0 && chosen.pod.disk.record.History.SnapshotTerm == 0:
		return excuseNoTerm
	}
	return ""
}

func (w *instance) lead(s *process, blank bool) {
	s.pod.disk.files.catchingUp = false
	w.emptied = w.emptied && s.pod.disk.record.History.Emptied
	if blank && w.leader != nil {
		w.unreported = w.unreported || (w.filled && !w.announced)
		w.emptied, w.filled = true, false
	}
	w.leader, w.ledAt, w.owed, w.floor, w.announced = s, w.now, s.data, s.data.shared(w.floor), false
}

// judgePlan checks a plan as its memory is stored.
func (w *instance) judgePlan(next replication.Plan) {
	former := w.memory.Primary
	if s := w.conns[next.Memory.Primary]; next.Served && s == w.leader {
		w.filled, w.mandate = w.held[s] != nil, w.mandate && next.Memory.Successor != ""
		for w.floor = w.held[s]; w.floor != nil && w.floor.at > w.readAt-tail; {
			w.floor = w.floor.before
		}
	}
	var successor *process
	for _, action := range next.Actions {
		if action.Verb() == "Promote" {
			successor = w.conns[action.Member]
			asked := w.planned.Request != nil && w.planned.Request.Member == action.Member
			if w.planned.ManualFailover && former != "" && action.Member != former && !asked && !w.mandate {
				w.fail(OnlyWhenAsked, "%s is to replace %s", action.Member, former)
			}
		}
		w.mandate = w.mandate || action.Verb() == "SwitchOver" || (action.Verb() == "Promote" && action.Member != former)
	}
	if len(next.Losses) > 0 {
		w.judgeLoss(former, successor)
	}
}

// judgeLoss checks a report of a loss. successor is nil unless the plan promotes one.
func (w *instance) judgeLoss(former string, successor *process) {
	w.event("loss reported", successor)
	// Nothing can show what a replica lacks that was out of sync when its primary last answered.
	wasBehind := successor != nil && successor.pod.member.name != former && !slices.Contains(w.memory.InSync, successor.pod.member.name)
	// Nor what a server lacks that started from a file which may be older.
	inDoubt := slices.ContainsFunc(slices.Collect(maps.Values(w.observed.Servers)), func(s *topology.ReplicatedServer) bool {
		return s.Health.LostNewest || (s.Health.Behind && (s.Primary || w.conns[s.Name] == successor))
	})
	if !inDoubt && ((successor != nil && w.held[successor] != nil && !wasBehind) || (successor == nil && !w.emptied)) {
		w.fail(NoFalseLoss, "the new primary has data")
	}
	w.announced, w.unreported = successor != nil, false
}
