// Package sim drives the real planner through a seeded model of Valkey, the agent and Kubernetes.
//
// A run has two halves. In the first, the spec changes and things break at random. In the second
// everything is left alone, and the cluster must reach its desired shape and then stay still.
// The same seed always gives the same run.
package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
)

// Times are in ticks. Only their order matters: a pass is shorter than a timeout, and that than a ban.
const (
	ticksPerPass = 2
	nodeTimeout  = 5
	banTicks     = 20
	calmLimit    = 600
	stillPasses  = 8
)

// Rule names what a run must uphold.
type Rule string

// The rules.
const (
	KeepsData       Rule = "keeps data"
	OnePrimary      Rule = "no takeover from a running primary"
	ReplicasFirst   Rule = "a primary hands over before it goes"
	OneCopyOut      Rule = "one copy of a shard out at a time"
	ParallelLimit   Rule = "no more shards out than allowed"
	CanaryFirst     Rule = "canary first"
	ReportsLoss     Rule = "reports a loss"
	NoFalseLoss     Rule = "reports no false loss"
	LeavesStrays    Rule = "leaves strays alone"
	Converges       Rule = "converges"
	ThenDoesNothing Rule = "then does nothing"
)

// Violation is a broken rule.
type Violation struct {
	Seed   uint64
	Rule   Rule
	Detail string
}

func (v *Violation) Error() string { return fmt.Sprintf("seed %d: %s: %s", v.Seed, v.Rule, v.Detail) }

// Tally counts what happened, by kind of event, so that a test can tell that runs are not idle.
type Tally map[string]int

type world struct {
	seed  uint64
	rand  *rand.Rand
	now   int
	tally Tally
	trace *strings.Builder

	desired    plan.Desired
	revision   revision
	appendOnly bool
	// stormy is true in the first half of a run; faultRate is then the chance of a fault in each tick.
	stormy    bool
	faultRate float64
	calmSince int

	kubernetes
	operator
	ledger
	// servers are the running processes, and ids every node ID that there ever was.
	servers []*server
	ids     []string
	jobs    []*job
}

// Run simulates one seed and adds its events to the tally. It returns nil if every rule held.
func Run(seed uint64, tally Tally) *Violation { return newWorld(seed, tally).run() }

// Trace tells the story of one seed, up to its violation if it has one.
func Trace(seed uint64) string {
	w := newWorld(seed, Tally{})
	w.trace = &strings.Builder{}
	if violation := w.run(); violation != nil {
		w.describe()
		w.log("%v", violation)
	}
	return w.trace.String()
}

func newWorld(seed uint64, tally Tally) *world {
	w := &world{seed: seed, tally: tally, rand: rand.New(rand.NewPCG(seed, 0))}
	w.desired = plan.Desired{
		Name: "c", Shards: 1 + w.rand.IntN(maxShards), Replicas: w.rand.IntN(maxReplicas + 1),
		Volumes: w.chance(0.5), MaxParallelShards: 1 + w.rand.IntN(3),
	}
	w.appendOnly = w.chance(0.3)
	w.faultRate = []float64{0, 0.04, 0.12, 0.3}[w.rand.IntN(4)]
	w.volumes = map[string]*disk{}
	return w
}

func (w *world) run() (violation *Violation) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Violation:
			violation = cause
		default:
			panic(fmt.Sprintf("seed %d: %v", w.seed, cause))
		}
	}()
	w.log("%+v, appendonly %t, fault rate %v", w.desired, w.appendOnly, w.faultRate)
	// Most runs start from a formed cluster; the rest are disturbed while it forms.
	if w.chance(0.8) {
		w.settle()
	}
	w.stormy = true
	for end := w.now + 20 + w.rand.IntN(60); w.now < end; {
		w.tick()
		if w.now >= w.operatorDownUntil {
			w.pass()
		}
	}
	w.calm()
	w.settle()
	w.checkShape()
	w.checkStillness()
	return nil
}

// settle runs until the planner has had nothing to do or say for longer than any delay in the model.
func (w *world) settle() {
	for quiet, end := 0, w.now+calmLimit; quiet <= nodeTimeout+1; {
		w.tick()
		next := w.pass()
		if quiet++; len(next.Actions)+len(next.Findings) > 0 || w.cacheLag > 0 {
			quiet = 0
		}
		w.personDeletesStrays(next.Findings)
		if w.now > end {
			w.fail(Converges, "still %v", next.Findings)
		}
	}
}

// tick lets everything but the operator take one step.
func (w *world) tick() {
	w.now++
	if w.stormy {
		w.disturb()
	}
	w.runPods()
	w.gossip()
	w.replicate()
	w.elect()
	w.migrate()
	w.write()
	w.checkCopies("a step of the servers")
	w.publish()
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

func (w *world) fail(rule Rule, format string, args ...any) {
	panic(&Violation{Seed: w.seed, Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

// event counts and logs one thing that happened.
func (w *world) event(kind string, subject any) {
	w.tally[kind]++
	w.log("%s: %v", kind, subject)
}

func (w *world) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%4d "+format+"\n", append([]any{w.now}, args...)...)
	}
}

func (w *world) describe() {
	w.log("desired %+v at revision %v, strays %v, memory %+v", w.desired, w.revision, w.strays, w.memory)
	for _, m := range w.members {
		seen := w.report(m)
		w.log("%s at revision %v:%s", m.name, m.granted, flags(map[string]bool{
			"deleting": seen.Deleting, "temporary": seen.Temporary, "outdated": seen.Outdated, "restarting": seen.Restarting,
			"ready": seen.Pod.Ready, "terminating": seen.Pod.Terminating, "down": seen.Pod.ServerDown, "never-served": seen.Pod.NeverServed,
			"blank": seen.Pod.Blank, "lingering": seen.Pod.Lingering, "cut-off": m.pod != nil && (m.pod.hidden || m.pod.isolated),
		}))
		if m.pod == nil || m.pod.server == nil {
			continue
		}
		s := m.pod.server
		w.log("    %v: keys %d, offset %d, electable %t, linked %t", s, s.data.count(), s.offset, s.electable, s.upstream != nil)
		var lines []string
		for _, e := range s.view {
			role := fmt.Sprintf("epoch %d [%v]", e.epoch, e.slots)
			if !e.primary {
				role = fmt.Sprintf("follows #%d", e.follows)
			}
			lines = append(lines, fmt.Sprintf("#%d %s%s", e.id, role, flags(map[string]bool{"unreachable": !w.reachable(s, e)})))
		}
		w.log("        %s", strings.Join(lines, ", "))
	}
}

func flags(set map[string]bool) (text string) {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if set[name] {
			text += " " + name
		}
	}
	return text
}
