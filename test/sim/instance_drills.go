package sim

// A drill comes before the storm. It is either one fault, after which the operator is held to the
// time that it promises, or an order of faults that chance would seldom find.

func (w *instance) drill() {
	if w.desired.Replicas == 0 {
		w.growAndCrash()
		return
	}
	old := w.leader
	p := old.pod
	switch drill := w.rand.IntN(14); drill {
	case 0:
		w.event("drill: crash", old)
		w.kill(p)
		w.awaitSuccessor(old, 5*second)
	case 1:
		w.loseMachine(p)
		w.awaitSuccessor(old, 15*second)
	case 2:
		w.event("drill: frozen", old)
		old.frozen = true
		w.awaitSuccessor(old, 15*second)
	case 3:
		w.event("drill: cut off from everything", old)
		p.isolated, p.severed, p.followed = true, true, w.chance(0.5)
		w.awaitSuccessor(old, 15*second)
	case 4:
		w.event("drill: evicted", old)
		p.terminating, p.blameless = true, true
		w.awaitSuccessor(old, 3*second)
	case 5:
		w.event("drill: cut off from the operator", old)
		p.hidden = true
		if w.endure(15 * second); !old.primary {
			w.fail(NoNeedlessFailover, "%v has stepped down", old)
		}
	case 6, 7:
		w.event("drill: cut off from its replicas, and later from the operator", old)
		if p.severed = true; drill == 7 {
			w.loseAPI(10 * second)
		}
		w.endure(10*second - 1)
		p.hidden = true
		w.endure(12 * second)
	case 8:
		w.event("drill: deleted by force, and still running", old)
		p.isolated = true
		w.deleteByForce(p)
		w.endure(25 * second)
	case 9, 10:
		w.evictAheadOfReplicas(old)
	case 11:
		w.crashAfterSwitchOver(old)
	default:
		w.leaveStaleReplica(old)
	}
}

func (w *instance) endure(ticks int) {
	for end := w.now + ticks; w.now < end; w.step() {
		w.trouble()
	}
}

func (w *instance) awaitSuccessor(old *process, limit int) {
	w.forfeitVanished()
	if w.manualFailover {
		w.endure(limit)
		return
	}
	for end := w.now + limit; w.leader == old || w.selector != w.leader.pod.member.name; w.endure(1) {
		if w.now > end {
			w.fail(FailsOver, "%v has no successor after %d s", old, limit/second)
		}
	}
}

// evictAheadOfReplicas stops a primary whose replicas are too far behind to take over. With a volume, that may lose nothing.
func (w *instance) evictAheadOfReplicas(old *process) {
	if !w.desired.Volumes {
		return
	}
	w.event("drill: evicted with its replicas far behind", old)
	for _, p := range w.pods() {
		p.slow = p != old.pod
	}
	for end := w.now + 8*second; w.now < end; {
		w.step()
	}
	old.pod.terminating = true
	for end := w.now + 10*second; w.now < end && w.leader == old; {
		w.step()
	}
	for _, p := range w.pods() {
		p.slow = false
	}
}

// crashAfterSwitchOver kills a new primary that the former one follows, before that one's agent has noticed.
func (w *instance) crashAfterSwitchOver(old *process) {
	w.event("drill: a crash right after a switchover", old)
	w.ask(w.readers[0])
	old.stalled, old.pod.slow = true, true
	w.endure(3 * second)
	w.kill(w.leader.pod)
	w.forfeitVanished()
	w.endure(2 * second)
	old.stalled, old.pod.slow = false, false
}

// leaveStaleReplica kills the primary when only a replica that fell behind can be reached.
func (w *instance) leaveStaleReplica(old *process) {
	stale := w.processes[0]
	if stale == old {
		stale = w.processes[1]
	}
	w.event("drill: only a stale replica is left", stale)
	stale.pod.severed = true
	if w.chance(0.25) {
		// Its link has just timed out.
		w.endure(replTimeout + second)
	} else {
		w.endure(10 * second)
	}
	for _, s := range w.processes {
		s.pod.hidden = s != stale && s != old
	}
	w.kill(old.pod)
	w.forfeitVanished()
	w.endure(5 * second)
}

// growAndCrash gives a lone server a replica, and kills it at some point on the way.
func (w *instance) growAndCrash() {
	w.event("drill: a first replica, and a crash", w.leader)
	w.desired.Replicas = 1
	w.endure(w.rand.IntN(6 * second))
	w.kill(w.leader.pod)
	w.forfeitVanished()
	w.endure(5 * second)
}
