package sim

import (
	"reflect"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

func (w *world) hasSlots(shard int) bool {
	return slices.ContainsFunc(w.slots[:], func(slot slotRecord) bool { return slot.owner != 0 && slot.shard == shard })
}

func (w *world) checkTakeover(successor *server) {
	slots := successor.find(successor.me.follows).slots
	for _, s := range w.servers {
		if s.me.owns() && s.me.slots.Overlaps(slots) && w.mayTakeWrites(s) && s.pod.member.Shard == successor.pod.member.Shard && !w.raced(s.pod.member.Shard) {
			w.fail(OnePrimary, "%v takes over while %v runs", successor, s)
		}
	}
}

// mayTakeWrites is false only for a primary that has noticed that it lacks a majority.
func (w *world) mayTakeWrites(s *server) bool {
	return countFunc(s.view, func(e *entry) bool { return e.owns() && (e == s.me || w.reachable(s, e)) }) > s.voters()/2
}

// serving means that the member was a ready copy of a shard with slots when the pass read it, and still is.
func (w *world) serving(m *member) bool {
	p := m.pod
	if p == nil || m.deleting || p.terminating || p.revision != m.granted || p.server == nil || !p.server.candidacy.Joined || !w.hasSlots(m.Shard) || w.raced(m.Shard) {
		return false
	}
	for _, seen := range w.observed.Members {
		if seen.Name == m.name {
			return seen.Pod.Ready
		}
	}
	return false
}

// checkHandedOver lets a primary go only where it is alone and has a volume to come back to.
func (w *world) checkHandedOver(m *member) {
	if !w.serving(m) || !m.pod.server.me.owns() || w.promotedAt > w.readAt ||
		!slices.ContainsFunc(w.slots[:], func(slot slotRecord) bool { return slot.owner == m.pod.server.me.id }) {
		return
	}
	if !w.desired.Volumes || slices.ContainsFunc(w.servers, func(s *server) bool { return s.upstream == m.pod.server && s.electable() }) {
		w.fail(ReplicasFirst, "%s is stopped as a primary", m.name)
	}
}

func (w *world) checkRestart(m *member, target revision) {
	if !w.serving(m) {
		return
	}
	w.checkHandedOver(m)
	out, outForTarget, proven := map[int]bool{m.Shard: true}, 0, false
	for _, other := range w.members {
		proven = proven || (other.pod != nil && other.pod.revision == target && other.pod.served) || w.raced(other.Shard)
		// A member that the spec no longer wants is not waited for.
		if other == m || other.outFor == nil || other.deleting || !w.wanted(other) {
			continue
		}
		if other.Shard == m.Shard {
			w.fail(OneCopyOut, "%s restarts before %s is back", m.name, other.name)
		}
		out[other.Shard] = true
		if *other.outFor == target {
			outForTarget++
		}
	}
	if len(out) > w.desired.MaxParallelShards {
		w.fail(ParallelLimit, "restarting %s makes %d shards", m.name, len(out))
	}
	if outForTarget > 0 && !proven {
		w.fail(CanaryFirst, "%s restarts before any pod of revision %d has been ready", m.name, target.number)
	}
	if len(out) > 1 {
		w.tally["parallel roll"]++
	}
	m.outFor = &target
}

// wanted is true for a member that the spec asks for, and did when the pass began.
func (w *world) wanted(m *member) bool {
	rank := m.Index
	for _, name := range w.observed.Strays {
		if at, _ := w.desired.Naming.Position(name); at.Shard == m.Shard && at.Index < m.Index {
			rank--
		}
	}
	return m.Shard < min(w.shards, w.planned.Shards) && rank <= min(w.desired.Replicas, w.planned.Replicas)
}

// checkShape compares a cluster that the planner calls settled with the truth.
func (w *world) checkShape() {
	if want := w.shards * (1 + w.desired.Replicas); len(w.members) != want || len(w.servers) != want {
		w.fail(Converges, "%d members and %d servers, want %d", len(w.members), len(w.servers), want)
	}
	var served topology.Slots
	primaries := 0
	for _, s := range w.servers {
		m, share := s.pod.member, s.me.slots.Count()-topology.SlotCount/w.shards
		switch {
		case !w.wanted(m) || m.deleting || s.pod.revision != w.revision || !s.candidacy.Joined:
			w.fail(Converges, "%v is unwanted, outdated or not ready", s)
		case len(s.view) != len(w.servers) || !w.clusterOK(s):
			w.fail(Converges, "%v lists %d nodes, cluster ok: %t", s, len(s.view), w.clusterOK(s))
		case !s.me.primary && (s.upstream == nil || s.upstream.pod.member.Shard != m.Shard):
			w.fail(Converges, "%v does not replicate its own shard", s)
		case !s.me.primary:
		case share < 0 || share > 1:
			w.fail(Converges, "%v owns %d slots", s, s.me.slots.Count())
		case w.owed.in(s.me.slots).without(s.data).count() > 0:
			w.fail(KeepsData, "%v ends up without acknowledged writes", s)
		default:
			served = served.Union(s.me.slots)
			primaries++
		}
	}
	if primaries != w.shards || served.Count() != topology.SlotCount || !w.memory.Formed {
		w.fail(Converges, "%d primaries serve %d slots", primaries, served.Count())
	}
	for k, slot := range w.slots {
		if slot.unreported {
			w.fail(ReportsLoss, "slot %d lost every copy", sampleSlot(k))
		}
	}
}

func (w *world) checkStillness() {
	before := w.memory
	for range stillPasses {
		w.tick()
		next := w.pass()
		if len(next.Actions)+len(next.Findings)+len(next.Losses) > 0 || !reflect.DeepEqual(next.Memory, before) {
			w.fail(ThenDoesNothing, "planned %+v after %+v", next, before)
		}
	}
}

// leads reports whether a member owns slots, or may have done when the pass read it.
func (w *world) leads(m *member) bool {
	return (m.pod != nil && m.pod.server != nil && m.pod.server.me.owns()) || w.now > w.readAt
}
