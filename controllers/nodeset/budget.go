package nodeset

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

func (p *Pass) ensureBudget(ctx context.Context) error {
	desired := render.Budget(p.Set)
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
	if budget := p.spec.PodDisruptionBudget; budget == nil || budget.Mode != v1alpha2.BudgetDisabled {
		return p.Ensure(ctx, p.Set, desired)
	}
	live, err := p.Get(ctx, desired)
	if err != nil {
		return err
	}
	return p.Remove(ctx, p.Set, live)
}
