package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

func (p *pass) replicas() int { return int(ptr.Deref(p.cluster.Spec.Replicas, 0)) }

// desiredNode renders a member, and the revision of its pod.
func (p *pass) desiredNode(position topology.Position, temporary bool) (*v1alpha2.ValkeyNode, string, error) {
	peers := 0
	for _, m := range p.members {
		if m.Shard == position.Shard && m.Index != position.Index {
			peers++
		}
	}
	// A temporary replica becomes a lasting one when the spec asks for replicas.
	node := render.MemberNode(p.cluster, render.Member{Position: position, Temporary: temporary && p.replicas() == 0, Peers: max(peers, p.replicas())})
	pod, err := render.NodePod(node)
	if err != nil {
		return nil, "", err
	}
	return node, pod.Revision, nil
}

// updateMembers gives every member the spec at once, so that what can apply live does.
// What needs a restart waits for the member's workloadRevision, which only the plan grants.
func (p *pass) updateMembers(ctx context.Context) error {
	var failures []error
	for _, m := range p.members {
		if m.node.DeletionTimestamp != nil {
			continue
		}
		_, temporary := m.node.Labels[v1alpha2.LabelTemporary]
		desired, revision, err := p.desiredNode(m.Position, temporary)
		if err != nil {
			return err
		}
		next := m.node.DeepCopy()
		next.Spec = desired.Spec
		// A grant left over from an earlier spec would let that spec roll unchecked if it came back.
		if m.node.Spec.WorkloadRevision == revision || podstate.Revision(m.pod) == revision {
			next.Spec.WorkloadRevision = revision
		}
		delete(next.Labels, v1alpha2.LabelTemporary)
		maps.Copy(next.Labels, desired.Labels)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, v1alpha2.AnnotationCreatedAs, next.Name)
		// A member restarts by its cluster's annotation alone.
		delete(next.Annotations, v1alpha2.AnnotationRestart)
		if podstate.Ready(m.pod) && m.node.Status.ObservedGeneration > 0 && metav1.IsControlledBy(m.node, p.cluster) {
			// From here on the volume's content is this node's own.
			delete(next.Annotations, v1alpha2.AnnotationDiscardData)
		}
		if err := controllerutil.SetControllerReference(p.cluster, next, p.Client.Scheme()); err != nil {
			return err
		}
		if !equality.Semantic.DeepEqual(next, m.node) {
			if err := p.Client.Patch(ctx, next, client.MergeFrom(m.node)); err != nil {
				failures = append(failures, client.IgnoreNotFound(fmt.Errorf("updating ValkeyNode %s: %w", next.Name, err)))
				continue
			}
		}
		m.node, m.revision = next, revision
	}
	return errors.Join(failures...)
}

// retainVolumes passes a change to Retain on to the members, even if the cluster is paused or its spec
// is stalled. They are the ones that delete the claims, after the cluster has gone.
func (p *pass) retainVolumes(ctx context.Context) error {
	if wanted := p.cluster.Spec.Persistence; wanted == nil || wanted.ReclaimPolicy == v1alpha2.ReclaimDelete {
		return nil
	}
	for _, m := range p.members {
		if m.node.Spec.Persistence == nil || m.node.Spec.Persistence.ReclaimPolicy != v1alpha2.ReclaimDelete {
			continue
		}
		patch := client.MergeFrom(m.node.DeepCopy())
		m.node.Spec.Persistence.ReclaimPolicy = v1alpha2.ReclaimRetain
		if err := p.Client.Patch(ctx, m.node, patch); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("updating ValkeyNode %s: %w", m.node.Name, err)
		}
	}
	return nil
}

func (p *pass) createNode(ctx context.Context, action plan.Action) error {
	node, revision, err := p.desiredNode(action.Position, action.Temporary)
	if err != nil {
		return err
	}
	node.Spec.WorkloadRevision = revision
	if action.DiscardData {
		node.Annotations[v1alpha2.AnnotationDiscardData] = string(uuid.NewUUID())
	}
	if err := controllerutil.SetControllerReference(p.cluster, node, p.Client.Scheme()); err != nil {
		return err
	}
	// The cache may not show the node that the last pass made.
	return client.IgnoreAlreadyExists(p.Client.Create(ctx, node))
}

func (p *pass) grantRestart(ctx context.Context, m *member) error {
	granted := m.node.DeepCopy()
	granted.Spec.WorkloadRevision = m.revision
	return p.Client.Patch(ctx, granted, client.MergeFrom(m.node))
}

// deleteNode keeps the node until its pod has gone, so that its absence proves the server's.
func (p *pass) deleteNode(ctx context.Context, node *v1alpha2.ValkeyNode) error {
	return client.IgnoreNotFound(p.Client.Delete(ctx, node, client.Preconditions{UID: &node.UID}, client.PropagationPolicy(metav1.DeletePropagationForeground)))
}
