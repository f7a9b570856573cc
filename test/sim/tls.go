package sim

import "valkey.io/valkey-operator/controllers/topology"

// bootStage is what a pod's revision fixes. The two middle stages share one, since a running server moves between them.
func bootStage(stage topology.TLSStage) topology.TLSStage {
	if stage == topology.TLSUsed {
		return topology.TLSAccepted
	}
	return stage
}

// changeTLS turns TLS on or off. The stage that is asked for follows the pods, as in the operator, and each revision rolls.
func (w *platform) changeTLS() {
	from := topology.TLSOnly * topology.TLSStage(w.rand.IntN(2))
	w.revision.tls, w.tlsStage = from, from
	for _, p := range w.pods() {
		p.member.granted, p.revision, p.tls = w.revision, w.revision, from
	}
	apply := func(goal int) {
		w.tlsGoal, w.changingTLS = topology.TLSStage(goal), true
		w.event("TLS", goal)
	}
	w.changeTo(apply, int(from), int(topology.TLSOnly-from), func() {})
	// The planner has no part in the two moves between the middle stages, and may have fallen silent before each.
	for range 2 {
		if w.tlsStage != w.tlsGoal {
			w.model.settle()
		}
	}
	for _, p := range w.pods() {
		if p.tls != w.tlsGoal {
			w.fail(Converges, "%s is at the stage %d", p.member.name, p.tls)
		}
	}
}

// runTLS is the owner's choice of a stage, and the nodes' reconcilers, which move running servers between the middle ones.
func (w *platform) runTLS() {
	if !w.changingTLS {
		return
	}
	stages := topology.TLSStages{Lowest: topology.TLSOnly, Highest: topology.TLSOff}
	for _, m := range w.members {
		at := w.stageOfNew(m.granted)
		if p := m.pod; p != nil {
			if p.revision.tls == topology.TLSAccepted && w.chance(0.5) {
				p.tls = w.stageOfNew(p.revision)
			}
			if p.terminating || p.revision != m.granted {
				stages = stages.With(topology.Exactly(at)) // that of its next pod
			}
			at = p.tls
		}
		stages = stages.With(topology.Exactly(at))
	}
	if stages.Highest-stages.Lowest > 1 {
		w.fail(ServersCanConnect, "some are at the stage %d, and some at %d", stages.Lowest, stages.Highest)
	}
	w.tlsStage = stages.Towards(w.tlsGoal)
	w.revision.tls = bootStage(w.tlsStage)
}

func (w *platform) stageOfNew(r revision) topology.TLSStage {
	if r.tls == topology.TLSAccepted {
		return min(max(w.tlsStage, topology.TLSAccepted), topology.TLSUsed)
	}
	return r.tls
}
