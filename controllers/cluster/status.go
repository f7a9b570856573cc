package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/owned"
	"valkey.io/valkey-operator/controllers/plan"
)

// Reasons that the planner does not give.
const (
	reasonPaused          = "Paused"
	reasonApplying        = "ApplyingSettings"
	reasonSettingsRefused = "SettingsRefused"
)

// report writes the status, given how the pass ended. It returns the error that calls for a retry, if any.
func (p *pass) report(ctx context.Context, outcome error) error {
	if owned.Raced(outcome) {
		return outcome
	}
	outcome = p.noteStall(outcome)
	if p.plan == nil && len(p.stalls) == 0 {
		return outcome
	}
	p.summarize(outcome)
	return cmp.Or(outcome, client.IgnoreNotFound(p.store(ctx)))
}

func (p *pass) setCondition(kind string, holds bool, reason, message string) {
	owned.SetCondition(&p.status.Conditions, p.cluster.Generation, kind, holds, reason, message)
}

// summarize turns the pass's findings into the state and the conditions.
func (p *pass) summarize(failure error) {
	findings := slices.Concat(p.stalls, p.findings)
	if failure != nil {
		findings = append(findings, plan.Finding{Reason: v1alpha2.ReasonReconcileFailed, Message: failure.Error(), Fault: true})
	}
	if p.plan != nil {
		findings = slices.Concat(findings, p.plan.Findings, p.memberFindings())
		p.summarizePlan()
	}
	first := func(fault bool) (plan.Finding, bool) {
		if i := slices.IndexFunc(findings, func(f plan.Finding) bool { return f.Fault == fault }); i >= 0 {
			return findings[i], true
		}
		return plan.Finding{Reason: v1alpha2.ReasonClusterHealthy}, false
	}
	fault, degraded := first(true)
	progress, progressing := first(false)
	if ptr.Deref(p.cluster.Spec.Paused, false) {
		progress, progressing = plan.Finding{Reason: reasonPaused, Message: "spec.paused is true, so nothing is changed or repaired"}, false
	}

	shown := progress
	switch {
	case len(p.stalls) > 0:
		p.status.State, shown, progressing = v1alpha2.StateFailed, fault, false
	case degraded:
		p.status.State, shown = v1alpha2.StateDegraded, fault
	case len(findings) == 0:
		p.status.State = v1alpha2.StateReady
	case p.plan.Memory.Formed:
		p.status.State = v1alpha2.StateReconciling
	default:
		p.status.State = v1alpha2.StateInitializing
	}
	p.status.ObservedGeneration = p.cluster.Generation
	p.status.Reason, p.status.Message = shown.Reason, owned.Brief(shown.Message)
	if p.status.Reason == v1alpha2.ReasonClusterHealthy {
		p.status.Message = "every server agrees and every replica is in sync"
	}
	p.setCondition(v1alpha2.ConditionReady, len(findings) == 0, p.status.Reason, p.status.Message)
	p.setCondition(v1alpha2.ConditionDegraded, degraded, fault.Reason, fault.Message)
	if !progressing {
		progress = shown
	}
	p.setCondition(v1alpha2.ConditionProgressing, progressing, progress.Reason, progress.Message)
}

func (p *pass) summarizePlan() {
	p.status.Shards, p.status.ReadyShards, p.status.SlotsToMove = int32(p.plan.Shards), int32(p.plan.ReadyShards), int32(p.plan.SlotsToMove)
	if p.plan.SlotsAssigned {
		p.setCondition(v1alpha2.ConditionSlotsAssigned, true, "AllAssigned", "")
	} else {
		p.setCondition(v1alpha2.ConditionSlotsAssigned, false, "Unassigned", "some slots have no known owner")
	}

	p.status.VolumeSize = nil
	for _, m := range p.members {
		if size := m.node.Status.VolumeSize; size != nil && (p.status.VolumeSize == nil || size.Cmp(*p.status.VolumeSize) > 0) {
			p.status.VolumeSize = size
		}
	}

	var strays []string
	for _, s := range p.strays {
		strays = append(strays, fmt.Sprintf("%s (%s)", s.node.Name, s.why))
	}
	p.setRareCondition(v1alpha2.ConditionStrayNodes, "StrayNodes", strays,
		"these ValkeyNodes claim the cluster, are not members, and are left alone; repair or delete them: ")
	var losses []string
	for _, loss := range slices.Backward(p.status.Losses) {
		losses = append(losses, fmt.Sprintf("shard %d (slots %s) at %s", loss.Shard, loss.Slots, loss.Time.UTC().Format("2006-01-02T15:04:05Z")))
	}
	p.setRareCondition(v1alpha2.ConditionDataLost, "DataLost", losses,
		"no copy of the data was left, and the slots are served without it; set the annotation "+v1alpha2.AnnotationAcknowledgeLoss+" to the latest time to clear this: ")
}

// setRareCondition keeps a condition only while it has something to list.
func (p *pass) setRareCondition(kind, reason string, items []string, preamble string) {
	if len(items) == 0 {
		meta.RemoveStatusCondition(&p.status.Conditions, kind)
		return
	}
	p.setCondition(kind, true, reason, preamble+strings.Join(items, ", "))
}

// memberFindings says which members have not yet confirmed the spec on their servers.
func (p *pass) memberFindings() []plan.Finding {
	var findings []plan.Finding
	for _, m := range p.members {
		add := func(reason, message string, fault bool) {
			findings = append(findings, plan.Finding{Reason: reason, Message: m.node.Name + ": " + message, Fault: fault})
		}
		status := m.node.Status
		if obstacle := m.obstacle(); obstacle.Reason != "" {
			add(obstacle.Reason, obstacle.Message, true)
		}
		if m.revision == "" && ptr.Deref(p.cluster.Spec.Paused, false) {
			if desired, _, err := p.desiredNode(m.Position, false); err != nil || !sameSpec(desired.Spec, m.node.Spec) {
				add(reasonPaused, "does not have the present spec", false)
			}
			continue
		}
		if status.ObservedGeneration != m.node.Generation || (p.aclRevision != "" && status.ACLRevision != p.aclRevision) {
			add(reasonApplying, "has not confirmed the present config and users yet", false)
		}
		for _, kind := range []string{
			v1alpha2.ConditionLiveConfigApplied, v1alpha2.ConditionACLApplied, v1alpha2.ConditionCertificateLoaded, v1alpha2.ConditionClaimSizeReady,
		} {
			switch c := meta.FindStatusCondition(status.Conditions, kind); {
			case c == nil || c.Status == metav1.ConditionTrue || c.ObservedGeneration != m.node.Generation:
			case c.Reason == v1alpha2.ReasonRefused:
				add(reasonSettingsRefused, c.Message, true)
			case c.Reason == v1alpha2.ReasonResizeRefused:
				add(c.Reason, c.Message, true)
			default:
				add(reasonApplying, cmp.Or(c.Message, c.Reason), false)
			}
		}
	}
	return findings
}

func sameSpec(desired, live v1alpha2.ValkeyNodeSpec) bool {
	desired.WorkloadRevision = live.WorkloadRevision
	return equality.Semantic.DeepEqual(desired, live)
}

// store writes the status if it has changed, and then announces what is new in it.
func (p *pass) store(ctx context.Context) error {
	if equality.Semantic.DeepEqual(p.status, p.stored) {
		return nil
	}
	ours := p.status.DeepCopy()
	ours.Conditions = owned.WithoutAudit(ours.Conditions)
	if err := p.ApplyStatus(ctx, p.cluster, ours); err != nil {
		return err
	}
	p.announceChanges()
	p.stored = p.status.DeepCopy()
	return nil
}

func (p *pass) announceChanges() {
	for _, rule := range []struct {
		condition, kind string
		isNew           func(before, now *metav1.Condition) bool
	}{
		{v1alpha2.ConditionReady, corev1.EventTypeNormal, func(_, _ *metav1.Condition) bool { return false }},
		{v1alpha2.ConditionDegraded, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Reason != now.Reason }},
		{v1alpha2.ConditionStrayNodes, corev1.EventTypeWarning, func(before, now *metav1.Condition) bool { return before.Message != now.Message }},
		{v1alpha2.ConditionDataLost, corev1.EventTypeWarning, func(_, _ *metav1.Condition) bool {
			return !slices.Contains(p.stored.Losses, p.status.Losses[len(p.status.Losses)-1])
		}},
	} {
		before, now := meta.FindStatusCondition(p.stored.Conditions, rule.condition), meta.FindStatusCondition(p.status.Conditions, rule.condition)
		if now != nil && now.Status == metav1.ConditionTrue && (before == nil || before.Status != now.Status || rule.isNew(before, now)) {
			p.events.Eventf(p.cluster, nil, rule.kind, now.Reason, "Reconcile", "%s", now.Message)
		}
	}
}
