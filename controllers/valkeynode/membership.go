package valkeynode

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// checkMembership ends the pass for a node that must be left as it is.
func (p *pass) checkMembership(ctx context.Context) error {
	sets, err := p.relatedSets(ctx)
	if err != nil {
		return err
	}
	for _, set := range sets {
		switch verdict := membership.Judge(set, p.node); verdict.Standing {
		case membership.Member:
			p.set = set
			return p.holdIfPaused(ctx)
		case membership.Stray:
			return p.leaveAsStray(ctx, set.KindName()+" "+set.GetName(), verdict.Why)
		case membership.Adoptable, membership.OwnerDeleted:
			return errDone
		case membership.Unrelated, membership.NameConflict:
		}
	}
	switch _, wellFormed := membership.PositionOf(p.node); {
	case render.ModeOf(p.node) == agent.ModeCluster && !wellFormed:
		return p.leaveAsStray(ctx, v1alpha2.KindValkeyCluster+" "+p.node.Labels[v1alpha2.LabelCluster], membership.WhyMalformed)
	case membership.MadeByCluster(p.node):
		// Its owner is being deleted or restored. With nobody to order a roll, nothing may restart.
		return errDone
	case render.ModeOf(p.node) == agent.ModeReplication:
		// Nobody would ever promote its server.
		return p.leaveAsStray(ctx, v1alpha2.KindValkey+" "+p.node.Labels[v1alpha2.LabelInstance], "there is no such Valkey")
	}
	return nil
}

// relatedSets are the existing sets to which the node could be more than Unrelated.
func (p *pass) relatedSets(ctx context.Context) (sets []v1alpha2.NodeSet, err error) {
	for _, like := range []v1alpha2.NodeSet{&v1alpha2.ValkeyCluster{}, &v1alpha2.Valkey{}} {
		for _, name := range membership.SetsOf(like, p.node) {
			set, _ := like.DeepCopyObject().(v1alpha2.NodeSet)
			if err := p.Client.Get(ctx, types.NamespacedName{Namespace: p.key.Namespace, Name: name}, set); err == nil {
				sets = append(sets, set)
			} else if !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}
	return sets, nil
}

func (p *pass) leaveAsStray(ctx context.Context, set, why string) error {
	p.Observer.Forget(p.key)
	p.status.Role = ""
	p.obstacle = podstate.Cause{Reason: v1alpha2.ReasonStray, Message: fmt.Sprintf(
		"not a member of %s, since %s; it gets no new pod until it is repaired or deleted", set, why)}
	return cmp.Or(p.withholdPod(ctx), errDone)
}

// withholdPod keeps a workload that a stray already has from replacing its pod. A running pod stays, since it may hold data.
func (p *pass) withholdPod(ctx context.Context) error {
	if p.workload == nil || !metav1.IsControlledBy(p.workload, p.node) || *specOf(p.workload).replicas == 0 || (p.pod != nil && p.pod.DeletionTimestamp == nil) {
		return nil
	}
	// The cache shows only pods with the operator's labels, and may lag.
	var pods corev1.PodList
	if err := p.API.List(ctx, &pods, client.InNamespace(p.key.Namespace), client.MatchingLabels(specOf(p.workload).selector.MatchLabels)); err != nil {
		return err
	}
	if pod, _ := podstate.Current(pods.Items); !podstate.NeverStarted(pod) && pod.DeletionTimestamp == nil {
		return nil
	}
	return p.Client.Patch(ctx, p.workload, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`)))
}

func (p *pass) holdIfPaused(ctx context.Context) error {
	if !ptr.Deref(p.set.SharedSpec().Paused, false) {
		return nil
	}
	if _, _, err := p.observeServer(ctx); err != nil {
		return err
	}
	return errDone
}
