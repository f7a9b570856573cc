package sim

import (
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
)

// This file has the only waits that may need a person, and in each the status says what to do.
// Any other wait that does not end is a violation.

const personTicks = 200

func (w *platform) personArrived() bool {
	return w.calmSince > 0 && w.now > w.calmSince+personTicks
}

// personDeletesStrays answers a planner that cannot tell a silent slot owner from a stray. That takes several faults in one shard.
func (w *platform) personDeletesStrays(findings []plan.Finding) {
	if w.personArrived() && len(w.strays) > 0 && slices.ContainsFunc(findings, func(f plan.Finding) bool {
		return f.Reason == plan.ReasonPrimaryUnreachable && strings.Contains(f.Message, "stray")
	}) {
		w.event("a person deleted the strays", w.strays)
		w.strays = nil
	}
}

// personChooses does as the status says where failover.mode is None.
func (w *instance) personChooses(findings []plan.Finding) {
	if !w.manualFailover || w.desired.Request != nil || w.now < w.calmSince+15*second {
		return
	}
	for _, f := range findings {
		if _, rest, found := strings.Cut(f.Message, "mode is None; to go on with "); found {
			name, _, _ := strings.Cut(rest, ",")
			w.event("a person chose the primary", name)
			w.ask(name)
		}
	}
}

// personRepairsFiles answers a crash loop over a damaged file of which the shard has no other copy.
func (w *platform) personRepairsFiles() {
	for _, p := range w.pods() {
		if p.crashLoop && p.disk.damaged && w.now > w.calmSince+personTicks/4 {
			w.event("a person repaired a file", p.member.name)
			p.disk.damaged, p.crashLoop = false, false
		}
	}
}
