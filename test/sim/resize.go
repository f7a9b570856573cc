package sim

import "valkey.io/valkey-operator/controllers/plan"

// resize is a pod's memory. Each amount is the maxmemory that goes with a limit.
type resize struct {
	// asked is in the pod's spec, limit in its cgroup, and maxMemory in its server.
	asked, limit, maxMemory int64
	// resizing is the operator's mark, and noRoom means that the machine cannot give more.
	resizing, noRoom bool
}

func sized(memory int64) resize { return resize{asked: memory, limit: memory, maxMemory: memory} }

// runResize is the kubelet, and the node's reconciler, which lowers the budget early and raises it late.
func (w *platform) runResize(p *pod) {
	if p.asked != p.limit && (p.asked < p.limit || !p.noRoom) && w.chance(0.3) {
		p.limit = p.asked
	}
	want := w.revision.memory
	if due := (p.resizing && want < p.maxMemory) || (!p.resizing && p.revision == w.revision); want != p.maxMemory && due && w.chance(0.5) {
		p.maxMemory = want
	}
}

func (w *platform) reportResize(p *pod, seen *plan.Member) {
	want := w.revision.memory
	if p.revision.number != w.revision.number || p.revision.tls != w.revision.tls || p.revision != p.member.granted || (p.revision == w.revision && !p.resizing) {
		return
	}
	switch asked := p.resizing && p.asked == want; {
	case !p.served || (asked && p.noRoom && want > p.limit):
	case asked && p.limit == want:
		seen.Resize = plan.ResizeApplied
	case asked:
		seen.Resize = plan.ResizeInProgress
	default:
		seen.Resize = plan.ResizeDue
	}
	seen.AwaitsRestart = seen.Resize == plan.ResizeNone
}

// changePod takes the steps that touch no server. It reports false for any other.
func (w *platform) changePod(m *member, step plan.Step, target revision) bool {
	switch p := m.pod; step.(type) {
	case plan.Resize:
		if p.resizing = true; p.maxMemory <= target.memory {
			p.asked = target.memory
		}
	case plan.FinishResize:
		p.resizing, p.revision, m.granted = false, target, target
	case plan.DeleteClaim:
		delete(w.volumes, m.name)
	default:
		return false
	}
	return true
}

// grant lets a member restart. A pod that is between two revisions matches neither.
func (m *member) grant(target revision) {
	if m.granted = target; m.pod != nil && m.pod.resizing {
		m.pod.revision.number = -1
	}
}

func (w *platform) checkRoom() {
	for _, p := range w.pods() {
		if primary := w.model.primaryOf(p); primary != nil && primary.maxMemory > p.limit {
			w.fail(ReplicaHasRoom, "%s may take %d, and %s has %d", primary.member.name, primary.maxMemory, p.member.name, p.limit)
		}
	}
}
