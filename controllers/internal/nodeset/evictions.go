package nodeset

import (
	"context"
	"errors"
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
	return m.claim != nil && m.Pod != nil && slices.ContainsFunc(m.claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue &&
			m.Pod.CreationTimestamp.Before(&c.LastTransitionTime) && time.Since(c.LastTransitionTime.Time) > onlineResizePatience
	})
}

func (p *Pass) evicting(m *Member) bool {
	return m.Pod != nil && m.Pod.DeletionTimestamp == nil && ((p.guardsEvictions() && eviction.Of(m.Pod).Wanted()) || (m.awaitsRemount() && !p.Paused()))
}

// admitsEviction reports a plan that lets a pod go, and so must not rest on a cache.
func (p *Pass) admitsEviction() bool {
	return slices.ContainsFunc(p.Plan.Evictions, func(e plan.Eviction) bool { return e.Refusal == "" })
}

// answerEvictions gives the webhook the plan's answers.
func (p *Pass) answerEvictions(ctx context.Context) error {
	var failures []error
	for _, m := range p.Members {
		state, refusal := eviction.Of(m.Pod), ""
		i := slices.IndexFunc(p.Plan.Evictions, func(e plan.Eviction) bool { return e.Member == m.Node.Name })
		if i >= 0 {
			refusal = p.Plan.Evictions[i].Refusal
		}
		if refusal != "" && p.Paused() {
			refusal += ", while spec.paused is true"
		}
		refusal = owned.Brief(refusal)
		switch {
		case state.Wanted() && (state.Answer == nil || state.Answer.Refusal != refusal):
			failures = append(failures, client.IgnoreNotFound(p.Client.Patch(ctx, m.Pod.DeepCopy(), client.RawPatch(types.MergePatchType, state.Reply(refusal)))))
		case i >= 0 && refusal == "" && !state.Wanted():
			p.events.Eventf(p.Set, m.Node, corev1.EventTypeNormal, "Restarting", "DeletePod", "Restarting %s, since its volume grows only when it is mounted", m.Node.Name)
			failures = append(failures, client.IgnoreNotFound(p.Client.Delete(ctx, m.Pod, client.Preconditions{UID: &m.Pod.UID})))
		}
	}
	return errors.Join(failures...)
}
