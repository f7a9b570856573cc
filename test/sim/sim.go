// Package sim runs the real planners, their executors and the agent's decisions in a seeded model of Valkey and Kubernetes.
//
// First the spec changes and things break at random. Then everything is left alone, and the ValkeyCluster
// or Valkey must reach its desired shape and stay still. Last, it takes one change in place (changes.go).
// The same seed always gives the same run.
//
// The files cluster*.go model a ValkeyCluster, and instance*.go a Valkey. The others hold what both share.
package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// Rule names what a run must uphold.
type Rule string

// The rules.
const (
	KeepsData         Rule = "keeps data"
	OnePrimary        Rule = "no takeover from a running primary"
	ReplicasFirst     Rule = "a primary hands over before it goes"
	OneCopyOut        Rule = "one copy of a shard out at a time"
	ParallelLimit     Rule = "no more shards out than allowed"
	CanaryFirst       Rule = "canary first"
	ReportsLoss       Rule = "reports a loss"
	NoFalseLoss       Rule = "reports no false loss"
	LeavesStrays      Rule = "leaves strays alone"
	Converges         Rule = "converges"
	ThenDoesNothing   Rule = "then does nothing"
	AnswersOnce       Rule = "answers a request once, and truly"
	LosesOnlyTail     Rule = "a failure loses only its tail"
	NoOOMKill         Rule = "no primary is killed by its own fork"
	KeepsLastCopy     Rule = "the last copy is never set aside"
	ReplicaHasRoom    Rule = "a replica has room for what its primary takes"
	ServersCanConnect Rule = "any two servers agree on TLS"
	ResizesInPlace    Rule = "a resize restarts nothing"
	SpreadsPrimaries  Rule = "primaries move back, but not from where a person put them"
)

// The rules that only a Valkey has.
const (
	OneWriter           Rule = "never two writable primaries"
	PlannedLosesNothing Rule = "a planned change loses nothing"
	FurthestAhead       Rule = "promotes the copy that is furthest ahead"
	NewestLeads         Rule = "the newest copy leads after a restart"
	WipesNoReplica      Rule = "an emptied primary wipes no replica"
	NoNeedlessFailover  Rule = "no failover from a primary that its replicas hear"
	OnlyWhenAsked       Rule = "no failover in mode None unless asked"
	NoClientLeft        Rule = "no client is left on a former primary"
	NoErrorReply        Rule = "a planned change gives no client an error reply"
	FailsOver           Rule = "a lost primary is replaced in time"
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

// model is what runs on the platform: the servers, agents and operator of one kind.
type model interface {
	// play is a whole run, and describe logs the state in which it ended.
	play()
	describe()
	// advance is a tick and a pass, and settle runs until the planner is done. checkShape then compares the outcome with the spec.
	advance()
	settle()
	checkShape()
	killOperator()
	// powerOff ends a pod at once.
	powerOff(p *pod)
	// primaryOf is the pod that a pod's server replicates; nil if there is none.
	primaryOf(p *pod) *pod
	runPod(p *pod)
	stopPod(p *pod)
	ready(p *pod) bool
	podGone(p *pod)
	nodeGone(m *member)
}

// platform is what both kinds share: the seed, the spec and Kubernetes.
type platform struct {
	// failedHandOvers counts since the last request.
	failedHandOvers int
	// lastRequested is the member in the annotation valkey.io/failover, and everRequested are all that have been.
	lastRequested string
	everRequested []string
	seed          uint64
	rand          *rand.Rand
	now           int
	tally         Tally
	trace         *strings.Builder
	model         model

	desired    plan.Desired
	revision   revision
	appendOnly bool
	// class is the storage class that the spec asks for; 0 with no volumes.
	class int
	// While changingTLS, tlsGoal is in the spec, and tlsStage in the members' specs.
	changingTLS       bool
	tlsGoal, tlsStage topology.TLSStage
	// skipped is time that has passed with no tick.
	skipped time.Duration
	// stormy is true in the first half of a run; faultRate is then the chance of a fault in each tick.
	stormy    bool
	faultRate float64
	calmSince int

	kubernetes
	lastFindings string
}

func newPlatform(seed uint64, tally Tally, m model) *platform {
	return &platform{seed: seed, tally: tally, model: m, rand: rand.New(rand.NewPCG(seed, 0)), kubernetes: kubernetes{volumes: map[string]*disk{}}}
}

// Run simulates one seed of a ValkeyCluster and adds its events to the tally. It returns nil if every rule held.
func Run(seed uint64, tally Tally) *Violation { return newWorld(seed, tally).run() }

// Trace tells the story of one seed of a ValkeyCluster, up to its violation if it has one.
func Trace(seed uint64) string { return newWorld(seed, Tally{}).tell() }

// RunInstance is Run for a Valkey.
func RunInstance(seed uint64, tally Tally) *Violation { return newInstance(seed, tally).run() }

// TraceInstance is Trace for a Valkey.
func TraceInstance(seed uint64) string { return newInstance(seed, Tally{}).tell() }

func (w *platform) tell() string {
	w.trace = &strings.Builder{}
	if violation := w.run(); violation != nil {
		w.model.describe()
		w.log("%v", violation)
	}
	return w.trace.String()
}

func (w *platform) run() (violation *Violation) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Violation:
			violation = cause
		default:
			panic(fmt.Sprintf("seed %d: %v", w.seed, cause))
		}
	}()
	w.model.play()
	return nil
}

func (w *platform) logFindings(findings []plan.Finding) {
	if w.trace == nil {
		return
	}
	if text := fmt.Sprint(findings); text != w.lastFindings {
		w.lastFindings = text
		w.log("    findings %s", text)
	}
}

// Now implements execute.Clock.
func (w *platform) Now() time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(w.now)*tickLength + w.skipped)
}

func (w *platform) chance(p float64) bool { return w.rand.Float64() < p }

func (w *platform) fail(rule Rule, format string, args ...any) {
	panic(&Violation{Seed: w.seed, Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

// event counts and logs one thing that happened.
func (w *platform) event(kind string, subject any) {
	w.tally[kind]++
	w.log("%s: %v", kind, subject)
}

func (w *platform) log(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%4d "+format+"\n", append([]any{w.now}, args...)...)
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
