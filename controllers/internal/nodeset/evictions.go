package nodeset

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/eviction"
	"valkey.io/valkey-operator/controllers/plan"
)

// onlineResizePatience is how long a kubelet gets to grow a file system under a running pod.
const onlineResizePatience = 3 * time.Minute

// guardsEvictions is false where the spec has turned the budget off.
func (p *Pass) guardsEvictions() bool {
	budget := p.spec.PodDisruptionBudget
	return budget == nil || budget.Mode != v1alpha2.BudgetDisabled
}

// awaitsRemount reports a volume whose driver grows it only when a pod mounts it. The pod is then replaced as for an eviction.
func (m *Member) awaitsRemount() bool {
	return m.claim != nil && m.Pod != nil && m.Pod.DeletionTimestamp == nil && slices.ContainsFunc(m.claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue &&
			m.Pod.CreationTimestamp.Before(&c.LastTransitionTime) && time.Since(c.LastTransitionTime.Time) > onlineResizePatience
	})
}

// AnswerEvictions gives the webhook the plan's answers.
func (p *Pass) AnswerEvictions(ctx context.Context) error {
	for _, m := range p.Members {
		state, refusal := eviction.Of(m.Pod), ""
		if i := slices.IndexFunc(p.Plan.Evictions, func(e plan.Eviction) bool { return e.Member == m.Node.Name }); i >= 0 {
			refusal = owned.Brief(p.Plan.Evictions[i].Refusal)
		}
		if state.Wanted() && (state.Answer == nil || state.Answer.Refusal != refusal) {
			p.Note(client.IgnoreNotFound(p.Client.Patch(ctx, m.Pod.DeepCopy(), client.RawPatch(types.MergePatchType, state.Reply(refusal)))))
		}
	}
	return nil
}
