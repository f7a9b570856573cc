package sim

import (
	"context"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/topology"
)

// operator is what lies around the real executor: reads that lag, a status that is stored, and a process that dies.
type operator struct {
	executor          *execute.Cluster
	memory            cluster.Memory
	observed          cluster.Observed
	planned           cluster.Desired
	operatorDownUntil int
	// readAt is when the current pass read Kubernetes, and ticksLeft how much longer it may take.
	readAt, ticksLeft int
	// faultAt holds the time of each shard's last fault, and promotedAt that of the last promotion.
	faultAt    [maxShards]int
	promotedAt int
}

// pass is one reconciliation. The world moves on between its reads and between its actions.
func (w *world) pass() cluster.Plan {
	w.tally["pass"]++
	target := w.revision
	next := w.think(w.snapshots[0])
	if next.Disruptive() {
		target = w.revision
		next = w.think(w.readKubernetes())
	}
	if w.operatorDies() {
		return next
	}
	w.memory = next.Memory
	w.checkLosses(next.Plan)
	w.recordSightings()
	w.logFindings(next.Findings)
	w.takeAnswer(w.planned.Desired, w.observed.Observed, next.Plan, w.leads)
	failed := map[string]bool{}
	for _, action := range next.Actions {
		if w.dawdle(); w.operatorDies() {
			return next
		}
		failed[action.Member] = failed[action.Member] || (w.stormy && w.chance(w.faultRate/2)) || !w.execute(action, target)
	}
	for _, m := range w.admitEvictions(next.Plan) {
		w.checkHandedOver(m)
		w.doom(m)
	}
	return next
}

func (w *world) think(read plan.Observed) cluster.Plan {
	w.readAt, w.ticksLeft, w.owedAtRead = w.now, ticksPerPass, w.owed
	w.planned = cluster.Desired{Desired: w.desired, Shards: w.shards, SpreadPrimaries: w.spread, LastRequested: w.lastRequested}
	observed := cluster.Observed{Observed: read, Servers: map[string]*topology.ClusterServer{}}
	for _, i := range w.rand.Perm(len(read.Members)) {
		w.dawdle()
		if s := w.answer(read.Members[i].Name, read.Members[i].Pod.IP); s != nil {
			observed.Servers[read.Members[i].Name] = w.observe(s)
		}
	}
	w.observed = observed
	return w.executor.Plan(w.planned, observed, w.memory)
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
	w.operatorDownUntil, w.executor = w.now+w.rand.IntN(10), &execute.Cluster{Clock: w}
	w.event("operator restart", w.operatorDownUntil)
	return true
}

// raced means that the shard met a fault after the pass read it, which no planner can foresee.
func (w *world) raced(shard int) bool { return w.faultAt[shard] > w.readAt }

func (w *world) execute(action plan.Action, target revision) (done bool) {
	m := w.member(action.Member)
	if create, ok := action.Step.(plan.Create); ok {
		done = w.create(action.Member, create, target, w.observed.Observed, w.raced(create.Position.Shard))
	} else if m != nil {
		done = w.perform(m, action, target)
	}
	if done {
		w.tally[action.Verb()]++
	}
	w.log("%s %s %+v: done %t", action.Verb(), action.Member, action.Step, done)
	w.checkCopies(action.Verb())
	return done
}

func (w *world) perform(m *member, action plan.Action, target revision) bool {
	if w.changePod(m, action.Step, target) {
		return true
	}
	switch action.Step.(type) {
	case plan.Restart:
		w.checkRestart(m, target)
		m.grant(target)
	case plan.Delete, plan.Replace:
		w.checkHandedOver(m)
		m.deleting, m.removed = true, true
		if volume := w.volumes[m.name]; volume != nil && (m.pod == nil || m.pod.disk != volume) {
			volume.abandoned = true
			if w.raced(m.Shard) {
				w.forfeitVanished()
			}
		}
	default:
		i := slices.IndexFunc(w.observed.Members, func(seen plan.Member) bool { return seen.Name == m.name })
		// A command goes over the connection that was read from, so it never reaches a later process.
		s := w.answer(m.name, w.observed.Members[i].Pod.IP)
		done := s != nil && s.runID == w.observed.Servers[m.name].RunID && w.executor.Perform(context.Background(), clusterConn{w, s}, action) == nil
		if w.raced(m.Shard) {
			w.forfeitVanished()
		}
		return done
	}
	w.doom(m)
	return true
}

func (w *world) doom(m *member) {
	if m.pod != nil && w.raced(m.Shard) {
		m.pod.blameless = true
	}
}
