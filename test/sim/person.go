package sim

import (
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
)

// This file has the only wait that may need a person. It takes several faults in one shard,
// and the product says what to do. Any other wait that does not end is a violation.

const personTicks = 200

func (w *platform) personArrived() bool {
	return w.calmSince > 0 && w.now > w.calmSince+personTicks
}

// personDeletesStrays answers a planner that cannot tell a silent slot owner from a stray.
func (w *platform) personDeletesStrays(findings []plan.Finding) {
	if w.personArrived() && len(w.strays) > 0 && slices.ContainsFunc(findings, func(f plan.Finding) bool {
		return f.Reason == plan.ReasonPrimaryUnreachable && strings.Contains(f.Message, "stray")
	}) {
		w.event("a person deleted the strays", w.strays)
		w.strays = nil
	}
}
