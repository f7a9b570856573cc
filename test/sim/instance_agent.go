package sim

import (
	"slices"
	"strconv"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// This file is what the agent's supervisor does in a Valkey: it looks, asks package decide, and acts.

const (
	gracePeriod = 30 * second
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
	// followed means that a backup tool follows its server, and is never cut off from it.
	followed bool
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
	// cutShort means that a power cut took the end of the log.
	cutShort bool
	// unranked means that the log goes beyond the recorded offset.
	unranked bool
	// givenUp means that the operator removed the member, and that it has not synced since.
	givenUp bool
	// catchingUp means that the server has joined a term and lacks its start.
	catchingUp bool
	// boots counts how often the machine has gone down.
	boots int
}

func (f *files) describe() decide.Files {
	return decide.Files{AppendOnly: f.logged, Snapshot: f.stamp != 0, SnapshotOffset: f.snapshot.offset}
}

// monitor is the agent's state for one run of a server.
type monitor struct {
	candidacy decide.Candidacy
	tracker   decide.HistoryTracker
	fence     decide.Fence
	listener  decide.Listener
	report    agent.Report
	unranked  bool
	// chosenByPerson means that a request made it the primary, although a silent copy had more.
	chosenByPerson bool
	polledAt       int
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
		p.ready = s.candidacy.Joined && p.revision.flaw == "" && w.now < s.polledAt+5*second
		p.served = p.served || p.ready
	}
}

func (w *instance) boot(p *pod) {
	d, f := p.disk, &p.disk.files
	if p.member.discard {
		p.member.discard, *d = false, disk{}
	}
	var damage decide.Damage
	if d.damaged {
		if damage = w.replaceDamaged(p); !damage.SetAside {
			return
		}
	}
	d.record.AppendOnly = w.appendOnly
	rec := d.record.ChooseFile(f.describe())
	s := &process{pod: p, runID: strconv.Itoa(w.unique()), data: w.stored(d), loadedAt: w.now + w.rand.IntN(4), operatorAt: never}
	s.id, s.downAt, s.polledAt, s.unranked = w.unique(), never, w.now, f.unranked
	s.tracker.Booted = rec.OwnCopy(f.describe())
	if !rec.AppendOnly && f.snapshot.id != 0 {
		s.id, s.offset, s.resumable, s.unranked = f.snapshot.id, f.snapshot.offset, true, false
	}
	s.report = decide.BootReport(d.used, s.tracker.Booted, damage)
	d.record, d.used, f.logged, p.crashLoop = rec.AtBoot(agent.ModeReplication, s.tracker.Booted, strconv.Itoa(f.boots)), true, w.appendOnly, false
	p.process, w.processes = s, append(w.processes, s)
	w.log("%v starts at %v with %+v", s, p.ip, d.record)
	if d.record.History.Alone {
		s.backlog, s.backlogStart = s.resumable, s.offset
		w.replicaOfNoOne(s)
		w.resumeAlone(s)
	}
}

func (w *instance) replaceDamaged(p *pod) decide.Damage {
	var copies []*topology.Server
	for _, s := range w.processes {
		if w.responds(s) && s.named && !s.pod.severed && !p.severed && !s.pod.orphaned {
			copies = append(copies, w.observe(s).Common())
		}
	}
	damage := decide.OnDamage(p.member.name, p.disk.record, copies, nil)
	w.trouble()
	if p.crashLoop = !damage.SetAside; p.crashLoop {
		p.agent, p.startsAt = false, w.now+1+w.rand.IntN(6*second)
		return damage
	}
	if w.event("damaged files set aside", p.member.name); len(copies) == 0 {
		w.fail(KeepsLastCopy, "%s", p.member.name)
	}
	*p.disk = disk{}
	w.forfeitVanished()
	return damage
}

func (w *instance) poll(s *process) {
	if w.appendOnly && w.now%second == 0 && !s.frozen {
		s.pod.disk.files.flushed = s.data
	}
	if !w.responds(s) || s.stalled || s.exitsAt != 0 || (w.now == s.polledAt+1 && !s.tracker.Stopping && w.chance(0.15)) {
		return
	}
	if s.polledAt = w.now; w.fenceIfCutOff(s) {
		return
	}
	d, server := s.pod.disk, w.observe(s)
	if s.closed = s.listener.Relays(w.Now(), server); !s.closed {
		s.relayTo = ""
	}
	s.report.Behind = s.report.Behind && !server.LinkUp && !decide.Promoted(d.record.History, server)
	d.record.History = s.tracker.Track(d.record.History, server, int64(d.files.stamp), func() *topology.ReplicatedServer {
		if up := w.processAt(s.target); up != nil && w.responds(up) && up.named && inTouch(s, up) {
			return w.observe(up)
		}
		return nil
	})
	s.named, s.status, d.files.givenUp = true, s.tracker.Status(d.record), d.files.givenUp && !s.tracker.Live
	d.record = d.record.Following(s.place())
	d.record.AppendOnly = w.appendOnly
	if !s.candidacy.Joined {
		s.candidacy.Join(w.Now(), s.place(), nil)
	}
}

func (w *instance) fenceIfCutOff(s *process) (fenced bool) {
	operator := func() time.Duration {
		if s.operatorAt == never {
			return topology.Never
		}
		return w.since(s.operatorAt)
	}
	if !s.fence.Armed(w.Now(), w.observe(s)) || !s.fence.Due(w.Now(), w.followers(s), operator) {
		return false
	}
	w.event("fenced itself", s)
	w.trouble()
	w.replicaOf(s, 0)
	w.disconnect(s)
	s.candidacy.Joined = false
	return true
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
	case !s.tracker.Stopping:
		s.tracker.Stopping, s.stopsAt = true, w.now+int(decide.SwitchOverWait/tickLength)
		w.poll(s)
	case s.exitsAt == 0:
		if decide.AwaitsSwitchOver(w.observe(s), w.followers(s)) && w.now < s.stopsAt {
			return
		}
		if w.poll(s); decide.MayYetSync(w.observe(s)) {
			w.replicaOf(s, 0)
		}
		s.exitsAt = w.now + 1 + w.rand.IntN(2)
		s.pausedUntil, p.disk.record = p.killAt, p.disk.record.AtStop(agent.ModeReplication, s.place(), s.tracker.Live)
	case w.now >= s.exitsAt:
		// The server waits for the replicas that it can reach.
		for _, r := range w.processes {
			if r.upstream == s {
				w.receive(r)
			}
		}
		if s.pod.member.class != 0 && w.now >= s.loadedAt {
			w.saveSnapshot(s)
			p.disk.record = p.disk.record.Saved(agent.ModeReplication, s.report)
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
	f.boots += plan.OneIf(p.off)
	f.cutShort = w.appendOnly && (f.log != s.data || (f.cutShort && !s.tracker.Live))
	f.unranked = w.appendOnly && ((s.tracker.Live && s.exitsAt == 0) || (!s.tracker.Live && f.unranked) || s.offset > p.disk.record.History.Offset)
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
