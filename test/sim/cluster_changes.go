package sim

import (
	"slices"

	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/topology"
)

func (w *world) advance() {
	w.tick()
	w.pass()
}

func (w *world) killOperator() { w.executor = &execute.Cluster{Clock: w} }

func (w *world) powerOff(p *pod) {
	w.excuse(p.member.Shard)
	w.exit(p, false, false)
	p.blameless = true
	w.removePod(p)
	w.forfeitVanished()
}

func (w *world) primaryOf(p *pod) *pod {
	if p.server == nil || p.server.upstream == nil {
		return nil
	}
	return p.server.upstream.pod
}

func (w *world) primaries() []*server {
	return slices.DeleteFunc(slices.Clone(w.servers), func(s *server) bool { return !s.me.owns() })
}

// cutOffPrimary takes one of two primaries away for good. The other can elect nobody.
func (w *world) cutOffPrimary() {
	old := w.primaries()[w.rand.IntN(2)]
	w.event("one of two primaries cut off", old)
	old.pod.isolated = true
	for end := w.now + calmLimit; len(w.primaries()) < 3; w.advance() {
		if w.now > end {
			w.fail(FailsOver, "%v is not replaced", old)
		}
	}
	old.pod.isolated = false
	w.settle()
	w.checkShape()
}

// spreadPrimaries has a person choose one primary, and lets a quiet period pass for each shard.
func (w *world) spreadPrimaries() {
	chosen := w.members[w.rand.IntN(len(w.members))]
	w.spread = true
	w.ask(chosen.name)
	w.settle()
	// The next request is for another shard, or for nobody.
	w.lastRequested = ""
	for range w.shards {
		before := w.primaries()
		w.skipped += cluster.SpreadAfter
		w.settle()
		moved := countFunc(before, func(s *server) bool { return !s.me.owns() })
		if w.tally["primary moved back"] += moved; moved > 1 {
			w.fail(SpreadsPrimaries, "%d moved after one quiet period", moved)
		}
	}
	w.checkShape()
	for _, s := range w.primaries() {
		m := s.pod.member
		first := w.member(w.nameAt(topology.Position{Shard: m.Shard}))
		if m != chosen && (m.Shard == chosen.Shard || (first != nil && m != first && !slices.Contains(w.everRequested, m.name))) {
			w.fail(SpreadsPrimaries, "%s leads, and %s was asked for", m.name, chosen.name)
		}
	}
}
