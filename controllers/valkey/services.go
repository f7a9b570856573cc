package valkey

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/render"
)

// ensureServices points the primary Service at the primary, and labels the pods for the replicas' Service.
func (p *pass) ensureServices(ctx context.Context) error {
	if p.Paused() {
		return nil
	}
	if p.valkey.Status.Primary != p.storedPrimary {
		// Whoever fails over next must know which server may have clients.
		if err := p.StoreIntent(ctx); err != nil {
			return err
		}
	}
	services := render.InstanceServices(p.valkey, p.valkey.Status.Primary)
	services[0].Spec.PublishNotReadyAddresses = p.SidecarFailing(func(m *nodeset.Member) bool { return m.Node.Name == p.valkey.Status.Primary })
	services[1].Spec.PublishNotReadyAddresses = p.SidecarFailing(func(m *nodeset.Member) bool { return slices.Contains(p.next.Readers, m.Node.Name) })
	p.Note(p.route(ctx, services[0]))
	if live := p.ExternalServices[render.ExternalServiceName(p.valkey.Name)]; live != nil {
		p.Note(p.setSelector(ctx, live, services[0].Spec.Selector))
	}
	for _, service := range services {
		p.Note(p.Ensure(ctx, p.valkey, service))
	}
	p.EnsureExternal(ctx, services[0])
	p.labelPods(ctx)
	return nil
}

// route changes only the selector, so that no fault in the rest of the Service can hold up a failover.
func (p *pass) route(ctx context.Context, desired *corev1.Service) error {
	found, err := p.Find(ctx, desired)
	live, exists := found.(*corev1.Service)
	if !exists || !metav1.IsControlledBy(live, p.valkey) {
		p.executor.Routed("")
		return err
	}
	primary := p.valkey.Status.Primary
	if primary == "" {
		// The status is lost, as after a restore. Until the servers have been heard, the Service knows best.
		desired.Spec.Selector = live.Spec.Selector
		return nil
	}
	if !maps.Equal(live.Spec.Selector, desired.Spec.Selector) {
		if err := p.setSelector(ctx, live, desired.Spec.Selector); err != nil {
			return err
		}
		p.executor.Routed("")
	}
	p.executor.Routed(primary)
	return nil
}

func (p *pass) setSelector(ctx context.Context, live *corev1.Service, selector map[string]string) error {
	if maps.Equal(live.Spec.Selector, selector) {
		return nil
	}
	patch := client.MergeFrom(live.DeepCopy())
	live.Spec.Selector = selector
	if err := p.Client.Patch(ctx, live, patch); err != nil {
		return fmt.Errorf("pointing Service %s at %s: %w", live.Name, selector[render.LabelInstance], err)
	}
	return nil
}

func (p *pass) labelPods(ctx context.Context) {
	for _, m := range p.Members {
		role := ""
		if m.Node.Name == p.valkey.Status.Primary && p.Plan.Served {
			role = v1alpha2.RolePrimary
		} else if slices.Contains(p.next.Readers, m.Node.Name) {
			role = v1alpha2.RoleReplica
		}
		if m.Pod == nil || m.Pod.Labels[v1alpha2.LabelRole] == role {
			continue
		}
		next := m.Pod.DeepCopy()
		if next.Labels[v1alpha2.LabelRole] = role; role == "" {
			delete(next.Labels, v1alpha2.LabelRole)
		}
		if err := p.Client.Patch(ctx, next, client.MergeFrom(m.Pod)); client.IgnoreNotFound(err) != nil {
			p.Note(fmt.Errorf("labelling pod %s: %w", next.Name, err))
		}
	}
}
