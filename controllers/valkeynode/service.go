package valkeynode

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/render"
)

// ensureService keeps the node's own Service, which a bare node's connection Secret names, and which a member has on request.
func (p *pass) ensureService(ctx context.Context) error {
	desired, announced := render.NodeService(p.node), p.node.Spec.AnnounceHostname != ""
	found, err := p.Get(ctx, desired)
	if err != nil {
		return err
	}
	if p.set != nil && !announced && p.node.Spec.Service == nil {
		return p.Remove(ctx, p.node, found)
	}
	if live, exists := found.(*corev1.Service); exists && metav1.IsControlledBy(live, p.node) && headless(live) != headless(desired) {
		// A Service cannot gain or lose its address.
		p.retryWithin(time.Second)
		return p.Remove(ctx, p.node, live)
	}
	// A Service of that name that the user made serves as well, unless the server announces it.
	if err := p.Ensure(ctx, p.node, desired); announced || owned.Stalled(err) != v1alpha2.ReasonOwnershipClash {
		return err
	}
	return nil
}

func headless(service *corev1.Service) bool { return service.Spec.ClusterIP == corev1.ClusterIPNone }
