package sim

import (
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/plan"
)

// This file has the faults that are the same for both kinds: drains, broken replication links, full memory and damaged files.

const (
	memoryLimit = 1 << 30
	ampleMemory = memoryLimit / 2
	// copiedPerTick is the memory that one tick's writes make a fork copy.
	copiedPerTick = 20 << 20
)

// drain asks to evict a pod, and goes on asking for a while. That is no fault, and must lose nothing.
func (w *platform) drain() {
	if len(w.members) > 0 {
		m := w.members[w.rand.IntN(len(w.members))]
		w.event("drain", m.name)
		m.evictingUntil = w.now + 10 + w.rand.IntN(100)
	}
}

// admitEvictions returns the members whose pods the plan lets go.
func (w *platform) admitEvictions(next plan.Plan) (admitted []*member) {
	for _, answer := range next.Evictions {
		if m := w.member(answer.Member); answer.Refusal != "" {
			w.tally["eviction refused"]++
		} else if m != nil && m.pod != nil && w.now < m.evictingUntil {
			m.evictingUntil, m.evictAt = 0, w.now+w.rand.IntN(3)
			admitted = append(admitted, m)
		}
	}
	return admitted
}

func (w *platform) breakLink(p *pod) {
	w.event("replication link broken", p.member.name)
	p.unlinkedUntil = w.now + 5 + w.rand.IntN(40)
}

func (w *platform) fillMemory(p *pod) {
	w.event("memory full", p.member.name)
	p.headroom = w.rand.Int64N(5 * copiedPerTick)
}

// fork is the child process of a full sync.
type fork struct {
	began, endsAt int
	free          int64
	// paused means that the agent holds the primary's writes during this tick.
	paused bool
}

func (w *platform) newFork(source *pod, ticks int) fork {
	return fork{began: w.now, endsAt: w.now + ticks, free: source.headroom}
}

// runFork is one tick of a fork under the agent's watch. It reports false if the agent ends it.
func (w *platform) runFork(f *fork, source *pod) bool {
	progress := float64(w.now-f.began) / float64(f.endsAt-f.began+1)
	relief := decide.Pressure{Memory: decide.Memory{Limit: memoryLimit, Free: f.free}, Forked: true, Progress: progress}.Relief()
	if relief == decide.ReliefAbandon {
		w.event("fork ended", source.member.name)
		return false
	}
	if f.paused = relief != decide.ReliefNone; f.paused {
		w.tally["writes slowed"]++
	} else if f.free -= copiedPerTick; f.free < 0 {
		w.fail(NoOOMKill, "%s", source.member.name)
	}
	return true
}

// damage spoils the files of a server that has just crashed.
func (w *platform) damage(p *pod) {
	if p.disk.used && (w.desired.Volumes || w.appendOnly) {
		w.event("file damaged", p.member.name)
		p.disk.damaged, p.blameless = true, p.blameless || !w.desired.Volumes
	}
}

// mendCapacity ends the faults of this file that would not end by themselves.
func (w *platform) mendCapacity() {
	for _, p := range w.pods() {
		p.headroom, p.unlinkedUntil = ampleMemory, 0
	}
}
