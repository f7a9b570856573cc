package nodeset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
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
	message, servers change
	// observing is how long the slowest answer of the last pass took.
	observing time.Duration
	// restUntil holds back the passes of a large cluster, whose events would otherwise keep a core busy.
	restUntil time.Time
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
		pace.message, pace.servers = change{}, change{}
		return owned.Resync
	}
	waited := pace.message.age(p.status.Message)
	patient := min(max(waited/8, soon), latest)
	if p.Plan == nil || p.Paused() {
		return patient
	}
	disrupting := slices.ContainsFunc(p.Plan.Actions, plan.Action.Disruptive)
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
	pace.restUntil = time.Now().Add(min(time.Duration(p.viewLines())*restPerLine, longestRest))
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
	for _, m := range p.Members {
		fmt.Fprint(&states, m.Pod != nil && m.Pod.Status.PodIP != "")
		if s := m.Server; s != nil {
			fmt.Fprint(&states, s.Primary, s.LinkUp, s.Electable, s.Migrating(), s.Slots.Count(), acquaintances(s.View))
		}
	}
	return states.String()
}

// acquaintances leaves out meetings in progress, which come and go for as long as they fail.
func acquaintances(view topology.View) (count int) {
	for _, peer := range view {
		if !peer.Handshake {
			count++
		}
	}
	return count
}

func (p *Pass) viewLines() (lines int) {
	for _, m := range p.Members {
		if m.Server != nil {
			lines += len(m.Server.View)
		}
	}
	return lines
}
