package sim

import (
	"slices"
	"strconv"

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

// revision is a version of the pod template. Pods of one with a flaw never become ready.
type revision struct {
	number int
	flaw   string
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
}

// member is a ValkeyNode.
type member struct {
	name string
	topology.Position
	granted                      revision
	temporary, discard, deleting bool
	// discardRaced means that its shard met a fault after the operator had given up the volume's data.
	discardRaced bool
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
	// agent is true while the container runs; server is nil while the agent holds it back.
	agent  bool
	server *server
	// started and served mean that the container has ever run, and that it has ever been ready.
	started, served bool
	startsAt        int
	terminating     bool
	signalled       bool
	// isolated cuts the pod off from everybody, its kubelet included; hidden, from the operator only.
	isolated, hidden bool
	// blameless means that a fault, and not the operator, is the cause of whatever is lost with the pod.
	blameless bool
}

func (w *world) member(name string) *member {
	if i := slices.IndexFunc(w.members, func(m *member) bool { return m.name == name }); i >= 0 {
		return w.members[i]
	}
	return nil
}

// runPods is the node controller, the workload controller and the kubelets.
func (w *world) runPods() {
	for _, m := range slices.Clone(w.members) {
		if old := m.lingering; old != nil && !old.isolated {
			w.stopPod(old)
		}
		if m.pod != nil && m.pod.revision == w.revision && !m.pod.terminating {
			m.granted = w.revision
		}
		switch p := m.pod; {
		case w.chance(0.25):
		case p == nil && m.deleting && m.lingering == nil:
			w.members = slices.DeleteFunc(w.members, func(other *member) bool { return other == m })
			w.log("%s is gone", m.name)
			if !m.removed {
				w.forfeitVanished()
			}
		case p == nil && !m.deleting:
			w.createPod(m)
		case p == nil:
		case !p.terminating && (m.deleting || p.revision != m.granted):
			p.terminating = true
		case p.isolated:
		case p.terminating:
			w.stopPod(p)
		default:
			w.runPod(p)
		}
	}
}

func (w *world) createPod(m *member) {
	p := &pod{member: m, revision: m.granted, created: w.now, startsAt: w.now + ticksPerPass + w.rand.IntN(3), disk: &disk{}}
	m.pod = p
	if p.revision.flaw == flawSchedule {
		return
	}
	// Taking one of the first free addresses makes reuse common.
	for p.ip = address(1 + w.rand.IntN(4)); w.addresses[p.ip] != nil; {
		p.ip++
	}
	w.addresses[p.ip] = p
	if w.desired.Volumes {
		if w.volumes[m.name] == nil {
			w.volumes[m.name] = p.disk
		}
		p.disk = w.volumes[m.name]
		p.disk.abandoned = false
	}
}

func (w *world) runPod(p *pod) {
	switch {
	case !p.revision.starts() || w.now < p.startsAt:
	case p.server == nil:
		p.agent, p.started = true, true
		w.boot(p)
	default:
		w.monitor(p.server)
		if w.chance(0.05) {
			w.save(p.server)
		}
		// A shard with no slots has nothing to be ready for.
		if m := p.member; p.revision == m.granted && (p.server.joined || !w.hasSlots(m.Shard)) {
			m.outFor = nil
		}
	}
}

func (w *world) stopPod(p *pod) {
	if p.server != nil && !p.signalled {
		p.signalled = true
		w.handOver(p.server)
		if w.chance(0.5) {
			return
		}
	}
	w.exit(p, true, true)
	w.removePod(p)
}

func (w *world) removePod(p *pod) {
	m := p.member
	w.log("a pod of %s is gone", m.name)
	w.addresses[p.ip] = nil
	if m.pod == p {
		m.pod = nil
	} else {
		m.lingering = nil
	}
	if volume := w.volumes[m.name]; volume != nil && m.removed {
		volume.abandoned = true
	}
	if p.blameless {
		w.forfeitVanished()
	}
	w.checkCopies("stopping " + m.name)
}

// report is what the controller makes of a ValkeyNode and its pod.
func (w *world) report(m *member) plan.Member {
	seen := plan.Member{
		Name: m.name, Position: m.Position, Deleting: m.deleting, Temporary: m.temporary && w.desired.Replicas == 0,
		Outdated: m.granted != w.revision,
		Pod:      plan.Pod{ServerDown: true, NeverServed: true, Blank: w.volumes[m.name] == nil, Lingering: m.lingering != nil},
	}
	p := m.pod
	if p == nil {
		return seen
	}
	seen.Outdated = seen.Outdated && p.revision != w.revision
	seen.Restarting = p.revision != m.granted
	seen.Pod.IP, seen.Pod.Terminating = p.ip.String(), p.terminating
	seen.Pod.Ready = p.server != nil && p.server.joined && p.served && !p.signalled
	seen.Pod.ServerDown, seen.Pod.NeverServed, seen.Pod.Blank = !p.agent, !p.served, seen.Pod.Blank && !p.started
	if !p.revision.starts() && w.now > p.created+2 {
		seen.Pod.Problem = plan.Problem{Reason: p.revision.flaw, Message: "it cannot start"}
	}
	return seen
}

func (w *world) readKubernetes() plan.Observed {
	observed := plan.Observed{Strays: slices.Clone(w.strays), Members: make([]plan.Member, len(w.members))}
	for i, m := range w.members {
		observed.Members[i] = w.report(m)
	}
	return observed
}

// publish lets the cache fall further behind, or catch up. It never goes back.
func (w *world) publish() {
	if w.cacheLag < 4 && w.stormy && w.chance(0.4) {
		w.cacheLag++
	} else {
		w.cacheLag = w.rand.IntN(w.cacheLag + 1)
	}
	w.snapshots = append(w.snapshots, w.readKubernetes())
	w.snapshots = w.snapshots[max(0, len(w.snapshots)-1-w.cacheLag):]
}
