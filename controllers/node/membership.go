package node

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

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/membership"
	"valkey.io/valkey-operator/controllers/podstate"
	"valkey.io/valkey-operator/controllers/render"
)

// checkMembership ends the pass for a node that must be left as it is.
func (p *pass) checkMembership(ctx context.Context) error {
	for _, name := range membership.ClustersOf(p.node) {
		cluster := &v1alpha2.ValkeyCluster{}
		if err := p.Client.Get(ctx, types.NamespacedName{Namespace: p.key.Namespace, Name: name}, cluster); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		switch verdict := membership.Judge(cluster, p.node); verdict.Standing {
		case membership.Member:
			p.cluster = cluster
			return p.holdIfPaused(ctx)
		case membership.Stray:
			return p.leaveAsStray(ctx, name, verdict.Why)
		case membership.Adoptable, membership.Remnant:
			return errDone
		case membership.Unrelated, membership.Namesake:
		}
	}
	if _, wellFormed := membership.PositionOf(p.node); render.Clustered(p.node) && !wellFormed {
		return p.leaveAsStray(ctx, p.node.Labels[v1alpha2.LabelCluster], membership.WhyMalformed)
	}
	if membership.MadeByCluster(p.node) {
		// Its cluster is being deleted or restored. With nobody to order a roll, nothing may restart.
		return errDone
	}
	return nil
}

func (p *pass) leaveAsStray(ctx context.Context, cluster, why string) error {
	p.Observer.Forget(p.key)
	p.status.Role = ""
	p.obstacle = podstate.Cause{Reason: v1alpha2.ReasonStray, Message: fmt.Sprintf(
		"not a member of ValkeyCluster %s, since %s; it gets no new pod until it is repaired or deleted", cluster, why)}
	return cmp.Or(p.withholdPod(ctx), errDone)
}

// withholdPod keeps a workload that a stray already has from replacing its pod. A running pod stays, since it may hold data.
func (p *pass) withholdPod(ctx context.Context) error {
	if p.workload == nil || !metav1.IsControlledBy(p.workload, p.node) || replicasOf(p.workload) == 0 || (p.pod != nil && p.pod.DeletionTimestamp == nil) {
		return nil
	}
	// The cache shows only pods with the operator's labels, and may lag.
	var pods corev1.PodList
	if err := p.API.List(ctx, &pods, client.InNamespace(p.key.Namespace), client.MatchingLabels(selectorOf(p.workload))); err != nil {
		return err
	}
	if pod, _ := podstate.Current(pods.Items); !podstate.NeverStarted(pod) && pod.DeletionTimestamp == nil {
		return nil
	}
	return p.Client.Patch(ctx, p.workload, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`)))
}

func (p *pass) holdIfPaused(ctx context.Context) error {
	if !ptr.Deref(p.cluster.Spec.Paused, false) {
		return nil
	}
	if _, _, err := p.observeServer(ctx); err != nil {
		return err
	}
	return errDone
}
