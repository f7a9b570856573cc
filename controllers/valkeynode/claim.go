package valkeynode

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

func (p *pass) ensureClaim(ctx context.Context) error {
	persistence := p.node.Spec.Persistence
	if err := p.setFinalizer(ctx, persistence != nil && persistence.ReclaimPolicy == v1alpha2.ReclaimDelete); err != nil || persistence == nil {
		return err
	}
	found, err := p.Find(ctx, render.Claim(p.node))
	if err != nil {
		return err
	}
	claim, exists := found.(*corev1.PersistentVolumeClaim)
	if !exists {
		claim = render.Claim(p.node)
		if err := p.Client.Create(ctx, claim); err != nil {
			return fmt.Errorf("creating PersistentVolumeClaim %s: %w", claim.Name, err)
		}
	} else if claim.Labels[render.LabelManagedBy] == "" {
		// A claim that a person made for the node lacks the labels that the cache selects, so no watch shows it.
		p.retryWithin(10 * time.Second)
	}
	if err := p.claimAsOwn(ctx, claim); err != nil {
		return err
	}
	p.claim, p.status.VolumeSize = claim, nil
	switch {
	case claim.DeletionTimestamp != nil:
		p.setCondition(v1alpha2.ConditionClaimReady, false, "Terminating", "the claim is being deleted; a new one is made once it has gone")
	case (claim.Spec.VolumeName == "" && render.ClaimOutdated(persistence, claim)) || (p.discards(claim) && render.ClaimMisfits(persistence, claim)):
		// A claim's class is immutable, and its size cannot fall.
		p.setCondition(v1alpha2.ConditionClaimReady, false, "Terminating", "the claim holds nothing that is needed, and is replaced to match the spec")
		if err := p.Client.Delete(ctx, claim, client.Preconditions{ResourceVersion: &claim.ResourceVersion}); client.IgnoreNotFound(err) != nil {
			return err
		}
	case claim.Status.Phase == corev1.ClaimBound:
		p.status.VolumeSize = claim.Spec.Resources.Requests.Storage()
		p.setCondition(v1alpha2.ConditionClaimReady, true, "Bound", "")
		return p.growClaim(ctx, claim)
	default:
		p.setCondition(v1alpha2.ConditionClaimReady, false, "NotBound", "the claim "+claim.Name+" has no volume yet")
	}
	p.setCondition(v1alpha2.ConditionClaimSizeReady, false, "NotBound", "")
	return nil
}

// discards reports an operator's claim that an earlier node has left, and that this node's first pod would erase.
func (p *pass) discards(claim *corev1.PersistentVolumeClaim) bool {
	return p.workload == nil && p.node.Annotations[v1alpha2.AnnotationDiscardData] != "" &&
		claim.Annotations[render.AnnotationEmptied] != "" && claim.Labels[render.LabelManagedBy] != ""
}

// claimAsOwn takes an earlier node's mark off the claim, once what is on the volume is this node's.
func (p *pass) claimAsOwn(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	removed := claim.Annotations[render.AnnotationEmptied]
	if removed == "" || removed == string(p.node.UID) || p.node.Annotations[v1alpha2.AnnotationDiscardData] != "" {
		return nil
	}
	patch := client.MergeFrom(claim.DeepCopy())
	delete(claim.Annotations, render.AnnotationEmptied)
	return p.Client.Patch(ctx, claim, patch)
}

func (p *pass) growClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	want := p.node.Spec.Persistence.Size
	if claim.Status.Capacity.Storage().Cmp(want) >= 0 {
		p.setCondition(v1alpha2.ConditionClaimSizeReady, true, "LargeEnough", "")
		return nil
	}
	if claim.Spec.Resources.Requests.Storage().Cmp(want) < 0 {
		grown := claim.DeepCopy()
		grown.Spec.Resources.Requests[corev1.ResourceStorage] = want
		err := p.Client.Patch(ctx, grown, client.MergeFrom(claim))
		if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
			p.setCondition(v1alpha2.ConditionClaimSizeReady, false, v1alpha2.ReasonResizeRefused, err.Error())
			return nil
		} else if err != nil {
			return err
		}
		p.status.VolumeSize = &want
	}
	message := fmt.Sprintf("the volume has %s of %s", claim.Status.Capacity.Storage(), &want)
	for _, condition := range claim.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Message != "" {
			message += "; " + condition.Message
		}
	}
	p.setCondition(v1alpha2.ConditionClaimSizeReady, false, "Resizing", message)
	return nil
}

// finalize deletes the claim under reclaimPolicy Delete. Kubernetes keeps it until the pod has gone.
func (p *pass) finalize(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.node, v1alpha2.FinalizerVolumeCleanup) {
		return nil
	}
	if persistence := p.node.Spec.Persistence; persistence != nil && persistence.ReclaimPolicy == v1alpha2.ReclaimDelete &&
		!controllerutil.ContainsFinalizer(p.node, "orphan") {
		if err := p.Client.Delete(ctx, render.Claim(p.node)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return client.IgnoreNotFound(p.setFinalizer(ctx, false))
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	if controllerutil.ContainsFinalizer(p.node, v1alpha2.FinalizerVolumeCleanup) == wanted {
		return nil
	}
	patch := client.MergeFromWithOptions(p.node.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if wanted {
		controllerutil.AddFinalizer(p.node, v1alpha2.FinalizerVolumeCleanup)
	} else {
		controllerutil.RemoveFinalizer(p.node, v1alpha2.FinalizerVolumeCleanup)
	}
	return p.Client.Patch(ctx, p.node, patch)
}
