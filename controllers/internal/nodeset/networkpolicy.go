package nodeset

import (
	"context"

	"valkey.io/valkey-operator/controllers/render"
)

// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;update;delete

func (p *Pass) ensureNetworkPolicy(ctx context.Context) error {
	return p.Keep(ctx, p.Set, render.NetworkPolicy(p.Set, p.OperatorNamespace, p.importPhase()), render.WantsNetworkPolicy(p.Set))
}
