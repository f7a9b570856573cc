package sim

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

type operator struct {
	memory            plan.Memory
	observed          plan.Observed
	planned           plan.Desired
	operatorDownUntil int
	// readAt is when the current pass read Kubernetes, and ticksLeft how much longer it may take.
	readAt, ticksLeft int
	// faultAt holds the time of each shard's last fault, and promotedAt that of the last promotion.
	faultAt    [maxShards]int
	promotedAt int
	// agreedAt is the time of the last plan without ReplicaIgnored.
	agreedAt int
}

// pass is one reconciliation. The world moves on between its reads and between its actions.
func (w *world) pass() plan.Plan {
	w.tally["pass"]++
	desired, target := w.desired, w.revision
	next := w.think(desired, w.snapshots[0])
	if slices.ContainsFunc(next.Actions, plan.Action.Disruptive) {
		desired, target = w.desired, w.revision
		next = w.think(desired, w.readKubernetes())
	}
	if w.operatorDies() {
		return next
	}
	w.memory = next.Memory
	w.checkLosses(next)
	w.recordSightings()
	w.logFindings(next.Findings)
	w.takeAnswer(desired, w.observed, next, w.leads)
	for _, action := range next.Actions {
		w.dawdle()
		if w.operatorDies() {
			break
		}
		if !w.stormy || !w.chance(w.faultRate/2) {
			w.execute(action, target)
		}
	}
	return next
}

func (w *world) think(desired plan.Desired, observed plan.Observed) plan.Plan {
	w.readAt, w.ticksLeft, w.owedAtRead = w.now, ticksPerPass, w.owed
	observed.Members = slices.Clone(observed.Members)
	for _, i := range w.rand.Perm(len(observed.Members)) {
		w.dawdle()
		m := &observed.Members[i]
		if s := w.answer(m.Name, m.Pod.IP); s != nil {
			m.Server, m.Weights = w.observe(s), w.weightsOf(s)
		} else {
			m.Silence = "no answer"
		}
	}
	observed.ReplicaIgnored = time.Duration(w.now-w.agreedAt) * tickLength
	w.planned, w.observed = desired, observed
	next := plan.Next(desired, observed, w.memory)
	if !next.ReplicaIgnored {
		w.agreedAt = w.now
	}
	return next
}

// answer is the member's server, if the operator reaches it at that address.
func (w *world) answer(name, ip string) *server {
	for _, s := range w.servers {
		if p := s.pod; p.ip.String() == ip && p.member.name == name && !p.hidden && !p.isolated && w.now >= s.loadedAt {
			return s
		}
	}
	return nil
}

func (w *world) dawdle() {
	if w.ticksLeft > 0 && w.chance(0.04) {
		w.ticksLeft--
		w.tick()
	}
}

func (w *world) operatorDies() bool {
	if !w.stormy || !w.chance(0.03) {
		return false
	}
	w.operatorDownUntil = w.now + w.rand.IntN(10)
	w.event("operator restart", w.operatorDownUntil)
	return true
}

// raced means that the shard met a fault after the pass read it, which no planner can foresee.
func (w *world) raced(shard int) bool { return w.faultAt[shard] > w.readAt }

func (w *world) execute(action plan.Action, target revision) {
	var done bool
	switch m := w.member(action.Member); {
	case action.Verb == plan.Create:
		done = w.create(action, target, w.observed, w.raced(action.Position.Shard))
	case m == nil:
	case action.Verb == plan.Restart:
		w.log("restarting %s", m.name)
		w.checkRestart(m, target)
		m.granted, done = target, true
		w.doom(m)
	case action.Verb == plan.Delete:
		w.checkHandedOver(m)
		m.deleting, m.removed, done = true, true, true
		if volume := w.volumes[m.name]; volume != nil && (m.pod == nil || m.pod.disk != volume) {
			volume.abandoned = true
			if w.raced(m.Shard) {
				w.forfeitVanished()
			}
		}
		w.doom(m)
	default:
		i := slices.IndexFunc(w.observed.Members, func(seen plan.Member) bool { return seen.Name == m.name })
		// A command goes over the connection that was read from, so it never reaches a later process.
		if seen := w.observed.Members[i]; seen.Server != nil {
			s := w.answer(m.name, seen.Pod.IP)
			done = s != nil && s.runID == seen.Server.RunID && w.command(s, action)
		}
		if w.raced(m.Shard) {
			w.forfeitVanished()
		}
	}
	if done {
		w.tally[string(action.Verb)]++
	}
	if w.trace != nil {
		w.log("%s %s %s%s %s%s discard=%t: done %t", action.Verb, action.Member, action.IP, action.ID, action.Slots, action.Mode, action.DiscardData, done)
	}
	w.checkCopies(string(action.Verb))
}

func (w *world) doom(m *member) {
	if m.pod != nil && w.raced(m.Shard) {
		m.pod.blameless = true
	}
}

// command reports whether the server accepted it.
func (w *world) command(s *server, action plan.Action) bool {
	id := nodeID(slices.Index(w.ids, action.ID))
	switch e := s.find(id); action.Verb {
	case plan.Meet:
		s.meeting = append(s.meeting, handshake{ip: parseAddress(action.IP), ends: w.now + nodeTimeout})
	case plan.Forget:
		if e == nil || e == s.me || s.follows(id) {
			return false
		}
		s.drop(id)
		s.banned[id] = w.now + banTicks
	case plan.Replicate:
		if e == nil || e == s.me || !e.primary || (s.me.primary && (s.me.owns() || s.data.count() > 0)) {
			return false
		}
		wasPrimary := s.me.primary
		s.follow(e)
		w.announce(s)
		if wasPrimary && w.chance(0.1) {
			w.overtake(s)
		}
	case plan.Detach:
		return w.reset(s)
	case plan.AddSlots:
		i := slices.IndexFunc(w.observed.Members, func(seen plan.Member) bool { return seen.Name == action.Member })
		stale := w.observed.Members[i].Server.View.Assigned().Intersect(action.Slots)
		for _, e := range s.view {
			e.slots = e.slots.Without(stale)
		}
		return w.addSlots(s, action.Slots)
	case plan.Migrate:
		return w.startMigration(s, id, action.Slots)
	case plan.Weigh:
		w.weigh(s)
	case plan.CancelMigration:
		return w.cancelMigrations(s)
	case plan.RaiseEpoch:
		s.bumpEpoch()
	case plan.Failover:
		return w.startFailover(s, action.Mode)
	default:
		panic("the model lacks the verb " + action.Verb)
	}
	return true
}

func (w *world) reset(s *server) bool {
	if s.me.primary && s.data.count() > 0 {
		return false
	}
	*s.me = entry{id: s.me.id, ip: s.me.ip, primary: true, shard: nodeID(-w.now), epoch: s.me.epoch}
	s.view, s.data, s.upstream = []*entry{s.me}, dataset{}, nil
	w.save(s)
	return true
}

func (w *world) addSlots(s *server, slots topology.Slots) bool {
	if !s.me.primary {
		return false
	}
	s.bumpEpoch()
	if slices.ContainsFunc(s.view, func(e *entry) bool { return e.slots.Overlaps(slots) }) {
		return false
	}
	s.seize(s.me, slots)
	w.beginServing(s, slots)
	return true
}

func (w *world) startFailover(s *server, mode topology.FailoverMode) bool {
	if s.me.primary {
		return false
	}
	if mode == topology.FailoverTakeover {
		w.checkTakeover(s)
		return w.tryFailover(s, mode, byOperator)
	}
	s.failover, s.failoverEnds = mode, w.now+2
	return true
}
