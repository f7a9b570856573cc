package sim

import (
	"slices"
	"strconv"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// This file follows cmd/valkey-agent: supervise.go, lineage.go, fence.go and handover.go.

const (
	switchOverWait = 5 * second
	gracePeriod    = 30 * second
	// forcedGrace is what the kubelet still allows a pod that was deleted by force.
	forcedGrace = 2 * second
)

// instancePod is the part of a pod that only a Valkey's has.
type instancePod struct {
	process *process
	// ready is what the kubelet last reported.
	ready bool
	// severed cuts the pod off from the other servers. off means that its machine has stopped.
	severed, off bool
	// slow means that its server hears its primary, and gets no further.
	slow bool
	// orphaned means that Kubernetes has forgotten the pod.
	orphaned bool
	killAt   int
	// doomedAt is when the pass began that restarted or removed it.
	doomedAt int
	// heardAt is when the operator last had an answer from it, and silentAt since when it has waited for one.
	heardAt  time.Time
	silentAt int
}

// files are the content of a data folder.
type files struct {
	// stamp changes with each snapshot; zero if there is none.
	snapshot image
	stamp    int
	// log is the append-only file. Only flushed outlives a power cut.
	logged       bool
	log, flushed *write
	// clean means that the server saved on its way out, and cutShort that a power cut took the end of the log.
	clean, cutShort bool
	// unranked means that the log goes beyond the recorded offset.
	unranked bool
	// givenUp means that the operator removed the member, and that it has not synced since.
	givenUp bool
	// powerCut means that the machine went down under the server; catchingUp, that it has joined a term and lacks its start.
	powerCut, catchingUp bool
	lineage              lineage
}

type lineage struct {
	term, snapshotTerm, offset int64
	id, stamp                  int
	led, alone, emptied        bool
}

type monitor struct {
	bootedWithFile, bootedComplete, unranked bool
	live, joined, stopping, armed            bool
	contact                                  topology.Contact
	checkedFence, polledAt                   int
	// stalled means that it does not get to poll.
	stalled bool
	// stopsAt ends the wait for a switchover, and exitsAt the last save.
	stopsAt, exitsAt int
}

func (w *instance) stored(d *disk) *write {
	if w.appendOnly {
		return d.files.log
	}
	return d.files.snapshot.data
}

func (w *instance) runPod(p *pod) {
	volumeInUse := slices.ContainsFunc(w.orphans, func(old *pod) bool { return old.disk == p.disk })
	switch s := p.process; {
	case !p.revision.starts() || w.now < p.startsAt || volumeInUse:
	case s == nil:
		p.agent, p.started = true, true
		w.boot(p)
	default:
		p.ready = s.joined && p.revision.flaw == "" && w.now < s.polledAt+5*second
		p.served = p.served || p.ready
	}
}

func (w *instance) boot(p *pod) {
	f := &p.disk.files
	if p.member.discard {
		p.member.discard, *f = false, files{}
	}
	s := &process{pod: p, runID: strconv.Itoa(w.unique()), data: w.stored(p.disk), loadedAt: w.now + w.rand.IntN(4), operatorAt: never}
	s.id, s.downAt, s.polledAt, s.unranked = w.unique(), never, w.now, f.unranked
	s.bootedWithFile, s.bootedComplete = f.stamp != 0, f.stamp != 0 && f.clean
	if w.appendOnly {
		s.bootedWithFile, s.bootedComplete, f.logged = f.logged, f.logged, true
	} else if f.snapshot.id != 0 {
		s.id, s.offset, s.resumable = f.snapshot.id, f.snapshot.offset, true
	}
	if !s.bootedWithFile && !f.lineage.alone {
		f.lineage = lineage{}
	}
	f.lineage.led, f.clean = f.lineage.led && s.bootedComplete, false
	f.lineage.emptied = f.lineage.emptied || (f.lineage.alone && !s.bootedWithFile)
	p.process, w.processes = s, append(w.processes, s)
	w.log("%v starts at %v with %+v", s, p.ip, f.lineage)
	if f.lineage.alone {
		s.backlog, s.backlogStart = s.resumable, s.offset
		w.replicaOfNoOne(s)
		w.resumeAlone(s)
	}
}

func (w *instance) poll(s *process) {
	if w.appendOnly && w.now%second == 0 && !s.frozen {
		s.pod.disk.files.flushed = s.data
	}
	if !w.responds(s) || s.stalled || s.exitsAt != 0 || (w.now == s.polledAt+1 && !s.stopping && w.chance(0.15)) {
		return
	}
	if s.polledAt = w.now; w.fenceIfCutOff(s) {
		return
	}
	w.trackLineage(s)
	s.joined = s.joined || s.primary || s.upstream != nil
}

func (w *instance) fenceIfCutOff(s *process) (fenced bool) {
	if !s.primary || !s.config.Fence {
		s.contact, s.armed = topology.Contact{}, false
		return false
	}
	now := w.clock()
	if !s.armed {
		s.contact.Touch(now)
		s.armed, s.checkedFence = true, w.now
	}
	unchecked := time.Duration(w.now-s.checkedFence) * tickLength
	silence := w.replicaSilence(s)
	if silence > time.Second && unchecked <= agent.FenceAfter && s.operatorAt != never {
		silence = min(silence, w.since(s.operatorAt))
	}
	if silence != topology.Never {
		s.contact.Heard(now, silence)
	}
	if s.contact.Lost(now) < agent.FenceAfter && unchecked <= agent.FenceAfter+2*time.Second {
		s.checkedFence = w.now
		return false
	}
	w.event("fenced itself", s)
	w.trouble()
	w.replicaOf(s, 0)
	w.disconnect(s)
	s.joined = false
	return true
}

func (w *instance) trackLineage(s *process) {
	f := &s.pod.disk.files
	next, known := f.lineage, true
	switch {
	case s.primary && s.config.Term >= max(1, next.term):
		next.term, next.id, next.led, next.alone, s.live = s.config.Term, s.id, true, s.config.Alone, true
		next.emptied = false
	case s.primary:
		next.id, next.led, s.live = s.id, next.led || next.alone, true
	case s.upstream != nil && (!s.live || next.led || s.id != next.id):
		up := w.processAt(s.target)
		if known = up != nil && w.responds(up) && up.named && inTouch(s, up) && up.id == s.id; known {
			next.term, next.id, next.led, s.live = w.observe(up).Term(), s.id, false, true
		}
	case !s.named && !s.bootedComplete && s.id != next.id && next.stamp == f.stamp && next.snapshotTerm > 0:
		next.term, next.id = next.snapshotTerm, s.id
	}
	next.alone = next.alone && s.primary
	if next.term != f.lineage.term {
		next.offset = 0
	}
	if next.stamp != f.stamp && known {
		next.stamp, next.snapshotTerm = f.stamp, next.term
	}
	f.lineage = next
	w.publishDataStatus(s, next)
}

func (w *instance) publishDataStatus(s *process, next lineage) {
	s.named = true
	s.pod.disk.files.givenUp = s.pod.disk.files.givenUp && !s.live
	s.word = agent.DataStatus{Term: next.term, Live: s.live, Final: next.led, Alone: next.alone, Emptied: next.emptied && next.alone, Stopping: s.stopping}
	if !s.live && w.appendOnly {
		s.word.Offset, s.word.PowerCut = next.offset, s.pod.disk.files.powerCut
	}
}

func (w *instance) stopPod(p *pod) {
	if p.ready = false; p.killAt == 0 {
		p.killAt = w.now + gracePeriod
	}
	switch s := p.process; {
	case s == nil:
		w.removePod(p)
	case w.now >= p.killAt:
		w.trouble()
		w.exit(s)
	case s.frozen:
	case !s.stopping:
		s.stopping, s.stopsAt = true, w.now+switchOverWait
		w.poll(s)
	case s.exitsAt == 0:
		if s.primary && w.replicaSilence(s) <= agent.StaleLink && w.now < s.stopsAt {
			return
		}
		s.exitsAt = w.now + 1 + w.rand.IntN(2)
		if s.pausedUntil = p.killAt; s.live {
			p.disk.files.lineage.offset = s.offset
		}
	case w.now >= s.exitsAt:
		// The server waits for the replicas that it can reach.
		for _, r := range w.processes {
			if r.upstream == s {
				w.receive(r)
			}
		}
		if w.desired.Volumes && w.now >= s.loadedAt {
			w.saveSnapshot(s)
			p.disk.files.clean = true
		}
		w.exit(s)
	}
}

func (w *instance) exit(s *process) {
	p, f := s.pod, &s.pod.disk.files
	w.log("%v exits", s)
	if f.log = s.data; p.off && s.data.includes(f.flushed) {
		f.log = f.flushed
	}
	f.powerCut = p.off || (f.powerCut && !s.live)
	f.cutShort = w.appendOnly && (f.log != s.data || (f.cutShort && !s.live))
	f.unranked = w.appendOnly && ((s.live && s.exitsAt == 0) || (!s.live && f.unranked) || s.offset > f.lineage.offset)
	f.flushed, s.exited, p.process = f.log, true, nil
	if !p.isolated {
		p.agent, p.ready = false, false
	}
	s.frozen = false
	w.processes = slices.DeleteFunc(w.processes, func(other *process) bool { return other == s })
	w.dropReplicas(s)
	w.disconnect(s)
}

func (w *instance) runOrphans() {
	for _, p := range slices.Clone(w.orphans) {
		if !p.isolated {
			if p.killAt == 0 || p.killAt > w.now+forcedGrace {
				p.killAt = w.now + forcedGrace
			}
			w.stopPod(p)
		}
	}
}

func (*instance) ready(p *pod) bool { return p.ready }
