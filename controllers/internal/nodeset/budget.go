package nodeset

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

func (p *Pass) ensureBudget(ctx context.Context) error {
	desired := render.Budget(p.Set, p.podsToKeep())
	// A stray's pod has the set's label and may never be ready, which would block every drain.
	var strays []string
	for _, s := range p.strays {
		if len(validation.IsValidLabelValue(s.node.Name)) == 0 {
			strays = append(strays, s.node.Name)
		}
	}
	if len(strays) > 0 {
		desired.Spec.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: render.LabelInstance, Operator: metav1.LabelSelectorOpNotIn, Values: strays}}
	}
	return p.Keep(ctx, p.Set, desired, p.guardsEvictions())
}

// podsToKeep lets one pod go at a time. Where each is a shard's only copy, only a temporary replica makes room.
func (p *Pass) podsToKeep() int {
	lasting, inMemory := 0, p.spec.Persistence == nil
	for _, m := range p.Members {
		if _, temporary := m.Node.Labels[v1alpha2.LabelTemporary]; !temporary && m.Node.DeletionTimestamp == nil {
			lasting++
			inMemory = inMemory || m.Node.Spec.Persistence == nil
		}
	}
	pods := max(lasting, int(p.spec.Shards)*(1+p.replicas()))
	if p.replicas() == 0 && inMemory {
		return pods
	}
	return pods - 1
}
