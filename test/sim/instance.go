package sim

import (
	"reflect"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

// A Valkey's safety rests on timers, so its ticks have a length: the agent's poll interval.
const (
	second     = 4
	tickLength = time.Second / second
	// settleLimit is well beyond the server's repl-timeout, the longest timer that there is.
	settleLimit = 240 * second
	// maxIndices leaves room for members that step around strays, while an index stays one digit.
	maxIndices = 10
)

// instance is the model of a Valkey.
type instance struct {
	*platform
	manualFailover bool
	controller
	service
	history
	// processes are the running servers. orphans are pods that were deleted by force, and have yet to stop.
	processes []*process
	orphans   []*pod
	// saveRate is the chance that a server saves a snapshot in a tick.
	saveRate float64
	serial   int
}

func newInstance(seed uint64, tally Tally) *instance {
	w := &instance{}
	w.platform = newPlatform(seed, tally, w)
	w.desired = plan.Desired{
		Naming: topology.Naming{Owner: "v", Mode: agent.ModeReplication}, Replicas: w.rand.IntN(maxReplicas + 2), Volumes: w.chance(0.5), GracePeriod: time.Minute,
	}
	w.manualFailover, w.executor = w.chance(0.2), &execute.Replication{Clock: w}
	w.appendOnly, w.class = w.chance(0.5), plan.OneIf(w.desired.Volumes)
	w.faultRate = []float64{0, 0.005, 0.015, 0.05}[w.rand.IntN(4)]
	w.saveRate = []float64{0, 0.02}[w.rand.IntN(2)]
	for i := range w.clients {
		w.clients[i] = client{lag: w.rand.IntN(proxyLag + 1), keeps: i > 0}
	}
	return w
}

func (w *instance) play() {
	w.log("mode None %t, %+v, appendonly %t, fault rate %v", w.manualFailover, w.desired, w.appendOnly, w.faultRate)
	if w.chance(0.85) {
		w.settle()
		if w.chance(0.5) {
			w.drill()
		}
	}
	w.stormy = true
	for end := w.now + (10+w.rand.IntN(70))*second; w.now < end; {
		w.step()
	}
	w.calm()
	w.settle()
	w.checkShape()
	w.checkAnswered()
	for before, end := w.memory, w.now+3*second; w.now < end; {
		if next := w.step(); next != nil && (len(next.Actions)+len(next.Findings)+len(next.Losses) > 0 || !reflect.DeepEqual(next.Memory, before)) {
			w.fail(ThenDoesNothing, "planned %+v after %+v", *next, before)
		}
	}
	w.changeInPlace()
}

func (w *instance) advance() { w.step() }

func (w *instance) killOperator() { w.restartOperator(w.rand.IntN(4 * second)) }

func (w *instance) primaryOf(p *pod) *pod {
	if p.process == nil || p.process.upstream == nil {
		return nil
	}
	return p.process.upstream.pod
}

// step is a tick, and a pass if one is due.
func (w *instance) step() *replication.Plan {
	w.tick()
	if w.now < max(w.downUntil, w.apiDownUntil, w.nextPass) {
		return nil
	}
	next := w.pass()
	w.nextPass = w.now + 1 + w.rand.IntN(3)
	return &next
}

// settle runs until the planner has had nothing to do or say for longer than any link can hide its end.
func (w *instance) settle() {
	for busyAt, end := w.now, w.now+settleLimit; w.now < busyAt+5*second; {
		next := w.step()
		if w.now <= max(w.downUntil, w.apiDownUntil) {
			busyAt = w.now
		}
		if next == nil {
			continue
		}
		if len(next.Actions)+len(next.Findings)+len(w.orphans)+w.cacheLag > 0 {
			busyAt = w.now
		}
		w.personRepairsFiles()
		w.personChooses(next.Findings)
		w.personDeletesStrays(next.Findings)
		if w.now > end {
			w.fail(Converges, "still %v", next.Findings)
		}
	}
}

// tick lets everything but the reconciler take one step.
func (w *instance) tick() {
	w.now++
	if w.stormy {
		w.disturb()
	}
	w.runPods()
	w.runOrphans()
	w.serveClients()
	for _, s := range w.processes {
		w.replicate(s)
	}
	for _, s := range w.processes {
		w.poll(s)
	}
	w.probe()
	w.publish()
}

// Sleep implements execute.Clock.
func (w *instance) Sleep(time.Duration) { w.tick() }

// since counts in whole seconds of the clock, as the server does.
func (w *instance) since(tick int) time.Duration {
	return time.Duration(w.now/second-tick/second) * time.Second
}

func (w *instance) unique() int {
	w.serial++
	return w.serial
}

// checkShape compares a Valkey that the planner calls settled with the truth.
func (w *instance) checkShape() {
	if want := 1 + w.desired.Replicas; len(w.members) != want || len(w.processes) != want {
		w.fail(Converges, "%d members and %d servers, want %d", len(w.members), len(w.processes), want)
	}
	leader := w.leader
	if !slices.Contains(w.processes, leader) || !leader.primary || w.selector != leader.pod.member.name || !leader.data.includes(w.owed) {
		w.fail(Converges, "the Service points at %s, and the last primary was %v", w.selector, leader)
	}
	for _, s := range w.processes {
		if s.pod.revision != w.revision || !s.pod.ready || (s != leader && (s.upstream != leader || !slices.Contains(w.readers, s.pod.member.name))) {
			w.fail(Converges, "%v is outdated, not ready, or no replica in service", s)
		}
	}
	for _, c := range w.clients {
		if c.server != nil && c.server != leader {
			w.fail(NoClientLeft, "one is connected to %v", c.server)
		}
	}
	if w.unreported {
		w.fail(ReportsLoss, "every copy was lost")
	}
}

func (w *instance) describe() {
	w.log("desired %+v at revision %v, strays %v, memory %+v, owed %v", w.desired, w.revision, w.strays, w.memory, w.owed)
	for _, m := range w.observed.Members {
		w.log("read %s: %+v %+v%s", m.Name, m.Pod, m.Silence, flags(map[string]bool{"deleting": m.Deleting, "outdated": m.AwaitsRestart, "restarting": m.Restarting}))
		if s := w.observed.Servers[m.Name]; s != nil {
			w.log("    %+v", *s)
		}
	}
	for _, s := range w.processes {
		w.log("%v: primary %t, linked to %v%s", s, s.primary, s.upstream,
			flags(map[string]bool{"hidden": s.pod.hidden, "severed": s.pod.severed, "isolated": s.pod.isolated, "frozen": s.frozen}))
	}
}
