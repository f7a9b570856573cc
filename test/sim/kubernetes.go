package sim

import (
	"slices"
	"strconv"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// address is a pod's IP. Zero is none.
type address uint8

var addressTexts = func() (texts [256]string) {
	for i := 1; i < len(texts); i++ {
		texts[i] = "10.0.0." + strconv.Itoa(i)
	}
	return texts
}()

func (a address) String() string { return addressTexts[a] }

func parseAddress(text string) address { return address(slices.Index(addressTexts[:], text)) }

// revision is a version of the pod template. Pods of one with a flaw never become ready.
type revision struct {
	number int
	flaw   string
	// memory is the maxmemory that goes with its limit; 0 with none.
	memory int64
	tls    topology.TLSStage
}

const (
	flawPull     = "ImagePullBackOff"
	flawSchedule = "Unschedulable"
	// flawProbe lets the server run and replicate, and nothing tells why the pod is not ready.
	flawProbe = "a readiness probe that never passes"
)

func (r revision) starts() bool { return r.flaw == "" || r.flaw == flawProbe }

type kubernetes struct {
	members   []*member
	strays    []string
	volumes   map[string]*disk
	addresses [256]*pod
	// snapshots are the last few states of the API server, oldest first, for the cache to lag behind.
	snapshots []plan.Observed
	cacheLag  int
}

// member is a ValkeyNode.
type member struct {
	name string
	topology.Position
	granted                      revision
	temporary, discard, deleting bool
	// class is that of its volume; 0 with none.
	class int
	// discardRaced means that its shard met a fault after the operator had given up the volume's data.
	discardRaced bool
	// evictingUntil is when a drain gives up, and evictAt when the eviction that was admitted takes place.
	evictingUntil, evictAt int
	// removed means that it was the operator that deleted it.
	removed bool
	pod     *pod
	// lingering is an earlier pod on a machine that was cut off.
	lingering *pod
	// outFor is the revision for which a roll took the member out of service; nil once it is back.
	outFor *revision
}

type pod struct {
	member   *member
	revision revision
	ip       address
	disk     *disk
	created  int
	// held means that the agent has held a former primary back since heldAt.
	held   bool
	heldAt int
	// agent is true while the container runs; server is nil while the agent holds it back.
	agent  bool
	server *server
	// instancePod is what only a Valkey's pod has.
	instancePod
	// started and served mean that the container has ever run, and that it has ever been ready.
	started, served bool
	startsAt        int
	terminating     bool
	signalled       bool
	// isolated cuts the pod off from everybody, its kubelet included; hidden, from the operator only.
	isolated, hidden bool
	// unlinkedUntil keeps its server from replicating. headroom is the memory that a fork of its server has.
	unlinkedUntil int
	headroom      int64
	resize
	tls topology.TLSStage
	// crashLoop means that its agent has found a damaged file and no other copy.
	crashLoop bool
	// blameless means that a fault, and not the operator, is the cause of whatever is lost with the pod.
	blameless bool
}

// disk is a data folder: a volume, or the pod's own.
type disk struct {
	nodes  *nodesFile
	record decide.Record
	// used means that a server has run here, and damaged that the next one cannot load what it left.
	used, damaged bool
	// logged and snapshot mean that a cluster's server has left that file, with this data. Only a snapshot has the offset.
	logged, snapshot bool
	data             dataset
	offset           int64
	stream           topology.Stream
	// abandoned marks the volume of a member that the operator removed. It counts as no copy.
	abandoned bool
	// lost means that the machine of this volume is out of service.
	lost bool
	// files is all that a Valkey's server and agent keep here.
	files files
}

func (w *platform) member(name string) *member {
	if i := slices.IndexFunc(w.members, func(m *member) bool { return m.name == name }); i >= 0 {
		return w.members[i]
	}
	return nil
}

// runPods is the node controller, the workload controller and the kubelets.
func (w *platform) runPods() {
	defer w.runTLS()
	for _, m := range slices.Clone(w.members) {
		if old := m.lingering; old != nil && !old.isolated {
			w.model.stopPod(old)
		}
		if m.pod != nil && m.pod.revision == w.revision && !m.pod.terminating && !m.pod.resizing {
			if m.granted != w.revision {
				m.outFor = nil // its restart is called off
			}
			m.granted = w.revision
		}
		if m.evictAt != 0 && w.now >= m.evictAt {
			if m.evictAt = 0; m.pod != nil {
				w.event("pod evicted", m.name)
				m.pod.terminating = true
			}
		}
		w.advancePod(m)
	}
}

func (w *platform) advancePod(m *member) {
	switch p := m.pod; {
	case w.chance(0.25):
	case p == nil && m.deleting && m.lingering == nil:
		w.members = slices.DeleteFunc(w.members, func(other *member) bool { return other == m })
		w.log("%s is gone", m.name)
		w.model.nodeGone(m)
	case p == nil && !m.deleting:
		w.createPod(m)
	case p == nil:
	case !p.terminating && (m.deleting || p.revision != m.granted):
		p.terminating = true
	case p.isolated:
	case p.ip == 0 && p.revision.starts() && !w.hasLostVolume(m):
		w.removePod(p) // it can be scheduled now
	case p.ip == 0 && p.revision.starts() && !p.terminating:
	case p.terminating:
		w.model.stopPod(p)
	default:
		w.runResize(p)
		w.model.runPod(p)
	}
}

func (w *platform) createPod(m *member) {
	p := &pod{member: m, revision: m.granted, created: w.now, startsAt: w.now + ticksPerPass + w.rand.IntN(3), disk: &disk{}, headroom: ampleMemory}
	m.pod, p.resize, p.tls = p, sized(m.granted.memory), w.stageOfNew(m.granted)
	if p.revision.flaw == flawSchedule || w.hasLostVolume(m) {
		return
	}
	// Taking one of the first free addresses makes reuse common.
	for p.ip = address(1 + w.rand.IntN(4)); w.addresses[p.ip] != nil; {
		p.ip++
	}
	w.addresses[p.ip] = p
	if m.class != 0 {
		if w.volumes[m.name] == nil {
			w.volumes[m.name] = p.disk
		}
		p.disk = w.volumes[m.name]
		p.disk.abandoned = false
	}
}

func (w *platform) removePod(p *pod) {
	m := p.member
	w.log("a pod of %s is gone", m.name)
	w.addresses[p.ip] = nil
	if m.pod == p {
		m.pod, m.evictingUntil, m.evictAt = nil, 0, 0
	} else if m.lingering == p {
		m.lingering = nil
	}
	if volume := w.volumes[m.name]; volume != nil && m.removed {
		volume.abandoned = true
	}
	w.model.podGone(p)
}

// report is what the controller makes of a ValkeyNode and its pod.
func (w *platform) report(m *member) plan.Member {
	seen := plan.Member{
		Name: m.name, Position: m.Position, Deleting: m.deleting, Temporary: m.temporary && w.desired.Replicas == 0,
		AwaitsRestart: m.granted != w.revision, AwaitsVolume: m.class != w.class,
		Pod: plan.Pod{ServerDown: true, NeverServed: true, Blank: m.class == 0 || w.volumes[m.name] == nil, Lingering: m.lingering != nil},
	}
	p := m.pod
	if p == nil {
		return seen
	}
	seen.AwaitsRestart = seen.AwaitsRestart && p.revision != w.revision
	seen.Restarting, seen.Evicted, seen.Evicting = p.revision != m.granted, m.evictAt != 0, w.now < m.evictingUntil && !p.terminating
	seen.Pod.IP, seen.Pod.Terminating = p.ip.String(), p.terminating
	seen.Pod.Ready = w.model.ready(p)
	seen.Pod.ServerDown, seen.Pod.NeverServed, seen.Pod.Blank = !p.agent, !p.served, seen.Pod.Blank && !p.started
	if !p.revision.starts() && w.now > p.created+2 {
		seen.Pod.Problem = plan.Problem{Reason: p.revision.flaw, Message: "it cannot start"}
	} else if w.hasLostVolume(m) {
		seen.Pod.Problem, seen.Pod.VolumeLost = plan.Problem{Reason: flawSchedule, Message: "its volume is lost"}, true
	} else if p.crashLoop {
		seen.Pod.Problem = plan.Problem{Reason: "CrashLoop", Message: "a file is damaged"}
	}
	w.reportResize(p, &seen)
	return seen
}

func (w *platform) readKubernetes() plan.Observed {
	observed := plan.Observed{Strays: slices.Clone(w.strays), Members: make([]plan.Member, 0, len(w.members))}
	for _, m := range w.members {
		if !slices.Contains(w.strays, m.name) {
			observed.Members = append(observed.Members, w.report(m))
		}
	}
	return observed
}

// publish lets the cache fall further behind, or catch up. It never goes back.
func (w *platform) publish() {
	if w.cacheLag < 4 && w.stormy && w.chance(0.4) {
		w.cacheLag++
	} else {
		w.cacheLag = w.rand.IntN(w.cacheLag + 1)
	}
	w.snapshots = append(w.snapshots, w.readKubernetes())
	w.snapshots = w.snapshots[max(0, len(w.snapshots)-1-w.cacheLag):]
}

func (w *platform) pods() []*pod {
	pods := make([]*pod, 0, len(w.members))
	for _, m := range w.members {
		if m.pod != nil {
			pods = append(pods, m.pod)
		}
		if m.lingering != nil {
			pods = append(pods, m.lingering)
		}
	}
	return pods
}

// create reports whether the name was free. observed is what the action was planned from.
func (w *platform) create(name string, action plan.Create, target revision, observed plan.Observed, raced bool) bool {
	if slices.Contains(observed.Strays, name) {
		w.fail(LeavesStrays, "%s is a stray's name", name)
	}
	if w.member(name) != nil || slices.Contains(w.strays, name) {
		return false
	}
	if action.Temporary {
		w.tally["temporary replica"]++
	}
	w.members = append(w.members, &member{
		name: name, Position: action.Position, granted: target, temporary: action.Temporary, discard: action.DiscardData,
		discardRaced: raced, class: w.class,
	})
	return true
}

func (w *platform) toggleStray(at topology.Position) {
	name := w.nameAt(at)
	if len(w.strays) > 0 && w.chance(0.5) {
		w.event("stray deleted", w.strays[0])
		w.strays = w.strays[1:]
	} else if w.member(name) == nil && w.volumes[name] == nil && !slices.Contains(w.strays, name) {
		w.event("stray", name)
		w.strays = append(w.strays, name)
	}
}

func (w *platform) nameAt(at topology.Position) string { return w.desired.Naming.NodeName(at) }
