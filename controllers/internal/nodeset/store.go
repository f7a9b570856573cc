package nodeset

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
)

// store writes the status if it has changed, and then announces what is new in it.
func (p *Pass) store(ctx context.Context) error {
	p.Set.SetSummary(*p.status.DeepCopy())
	if equality.Semantic.DeepEqual(statusOf(p.Set), statusOf(p.stored)) {
		return nil
	}
	ours := copyOf(p.Set)
	summary := ours.Summary()
	summary.Conditions, summary.Backup = owned.WithoutAudit(summary.Conditions), nil // other controllers own those
	ours.SetSummary(summary)
	if err := p.ApplyStatus(ctx, p.Set, statusOf(ours)); err != nil {
		return err
	}
	p.announceChanges(p.stored.Summary())
	p.timeOperation(p.stored.Summary())
	p.stored = copyOf(p.Set)
	return nil
}

// statusOf points at the whole status, whichever the kind.
func statusOf(set v1alpha2.NodeSet) any {
	if cluster, ok := set.(*v1alpha2.ValkeyCluster); ok {
		return &cluster.Status
	}
	return &set.(*v1alpha2.Valkey).Status
}

func copyOf(set v1alpha2.NodeSet) v1alpha2.NodeSet { return set.DeepCopyObject().(v1alpha2.NodeSet) }

func (p *Pass) announceChanges(stored v1alpha2.Summary) {
	if answer := p.status.FailoverRequest; answer != nil && answer.Refusal != "" && !ptr.Equal(answer, stored.FailoverRequest) {
		p.events.Eventf(p.Set, nil, corev1.EventTypeWarning, "FailoverRefused", "Reconcile", "%s", answer.Refusal)
	}
	for _, rule := range []struct {
		condition, kind string
		isNew           func(before, now *metav1.Condition) bool
	}{
		{v1alpha2.ConditionReady, corev1.EventTypeNormal, func(_, _ *metav1.Condition) bool { return false }},
		{v1alpha2.ConditionDegraded, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Reason != now.Reason }},
		{v1alpha2.ConditionOOMKilled, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Message != now.Message }},
		{v1alpha2.ConditionRecovered, corev1.EventTypeNormal, func(_, _ *metav1.Condition) bool { return false }},
		{v1alpha2.ConditionBackupFailing, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Reason != now.Reason }},
		{v1alpha2.ConditionVolumeFilling, corev1.EventTypeWarning, func(_, _ *metav1.Condition) bool { return false }},
		{v1alpha2.ConditionStrayNodes, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Message != now.Message }},
		{v1alpha2.ConditionDataLost, corev1.EventTypeWarning, func(_, _ *metav1.Condition) bool {
			return !slices.Contains(stored.Losses, p.status.Losses[len(p.status.Losses)-1])
		}},
	} {
		before, now := meta.FindStatusCondition(stored.Conditions, rule.condition), meta.FindStatusCondition(p.status.Conditions, rule.condition)
		if now != nil && now.Status == metav1.ConditionTrue && (before == nil || before.Status != now.Status || rule.isNew(before, now)) {
			p.events.Eventf(p.Set, nil, rule.kind, now.Reason, "Reconcile", "%s", now.Message)
		}
	}
}
