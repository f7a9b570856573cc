package sim

import (
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
)

// This file has the only waits that may need a person. Each takes several faults in one shard,
// and in each the product says what to do. Any other wait that does not end is a violation.

const personTicks = 200

func (w *world) personArrived() bool {
	return w.calmSince > 0 && w.now > w.calmSince+personTicks
}

// personResumes runs 'valkey-agent resume' on a former primary that waits for a successor that is gone,
// or on the latest of several that wait for each other.
func (w *world) personResumes(p *pod, v verdict) bool {
	if !w.personArrived() {
		return false
	}
	held := countFunc(w.pods(), func(other *pod) bool {
		return other.member.Shard == p.member.Shard && other.agent && other.server == nil && other.disk.nodes.me.epoch < p.disk.nodes.me.epoch
	})
	if (!v.successorSilent && held == 0) || len(w.shardPeers(p))+held < w.peerCount(p) {
		return false
	}
	w.event("a person resumed an agent", p.member.name)
	return true
}

// personDeletesStrays answers a planner that cannot tell a silent slot owner from a stray.
func (w *world) personDeletesStrays(findings []plan.Finding) {
	if w.personArrived() && len(w.strays) > 0 && slices.ContainsFunc(findings, func(f plan.Finding) bool {
		return f.Reason == plan.ReasonPrimaryUnreachable && strings.Contains(f.Message, "stray")
	}) {
		w.event("a person deleted the strays", w.strays)
		w.strays = nil
	}
}
