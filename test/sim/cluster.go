package sim

import (
	"fmt"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/topology"
)

// A cluster's times are in ticks. Only their order matters: a pass is shorter than a timeout, and that than a ban.
const (
	ticksPerPass = 2
	nodeTimeout  = 5
	staleTicks   = 16
	banTicks     = 20
	calmLimit    = 600
	stillPasses  = 8
)

// world is the model of a ValkeyCluster.
type world struct {
	*platform
	// shards is how many the spec asks for.
	shards int
	// spread means that it spreads the primaries.
	spread bool
	operator
	ledger
	// servers are the running processes, and ids every node ID that there ever was.
	servers []*server
	ids     []string
	jobs    []*job
}

func newWorld(seed uint64, tally Tally) *world {
	w := &world{ledger: ledger{tookOverBehind: map[string]bool{}}}
	w.platform = newPlatform(seed, tally, w)
	w.shards, w.executor = 1+w.rand.IntN(maxShards), &execute.Cluster{Clock: w}
	w.desired = plan.Desired{
		Naming:   topology.Naming{Owner: "c", Mode: agent.ModeCluster},
		Replicas: w.rand.IntN(maxReplicas + 1), Volumes: w.chance(0.5), MaxParallelShards: 1 + w.rand.IntN(3), GracePeriod: time.Minute,
		NodeTimeout: nodeTimeout * tickLength,
	}
	w.appendOnly, w.class = w.chance(0.5), plan.OneIf(w.desired.Volumes)
	w.faultRate = []float64{0, 0.04, 0.12, 0.3}[w.rand.IntN(4)]
	return w
}

func (w *world) play() {
	w.log("%d shards, %+v, appendonly %t, fault rate %v", w.shards, w.desired, w.appendOnly, w.faultRate)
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
	w.checkAnswered()
	w.checkStillness()
	switch {
	case w.desired.Replicas > 0 && w.chance(0.15):
		w.spreadPrimaries()
	case w.desired.Replicas > 0 && w.shards == 2 && w.chance(0.3):
		w.cutOffPrimary()
	default:
		w.changeInPlace()
	}
}

// settle runs until the planner has had nothing to do or say for longer than any delay in the model.
func (w *world) settle() {
	for quiet, end := 0, w.now+calmLimit; quiet <= nodeTimeout+1; {
		w.tick()
		next := w.pass()
		if quiet++; len(next.Actions)+len(next.Findings) > 0 || w.cacheLag > 0 {
			quiet = 0
		}
		w.personRepairsFiles()
		w.personDeletesStrays(next.Findings)
		if w.now > end {
			w.fail(Converges, "still %v", next.Findings)
		}
	}
}

// Sleep implements execute.Clock.
func (w *world) Sleep(time.Duration) { w.tick() }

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

func (w *world) describe() {
	w.log("desired %+v at revision %v, strays %v, memory %+v", w.desired, w.revision, w.strays, w.memory)
	for _, m := range w.members {
		seen := w.report(m)
		w.log("%s at revision %v:%s", m.name, m.granted, flags(map[string]bool{
			"deleting": seen.Deleting, "temporary": seen.Temporary, "outdated": seen.AwaitsRestart, "restarting": seen.Restarting,
			"ready": seen.Pod.Ready, "terminating": seen.Pod.Terminating, "down": seen.Pod.ServerDown, "never-served": seen.Pod.NeverServed,
			"blank": seen.Pod.Blank, "lingering": seen.Pod.Lingering, "cut-off": m.pod != nil && (m.pod.hidden || m.pod.isolated),
		}))
		if m.pod == nil || m.pod.server == nil {
			continue
		}
		s := m.pod.server
		w.log("    %v: keys %d, offset %d, electable %t, linked %t", s, s.data.count(), s.offset, s.electable(), s.upstream != nil)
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
