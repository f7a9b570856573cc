package valkey

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/render"
)

// EnsureServices points the primary Service at the primary, and labels the pods for the replicas' Service.
func (p *pass) EnsureServices(ctx context.Context) error {
	if p.instance.Status.Primary != p.storedPrimary {
		// Whoever fails over next must know which server may have clients.
		if err := p.StoreIntent(ctx); err != nil {
			return err
		}
	}
	services := render.InstanceServices(p.instance, p.instance.Status.Primary)
	services[0].Spec.PublishNotReadyAddresses = p.SidecarFailing(func(m *nodeset.Member) bool { return m.Node.Name == p.instance.Status.Primary })
	services[1].Spec.PublishNotReadyAddresses = p.SidecarFailing(func(m *nodeset.Member) bool { return slices.Contains(p.Plan.Readers, m.Node.Name) })
	failures := []error{p.NoteStall(p.route(ctx, services[0]))}
	for _, service := range services {
		failures = append(failures, p.NoteStall(p.Ensure(ctx, p.instance, service)))
	}
	return errors.Join(append(failures, p.labelPods(ctx))...)
}

// route changes only the selector, so that no fault in the rest of the Service can hold up a failover.
func (p *pass) route(ctx context.Context, desired *corev1.Service) error {
	found, err := p.Find(ctx, desired)
	live, exists := found.(*corev1.Service)
	if !exists || !metav1.IsControlledBy(live, p.instance) {
		p.clocks.routedTo = ""
		return err
	}
	primary := p.instance.Status.Primary
	if primary == "" {
		// The status is lost, as after a restore. Until the servers have been heard, the Service knows best.
		desired.Spec.Selector = live.Spec.Selector
		return nil
	}
	if !maps.Equal(live.Spec.Selector, desired.Spec.Selector) {
		next := live.DeepCopy()
		next.Spec.Selector = desired.Spec.Selector
		if err := p.Client.Patch(ctx, next, client.MergeFrom(live)); err != nil {
			return fmt.Errorf("pointing Service %s at %s: %w", live.Name, primary, err)
		}
		p.clocks.routedTo = ""
	}
	if p.clocks.routedTo != primary {
		p.clocks.routedTo, p.clocks.routedAt = primary, time.Now()
	}
	return nil
}

func (p *pass) labelPods(ctx context.Context) error {
	var failures []error
	for _, m := range p.Members {
		role := ""
		if m.Node.Name == p.instance.Status.Primary && p.Plan.Served {
			role = v1alpha2.RolePrimary
		} else if slices.Contains(p.Plan.Readers, m.Node.Name) {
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
			failures = append(failures, fmt.Errorf("labelling pod %s: %w", next.Name, err))
		}
	}
	return errors.Join(failures...)
}
