package nodeset

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// chooseTLSStage settles what every member's spec is to ask for in this pass, and what the status says of the listeners.
func (p *Pass) chooseTLSStage() {
	p.tlsStage = render.TLSGoal(p.Set)
	// Upstream's pods do not show their stage, so admission lets nobody change the goal while one is left.
	if slices.ContainsFunc(p.Members, func(m *Member) bool { return takeover.Is(m.Pod) || m.Node.Spec.SystemPasswordsSecretName == "" }) {
		return
	}
	each := make([]topology.TLSStages, len(p.Members))
	for i, m := range p.Members {
		each[i] = m.tlsStages()
	}
	if len(each) > 0 {
		all := each[0]
		for _, stages := range each[1:] {
			all = all.With(stages)
		}
		p.tlsStage = all.Towards(p.tlsStage)
	}
	somePod := func(stage topology.TLSStage) bool {
		return p.tlsStage == stage || slices.Contains(each, topology.Exactly(stage))
	}
	switch {
	case somePod(topology.TLSOff):
		p.listeners = v1alpha2.ListenersPlaintext
	case somePod(topology.TLSOnly):
		p.listeners = v1alpha2.ListenersTLS
	default:
		p.listeners = v1alpha2.ListenersBoth
	}
}

// tlsStages are those at which the member's server may be, now or when it starts.
func (m *Member) tlsStages() topology.TLSStages {
	node, asked := m.Node, render.TLSStageOf(m.Node.Spec.TLS)
	applied := meta.FindStatusCondition(node.Status.Conditions, v1alpha2.ConditionLiveConfigApplied)
	switch {
	case m.Pod == nil && node.Status.ObservedGeneration == node.Generation && node.Status.DesiredRevision == node.Spec.WorkloadRevision:
		return topology.Exactly(asked)
	case m.Pod == nil, m.Pod.DeletionTimestamp != nil:
		// Its workload may still have the template of a neighbouring stage, so nothing moves on.
		return topology.TLSStages{Lowest: asked - 1, Highest: asked + 1}
	case m.Pod.Annotations[render.AnnotationTLSServerName] == "":
		return topology.Exactly(topology.TLSOff)
	case !render.PodAllowsPlaintext(m.Pod):
		return topology.Exactly(topology.TLSOnly)
	case asked == topology.TLSOff, asked == topology.TLSOnly, podstate.ServerDown(m.Pod),
		applied != nil && applied.Status == metav1.ConditionTrue && applied.ObservedGeneration == node.Generation:
		// The first two are asked for only once the neighbouring stage is confirmed.
		return topology.Exactly(min(max(asked, topology.TLSAccepted), topology.TLSUsed))
	}
	return topology.TLSStages{Lowest: topology.TLSAccepted, Highest: topology.TLSUsed}
}

// stagedTLS is a member's TLS at this pass's stage. Where the spec no longer has any, the members keep their own until they can do without.
func (p *Pass) stagedTLS(wanted *v1alpha2.NodeTLS) *v1alpha2.NodeTLS {
	for _, m := range p.Members {
		wanted = cmp.Or(wanted, m.Node.Spec.TLS)
	}
	return render.TLSAtStage(wanted, p.tlsStage)
}
