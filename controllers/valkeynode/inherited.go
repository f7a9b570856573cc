package valkeynode

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/takeover"
)

// awaitOwnSpec ends the pass for a member whose spec is still upstream's. That spec does not name
// the system passwords, so the node would make up its own.
func (p *pass) awaitOwnSpec(context.Context) error {
	if p.set != nil && p.node.Spec.SystemPasswordsSecretName == "" {
		return errDone
	}
	return nil
}

// tendInheritedPod does the little that upstream's pod needs until it is replaced, and clears up after it.
func (p *pass) tendInheritedPod(ctx context.Context) (err error) {
	if p.set == nil {
		// A member's set decides when it restarts.
		if p.loss, err = takeover.LossOnRestart(ctx, p.Writer, p.node, p.pod); err != nil {
			return err
		}
		return takeover.RemoveConfig(ctx, p.Writer, p.node)
	}
	peers := p.node.Spec.Peers
	if !takeover.Is(p.pod) || peers == nil || p.pod.Labels[v1alpha2.LabelPeerService] == peers.ServiceName {
		return nil
	}
	// The agents of its shard find it by this label. A former primary would wait for it for ever.
	listed := p.pod.DeepCopy()
	metav1.SetMetaDataLabel(&listed.ObjectMeta, v1alpha2.LabelPeerService, peers.ServiceName)
	if err := p.Client.Patch(ctx, listed, client.MergeFrom(p.pod)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("labelling pod %s: %w", p.pod.Name, err)
	}
	return nil
}

// deferSettings leaves an inherited server's config and users as they are. It would refuse most
// changes, and some of our defaults are safe only beside an agent.
func (p *pass) deferSettings(ctx context.Context) error {
	p.setUnapplied("InheritedPod", "the pod is from upstream's operator, and its successor gets the settings")
	// A bare node's server has no user that we know.
	if p.set != nil {
		if _, _, err := p.observeServer(ctx); err != nil {
			return err
		}
	}
	return p.noteCertificate(ctx)
}

func (p *pass) reportLoss() {
	message := fmt.Sprintf("the pod from upstream's operator is left running, since %s; copy the data out, then set the annotation %s or delete the pod",
		p.loss, takeover.Consent)
	if before := meta.FindStatusCondition(p.status.Conditions, v1alpha2.ConditionWorkloadRollPending); before == nil || before.Reason != takeover.ReasonWouldLoseData {
		p.events.Eventf(p.node, p.pod, corev1.EventTypeWarning, takeover.ReasonWouldLoseData, "Reconcile", "%s", message)
	}
	p.setCondition(v1alpha2.ConditionWorkloadRollPending, true, takeover.ReasonWouldLoseData, message)
}
