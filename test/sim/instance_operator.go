package sim

import (
	"context"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

const commandTimeout = 2 * second

// controller is what lies around the real executor: reads that lag, a status that is stored, and a process that dies.
type controller struct {
	executor                          *execute.Replication
	memory                            replication.Memory
	downUntil, apiDownUntil, nextPass int
	// life changes when the operator restarts, which ends the pass under way.
	life, passLife int

	// The rest is about the current pass. conns are the servers that answered, and held what each had then.
	readAt   int
	planned  replication.Desired
	observed replication.Observed
	conns    map[string]*process
	held     map[*process]*write
	// switching means that the action under way is a switchover.
	switching bool
}

func (w *instance) restartOperator(downFor int) {
	w.trouble()
	w.life, w.executor, w.downUntil = w.life+1, &execute.Replication{Clock: w}, w.now+downFor
	for _, p := range w.pods() {
		p.heardAt, p.silentAt = time.Time{}, 0
	}
	w.event("operator restart", w.downUntil)
}

// goesOn lets time pass between two steps, and reports whether the operator has lived through it.
func (w *instance) goesOn(risk float64) bool {
	if w.chance(0.05) {
		w.tick()
	}
	if w.stormy && w.chance(risk*w.faultRate) {
		w.restartOperator(w.rand.IntN(12 * second))
	}
	return w.life == w.passLife
}

func hangs(p *pod) bool { return p.hidden || p.isolated || (p.process != nil && p.process.frozen) }

// reaches sends the server a command.
func (w *instance) reaches(s *process) bool {
	// An operator that has restarted needs a new connection.
	if s == nil || s.exited || hangs(s.pod) || (s.closed && s.pod.heardAt.IsZero()) {
		return false
	}
	s.operatorAt, s.pod.heardAt = w.now, w.Now()
	return true
}

// probe is the background observer.
func (w *instance) probe() {
	if w.now < w.downUntil {
		w.trouble()
		return
	}
	if w.now < w.apiDownUntil {
		w.trouble()
	}
	for _, m := range w.members {
		switch p := m.pod; {
		case p == nil:
		case !hangs(p):
			if p.silentAt != 0 || (w.now+m.Index)%second == 0 {
				w.reaches(p.process)
			}
			p.silentAt = 0
		case p.silentAt == 0:
			p.silentAt = w.now
		}
	}
}

// pass is one reconciliation. The world moves on between its reads and between its steps.
func (w *instance) pass() replication.Plan {
	w.tally["pass"]++
	w.passLife = w.life
	target := w.revision
	next := w.think(w.snapshots[0])
	if w.life == w.passLife && next.Disruptive() {
		target = w.revision
		next = w.think(w.readKubernetes())
	}
	if !w.goesOn(0.1) {
		return next
	}
	w.logFindings(next.Findings)
	w.judgePlan(next)
	defer w.excuseLastDisconnect(next)
	w.memory, w.readers = next.Memory, next.Readers
	w.takeAnswer(w.planned.Desired, w.observed.Observed, next.Plan, func(m *member) bool { return w.leader.pod.member == m || w.ledAt >= w.readAt })
	if !w.goesOn(0.1) {
		return next
	}
	w.route()
	// Members are acted on side by side, so in any order.
	failed := map[string]bool{}
	order := w.rand.Perm(maxIndices)
	actions := slices.Clone(next.Actions)
	slices.SortStableFunc(actions, func(a, b plan.Action) int {
		return order[a.Member[len(a.Member)-1]-'0'] - order[b.Member[len(b.Member)-1]-'0']
	})
	for _, action := range actions {
		if !failed[action.Member] && w.goesOn(0.5) {
			done := w.perform(action, target)
			if failed[action.Member] = !done; done {
				w.tally[action.Verb()]++
			}
			if action.Verb() != "Disconnect" {
				w.log("%s %s %+v: done %t", action.Verb(), action.Member, action.Step, done)
			}
		}
	}
	if w.life == w.passLife {
		for _, m := range w.admitEvictions(next.Plan) {
			w.doom(m)
		}
	}
	return next
}

func (w *instance) think(read plan.Observed) replication.Plan {
	w.readAt, w.conns, w.held = w.now, map[string]*process{}, map[*process]*write{}
	w.planned = replication.Desired{Desired: w.desired, ManualFailover: w.manualFailover}
	read.Members = slices.Clone(read.Members)
	w.observed = replication.Observed{Observed: read, Servers: map[string]*topology.ReplicatedServer{}}
	executor, memory, probes := w.executor, w.memory, map[string]execute.Probe{}
	var slow []*plan.Member
	for _, i := range w.rand.Perm(len(read.Members)) {
		if w.chance(0.03) {
			w.tick()
		}
		m := &read.Members[i]
		if p := w.podAt(m); p != nil && hangs(p) && (p.silentAt == 0 || w.now < p.silentAt+commandTimeout) {
			slow = append(slow, m)
		} else {
			probes[m.Name] = w.read(m)
		}
	}
	// What the others said grows old while a silent server is waited for.
	for end := w.now + commandTimeout; len(slow) > 0 && w.now < end; {
		w.tick()
	}
	for _, m := range slow {
		probes[m.Name] = w.read(m)
	}
	return executor.Plan(w.planned, w.observed, probes, memory)
}

func (w *instance) podAt(m *plan.Member) *pod {
	for _, p := range w.addresses[:32] {
		if p != nil && p.ip.String() == m.Pod.IP && p.member.name == m.Name {
			return p
		}
	}
	return nil
}

// read asks one server.
func (w *instance) read(m *plan.Member) execute.Probe {
	p := w.podAt(m)
	if p == nil {
		return execute.Probe{Ended: w.Now()}
	}
	if s := p.process; w.reaches(s) && (w.now < s.loadedAt || !s.named) {
		m.Silence.Kind = topology.SilenceLoading
	} else if w.reaches(s) {
		w.observed.Servers[m.Name], w.conns[m.Name], w.held[s] = w.observe(s), s, s.data
	}
	return execute.Probe{Ended: w.Now(), Heard: p.heardAt}
}

func (w *instance) route() {
	if w.memory.Primary == "" {
		return
	}
	if w.selector != w.memory.Primary {
		w.selector = w.memory.Primary
		w.executor.Routed("")
		w.event("Service moved", w.selector)
	}
	w.executor.Routed(w.selector)
}

func (w *instance) perform(action plan.Action, target revision) bool {
	m := w.member(action.Member)
	if create, ok := action.Step.(plan.Create); ok {
		return w.create(action.Member, create, target, w.observed.Observed, false)
	} else if m == nil {
		return false
	} else if w.changePod(m, action.Step, target) {
		return true
	}
	switch action.Step.(type) {
	case plan.Restart:
		w.doom(m)
		m.grant(target)
		return true
	case plan.Delete, plan.Replace:
		w.doom(m)
		m.deleting, m.removed = true, true
		return true
	}
	conns := map[string]execute.ReplicatedConn{}
	for name, s := range w.conns {
		conns[name] = replicatedConn{w, s.pod}
	}
	step, switching := action.Step.(replication.SwitchOver)
	w.switching = switching
	err := w.executor.Perform(context.Background(), conns, action)
	if err != nil && switching {
		w.failedHandOvers++
	}
	if err != nil && switching && !w.conns[step.From].primary {
		w.event("switchover left halfway", step.From)
	}
	return err == nil
}
