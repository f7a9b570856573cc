package sim

import (
	"slices"

	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

// disturb is the users and the weather, for one tick.
func (w *instance) disturb() {
	if w.chance(0.015) {
		w.changeSpec()
	}
	// One fault draws the next, since the hard cases are in the recovery.
	rate := w.faultRate
	if w.memory.Successor != "" {
		rate *= 3
	}
	if w.chance(rate) && len(w.members) > 0 {
		m := w.members[w.rand.IntN(len(w.members))]
		if primary := w.member(w.selector); primary != nil && w.chance(0.4) {
			m = primary
		}
		w.strike(m)
	}
	for _, p := range slices.Concat(w.pods(), w.orphans) {
		if hangs(p) || p.severed || w.now < p.unlinkedUntil {
			if w.trouble(); w.chance(0.015) {
				w.heal(p)
			}
		}
	}
}

func (w *instance) changeSpec() {
	switch w.rand.IntN(12) {
	case 0, 1, 2:
		w.desired.Replicas = w.rand.IntN(maxReplicas + 2)
		w.event("replicas", w.desired.Replicas)
	case 3, 4:
		w.revise()
	case 5:
		w.reviseBadly()
	case 6:
		w.toggleStray(topology.Position{Index: w.rand.IntN(maxReplicas + 2)})
	case 7:
		w.manualFailover = !w.manualFailover
		w.event("mode None", w.manualFailover)
	case 8:
		w.drain()
	default:
		w.ask(w.nameAt(topology.Position{Index: w.rand.IntN(w.desired.Replicas + 2)}))
	}
}

func (w *instance) strike(m *member) {
	p := m.pod
	if p == nil {
		return
	}
	w.trouble()
	switch roll := w.rand.IntN(50); {
	case p.isolated && roll < 20:
		w.deleteByForce(p)
	case p.isolated && !w.desired.Volumes && m.lingering == nil:
		w.event("isolated and replaced", m.name)
		p.terminating, p.blameless, m.pod, m.lingering = true, true, nil, p
	case p.isolated:
	case roll >= 48:
		w.breakLink(p)
	case roll == 47:
		w.fillMemory(p)
	case roll >= 45:
		w.event("outside follower", m.name)
		p.followed = true
	case roll >= 43:
		w.kill(p)
		w.damage(p)
	case roll < 7:
		w.event("crash", m.name)
		w.kill(p)
	case roll < 12:
		w.event("pod deleted", m.name)
		p.terminating, p.blameless = true, true
	case roll < 14:
		w.deleteByForce(p)
	case roll < 17:
		w.loseMachine(p)
	case roll < 19:
		w.restartAll()
	case roll < 21:
		w.event("ValkeyNode deleted", m.name)
		m.deleting, p.blameless = true, true
	case roll < 24 && p.process != nil:
		w.event("frozen", m.name)
		p.process.frozen = true
	case roll < 35:
		w.partition(p)
	default:
		w.strikeControlPlane(m, roll)
	}
	w.forfeitVanished()
}

func (w *instance) strikeControlPlane(m *member, roll int) {
	switch {
	case roll < 38:
		w.restartOperator(w.rand.IntN(20 * second))
	case roll < 39 && !slices.Contains(w.strays, m.name) && !m.deleting && w.memory.Primary != "":
		w.event("member turned stray", m.name)
		w.strays = append(w.strays, m.name)
	case roll < 40:
		w.loseStatus()
	case roll < 41:
		w.loseAPI(w.rand.IntN(20 * second))
	default:
		w.promoteByHand(m.pod.process)
	}
}

func (w *instance) partition(p *pod) {
	switch w.rand.IntN(6) {
	case 0:
		w.event("cut off from the operator", p.member.name)
		p.hidden = true
	case 1:
		w.event("cut off from the other servers", p.member.name)
		p.severed = true
	case 2:
		w.event("cut off from the control plane", p.member.name)
		p.isolated = true
	case 3:
		w.event("the operator cut off from all", len(w.members))
		for _, other := range w.pods() {
			other.hidden = true
		}
	default:
		w.event("cut off from everything", p.member.name)
		p.isolated, p.severed = true, true
	}
}

func (w *instance) kill(p *pod) {
	if p.process != nil {
		w.exit(p.process)
	}
	p.startsAt = w.now + 1 + w.rand.IntN(6*second)
}

func (w *instance) loseMachine(p *pod) {
	w.event("machine lost", p.member.name)
	p.isolated, p.severed, p.off = true, true, true
	w.kill(p)
	if w.desired.Volumes && len(w.orphans) == 0 && w.chance(0.2) {
		w.event("volume lost", p.member.name)
		*p.disk = disk{}
	}
}

func (w *instance) powerOff(p *pod) {
	w.trouble()
	p.isolated, p.severed, p.off = true, true, true
	w.kill(p)
	w.deleteByForce(p)
	w.forfeitVanished()
}

func (w *instance) deleteByForce(p *pod) {
	w.event("pod deleted by force", p.member.name)
	p.terminating, p.blameless, p.orphaned, p.member.pod = true, true, true, nil
	if p.process == nil {
		w.removePod(p)
	} else {
		w.orphans = append(w.orphans, p)
	}
}

func (w *instance) restartAll() {
	crash := w.chance(0.4)
	w.event(map[bool]string{true: "all servers killed", false: "all pods deleted"}[crash], len(w.members))
	for _, p := range w.pods() {
		if crash {
			w.kill(p)
		} else {
			p.terminating, p.blameless = true, true
		}
	}
}

// loseStatus is a restore from a backup of the manifests, beside running pods or with new ones.
func (w *instance) loseStatus() {
	// With neither status nor labels, nothing could tell that a stray is the primary.
	if slices.ContainsFunc(w.strays, func(name string) bool { return w.member(name) != nil }) {
		return
	}
	w.event("status lost", w.memory)
	w.restartOperator(w.rand.IntN(second))
	w.memory, w.unreported, w.filled, w.floor = replication.Memory{}, false, false, nil
	if w.chance(0.5) {
		w.restartAll()
	}
}

// loseAPI stops the passes, and not the operator's probes.
func (w *instance) loseAPI(ticks int) {
	w.apiDownUntil = w.now + ticks
	w.event("API server down", w.apiDownUntil)
}

// promoteByHand is a person's REPLICAOF NO ONE on a replica that the Service sends nobody to.
func (w *instance) promoteByHand(s *process) {
	if s == nil || s.upstream == nil || !w.responds(s) || !slices.Contains(w.readers, s.pod.member.name) || w.memory.Successor != "" {
		return
	}
	w.event("promoted by hand", s)
	w.replicaOfNoOne(s)
}

func (w *instance) heal(p *pod) {
	if hangs(p) || p.severed {
		w.log("%s is well again", p.member.name)
	}
	if s := p.process; s != nil && s.frozen {
		s.frozen, s.thawedAt = false, w.now
	}
	p.hidden, p.isolated, p.severed, p.off = false, false, false, false
	if p.process == nil {
		p.agent, p.ready = false, false
	}
}

// calm ends the storm, heals every pod, and mends the labels of members that turned into strays.
func (w *instance) calm() {
	w.endStorm()
	for _, p := range slices.Concat(w.pods(), w.orphans) {
		w.heal(p)
	}
	w.strays = slices.DeleteFunc(w.strays, func(name string) bool { return w.member(name) != nil })
}
