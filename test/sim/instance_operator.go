package sim

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// This file follows controllers/internal/nodeset, controllers/valkey, controllers/internal/observer and valkey.SwitchOver.

const (
	commandTimeout  = 2 * second
	switchOverRest  = 3 * second
	pauseLimit      = 3 * second
	requestAttempts = 3
)

type controller struct {
	memory plan.Memory
	clocks
	downUntil, apiDownUntil, nextPass int
	// life changes when the operator restarts, which ends the pass under way.
	life, passLife int

	// The rest is about the current pass. conns are the servers that answered, and held what each had then.
	readAt   int
	planned  plan.Desired
	observed plan.Observed
	conns    map[string]*process
	held     map[*process]*write
}

// clocks are lost with the operator.
type clocks struct {
	contacts                      map[string]*contacts
	routedTo                      string
	routedAt, vacantAt, restUntil int
	// failures counts the switchovers that have failed since request was made.
	request  *plan.Request
	failures int
}

type contacts struct{ operator, primary topology.Contact }

func (w *instance) restartOperator(downFor int) {
	w.trouble()
	w.life, w.clocks, w.downUntil = w.life+1, clocks{}, w.now+downFor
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
	if s == nil || s.exited || hangs(s.pod) {
		return false
	}
	s.operatorAt, s.pod.heardAt = w.now, w.clock()
	return true
}

func (w *instance) pulse() {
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
func (w *instance) pass() plan.Plan {
	w.tally["pass"]++
	w.passLife = w.life
	target := w.revision
	next := w.think(w.snapshots[0])
	if w.life == w.passLife && slices.ContainsFunc(next.Actions, plan.Action.Disruptive) {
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
	w.takeAnswer(w.planned, w.observed, next, func(m *member) bool { return w.leader.pod.member == m || w.ledAt >= w.readAt })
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
				w.tally[string(action.Verb)]++
			}
			if action.Verb != plan.Disconnect {
				w.log("%s %s %s%s %v discard=%t: done %t", action.Verb, action.Member, action.IP, action.ID, action.Config, action.DiscardData, done)
			}
		}
	}
	return next
}

func (w *instance) think(observed plan.Observed) plan.Plan {
	if w.request != w.desired.Request {
		w.request, w.failures = w.desired.Request, 0
	}
	if w.request != nil && w.request.Member != w.memory.Shards[0].Primary && w.failures >= requestAttempts {
		w.event("request given up", w.request.Member)
		w.desired.Request = nil
	}
	w.readAt, w.planned, w.conns, w.held = w.now, w.desired, map[string]*process{}, map[*process]*write{}
	before, known := w.memory, w.contacts
	observed.Members = slices.Clone(observed.Members)
	contacts := map[string]*contacts{}
	var slow []int
	for _, i := range w.rand.Perm(len(observed.Members)) {
		if w.chance(0.03) {
			w.tick()
		}
		m := &observed.Members[i]
		if p := w.podAt(m); p != nil && hangs(p) && (p.silentAt == 0 || w.now < p.silentAt+commandTimeout) {
			slow = append(slow, i)
		} else {
			contacts[m.Name] = w.read(m, known[m.Name])
		}
	}
	// What the others said grows old while a silent server is waited for.
	for end := w.now + commandTimeout; len(slow) > 0 && w.now < end; {
		w.tick()
	}
	for _, i := range slow {
		m := &observed.Members[i]
		contacts[m.Name] = w.read(m, known[m.Name])
	}
	if w.routedTo != "" && w.routedTo == before.Shards[0].Primary {
		observed.Routed = time.Duration(w.now-w.routedAt) * tickLength
	}
	if w.vacantAt != 0 {
		observed.Vacant = time.Duration(w.now-w.vacantAt) * tickLength
	}
	w.observed = observed
	next := plan.Next(w.planned, observed, before)
	if w.life != w.passLife {
		return next
	}
	w.contacts = contacts
	if isSwitchOver := func(a plan.Action) bool { return a.Verb == plan.SwitchOver }; w.now < w.restUntil && slices.ContainsFunc(next.Actions, isSwitchOver) {
		next.Actions = slices.DeleteFunc(next.Actions, isSwitchOver)
		next.Memory.Reign.LastTerm, next.Memory.Reign.Successor, next.Losses = before.Reign.LastTerm, before.Reign.Successor, nil
	}
	if next.Served {
		w.vacantAt = 0
	} else if w.vacantAt == 0 {
		w.vacantAt = w.now
	}
	return next
}

func (w *instance) podAt(m *plan.Member) *pod {
	for _, p := range w.addresses[:32] {
		if p != nil && p.ip.String() == m.Pod.IP && p.member.name == m.Name {
			return p
		}
	}
	return nil
}

// read asks one server, and keeps its clocks.
func (w *instance) read(m *plan.Member, c *contacts) *contacts {
	now := w.clock()
	if c == nil {
		c = &contacts{}
		c.operator.Touch(now)
	}
	m.Silence = "no answer"
	if p := w.podAt(m); p != nil {
		if s := p.process; w.reaches(s) {
			if m.Loading = w.now < s.loadedAt || !s.named; !m.Loading {
				m.Server, w.conns[m.Name], w.held[s] = w.observe(s), s, s.data
			}
		}
		if !p.heardAt.IsZero() {
			c.operator.Heard(p.heardAt, 0)
		}
	}
	c.primary.Follow(now, m.Server, (m.Pod.ServerDown && !m.Pod.Lingering) || m.Loading)
	m.OperatorLost, m.PrimaryLost = c.operator.Lost(now), c.primary.Lost(now)
	return c
}

func (w *instance) route() {
	primary := w.memory.Shards[0].Primary
	if primary == "" {
		return
	}
	if w.selector != primary {
		w.selector, w.routedTo = primary, ""
		w.event("Service moved", primary)
	}
	if w.routedTo != primary {
		w.routedTo, w.routedAt = primary, w.now
	}
}

func (w *instance) perform(action plan.Action, target revision) bool {
	m := w.member(action.Member)
	switch {
	case action.Verb == plan.Create:
		return w.create(action, target, w.observed, false)
	case m == nil:
		return false
	case action.Verb == plan.Restart:
		w.doom(m)
		m.granted = target
		return true
	case action.Verb == plan.Delete:
		w.doom(m)
		m.deleting, m.removed = true, true
		return true
	case action.Verb == plan.SwitchOver:
		done := w.switchOver(w.conns[action.ID], w.conns[m.name], action.Config)
		if !done && w.life == w.passLife {
			w.restUntil, w.failures = w.now+switchOverRest, w.failures+1
		}
		return done
	case action.Verb == plan.Promote:
		s := w.conns[m.name]
		return w.send(s, func() {}) && !s.word.Stopping && w.promote(s, action.Config, false)
	}
	// A connection dials again by itself, and so may reach a later process in the same pod.
	s := w.conns[m.name].pod.process
	return w.send(s, func() {
		switch action.Verb {
		case plan.SetPrimaryConfig:
			s.config = action.Config
		case plan.Follow:
			w.replicaOf(s, parseAddress(action.IP))
		case plan.Hold:
			w.replicaOf(s, 0)
		case plan.Disconnect:
			w.disconnect(s)
		default:
			panic("the model lacks the verb " + action.Verb)
		}
	})
}

// send reports whether the command was seen to succeed. It may be lost on its way there, or back.
func (w *instance) send(s *process, command func()) bool {
	if w.life != w.passLife || !w.reaches(s) || !w.responds(s) {
		return false
	}
	if !w.stormy || !w.chance(w.faultRate) {
		command()
		return true
	}
	if w.trouble(); w.chance(0.5) {
		w.event("reply lost", s)
		command()
	}
	return false
}

func (w *instance) promote(s *process, config agent.PrimaryConfig, planned bool) bool {
	return w.send(s, func() { s.config = config }) && w.goesOn(2) && w.send(s, func() {
		if !s.primary {
			w.replicaOfNoOne(s)
			w.crown(s, planned)
		}
	})
}

func (w *instance) switchOver(primary, heir *process, config agent.PrimaryConfig) bool {
	inStep := func() bool {
		return w.send(primary, func() {}) && w.send(heir, func() {}) && heir.word.Live && !heir.word.Stopping && heir.id == primary.id
	}
	catchUp := func() bool {
		for end := w.now + second; w.now <= end && w.goesOn(2) && inStep(); w.tick() {
			if w.receive(heir); heir.offset >= primary.offset {
				return true
			}
		}
		return false
	}
	if !inStep() || primary.offset-heir.offset > topology.NearEnough || !w.send(primary, func() { primary.pausedUntil = max(primary.pausedUntil, w.now+pauseLimit) }) {
		return false
	}
	done := catchUp() && w.goesOn(2) && w.send(primary, func() { w.replicaOf(primary, 0) }) && catchUp() && w.promote(heir, config, true)
	if !done && !primary.primary {
		w.event("switchover left halfway", primary)
	}
	w.send(primary, func() { primary.pausedUntil = 0 })
	return done
}
