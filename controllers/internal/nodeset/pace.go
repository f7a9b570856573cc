package nodeset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/plan"
)

const (
	atOnce = 10 * time.Millisecond
	// quickly lets a new server meet, follow and sync before the kubelet's first probe of it.
	quickly = 30 * time.Millisecond
	soon    = 200 * time.Millisecond
	latest  = 5 * time.Second

	// restPerLine is about four times the work that one line of one view causes.
	restPerLine = 20 * time.Microsecond
	longestRest = time.Second
)

// pace is what decides when a set is looked at again.
type pace struct {
	wait, servers change
	// observing is how long the slowest answer of the last pass took.
	observing time.Duration
	// restUntil holds back the passes of a large cluster, whose events would otherwise keep a core busy.
	restUntil time.Time
}

// Views sums up the views of a cluster's servers. It is zero for a Valkey.
type Views struct {
	// Lines counts their lines, and Known those that are no handshake, which come and go for as long as they fail.
	Lines, Known int
	// Owners counts the servers that own slots, and Jobs the migrations that any has had.
	Owners, Jobs int
}

// Rest is how long the set's passes are held back.
func (p *Pass) Rest() time.Duration { return time.Until(p.notes.pace.restUntil) }

// awaited changes whenever the set begins to wait for something else.
func (p *Pass) awaited() string {
	var parts strings.Builder
	fmt.Fprint(&parts, p.status.Reason, p.status.ObservedGeneration)
	for _, m := range p.Members {
		fmt.Fprint(&parts, m.Node.Generation, m.Node.Status.ObservedGeneration, podstate.Ready(m.Pod), m.Server != nil && m.Server.Primary)
	}
	if p.Plan != nil {
		if i := slices.IndexFunc(p.Plan.Actions, func(a plan.Action) bool { return a.Step.Disruptive() }); i >= 0 {
			fmt.Fprint(&parts, p.Plan.Actions[i].Member, p.Plan.Actions[i].Verb())
		}
	}
	return parts.String()
}

// change times how long a value has stayed the same.
type change struct {
	value string
	since time.Time
}

func (c *change) age(value string) time.Duration {
	if c.value != value || c.since.IsZero() {
		c.value, c.since = value, time.Now()
	}
	return time.Since(c.since)
}

// nextLook is short while things move, and grows while one wait lasts.
func (p *Pass) nextLook() time.Duration {
	pace := &p.notes.pace
	if p.status.State == v1alpha2.StateReady {
		pace.wait, pace.servers = change{}, change{}
		return owned.Resync
	}
	waited := pace.wait.age(p.awaited())
	patient := min(max(waited/8, soon), latest)
	if p.Plan == nil || p.Paused() {
		return patient
	}
	disrupting := p.Plan.Disruptive()
	switch {
	case p.Plan.Urgent && disrupting && waited < soon:
		// Clients are waiting for the next step.
		return atOnce
	case p.Plan.Urgent:
		return min(max(waited/60, soon), latest)
	case p.status.State != v1alpha2.StateInitializing && p.status.State != v1alpha2.StateReconciling:
		return patient
	}
	// Only a planned change rests, so a repair waits for one rest at most.
	pace.restUntil = time.Now().Add(min(time.Duration(p.Views.Lines)*restPerLine, longestRest))
	still := pace.servers.age(p.serverStates())
	look := max(quickly, min(still/3, soon), min(still, waited)/8)
	if disrupting {
		// Each such pass reads from the API server.
		look = max(look, 2*quickly)
	}
	// Slow answers mean a busy machine, on which looking more often only slows the servers down.
	return min(max(look, min(8*pace.observing, longestRest)), latest)
}

// serverStates changes with each step that a server takes on its way into its set.
func (p *Pass) serverStates() string {
	var states strings.Builder
	fmt.Fprint(&states, p.Views.Known, p.Views.Owners, p.Views.Jobs)
	for _, m := range p.Members {
		fmt.Fprint(&states, m.Pod != nil && m.Pod.Status.PodIP != "")
		if s := m.Server; s != nil {
			fmt.Fprint(&states, s.Primary, s.LinkUp, s.Electable)
		}
	}
	return states.String()
}
