package sim

import (
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// disturb is the users and the weather, for one tick.
func (w *world) disturb() {
	if w.chance(0.07) {
		w.changeSpec()
		w.forfeitVanished()
	}
	if w.chance(0.03) {
		w.ask(w.nameAt(topology.Position{Shard: w.rand.IntN(w.shards), Index: w.rand.IntN(w.desired.Replicas + 2)}))
	}
	if w.chance(w.faultRate) && len(w.members) > 0 {
		w.strike(w.victim())
	}
	for _, p := range w.pods() {
		if (p.isolated || p.hidden) && w.chance(0.08) {
			p.isolated, p.hidden = false, false
			w.log("%s is reconnected", p.member.name)
		}
	}
}

// victim favours the shards that are already in trouble or changing, where the hard cases are.
func (w *world) victim() (m *member) {
	for range 3 {
		m = w.members[w.rand.IntN(len(w.members))]
		if slices.ContainsFunc(w.members, func(other *member) bool { return other.Shard == m.Shard && !w.report(other).Pod.Ready }) ||
			slices.ContainsFunc(w.jobs, func(j *job) bool { return j.source.pod == m.pod || (j.target != nil && j.target.pod == m.pod) }) {
			break
		}
	}
	return m
}

func (w *world) changeSpec() {
	switch w.rand.IntN(10) {
	case 0, 1:
		w.shards = 1 + w.rand.IntN(maxShards)
		w.event("shards", w.shards)
	case 2, 3:
		w.desired.Replicas = w.rand.IntN(maxReplicas + 1)
		w.event("replicas", w.desired.Replicas)
	case 4, 5:
		w.revise()
	case 6:
		w.reviseBadly()
	case 7, 8:
		w.drain()
	default:
		w.toggleStray(topology.Position{Shard: w.rand.IntN(maxShards), Index: w.rand.IntN(maxReplicas + 1)})
	}
}

func (w *world) strike(m *member) {
	p := m.pod
	if p == nil || p.isolated {
		return
	}
	w.excuse(m.Shard)
	switch roll := w.rand.IntN(25); {
	case roll >= 23:
		w.breakLink(p)
	case roll == 22:
		w.fillMemory(p)
	case roll < 5 || roll >= 20:
		w.event("crash", m.name)
		w.exit(p, false, w.chance(0.5))
		p.agent, p.startsAt = false, w.now+1+w.rand.IntN(8)
		if roll == 20 {
			w.damage(p)
		}
	case roll < 9:
		w.event("pod deleted", m.name)
		p.terminating, p.blameless = true, true
	case roll < 11:
		w.event("machine lost", m.name)
		w.exit(p, false, false)
		p.blameless = true
		if w.desired.Volumes && w.chance(0.3) {
			w.event("volume lost", m.name)
			delete(w.volumes, m.name)
		}
		w.removePod(p)
	case roll < 12:
		w.event("all pods deleted", len(w.members))
		for _, p := range w.pods() {
			p.terminating = true
			w.excuse(p.member.Shard)
		}
	case roll < 13:
		w.event("ValkeyNode deleted", m.name)
		m.deleting, p.blameless = true, true
	case roll < 16:
		w.event("hidden from the operator", m.name)
		p.hidden = true
	case roll < 19 || w.desired.Volumes || m.lingering != nil:
		w.event("isolated", m.name)
		p.isolated = true
	default:
		w.event("isolated and replaced", m.name)
		p.isolated, p.terminating, p.blameless = true, true, true
		m.pod, m.lingering = nil, p
	}
	w.forfeitVanished()
}

// excuse clears the operator of the pods that it had already sent away when the fault came.
func (w *world) excuse(shard int) {
	w.faultAt[shard] = w.now
	for _, m := range w.members {
		m.discardRaced = m.discardRaced || m.Shard == shard
	}
	for _, p := range w.pods() {
		if m := p.member; m.Shard == shard && (p.terminating || m.deleting || p.revision != m.granted || m.evictAt != 0) {
			p.blameless = true
		}
	}
}

// calm ends the storm, and reconnects every pod.
func (w *world) calm() {
	w.endStorm()
	for _, p := range w.pods() {
		p.isolated, p.hidden = false, false
	}
}
