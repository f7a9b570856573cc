package nodeset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
)

// Reasons that the planner does not give.
const (
	reasonPaused          = "Paused"
	reasonApplying        = "ApplyingSettings"
	reasonSettingsRefused = "SettingsRefused"
)

// Report writes the status, given how the pass ended, and says when to come again.
func (p *Pass) Report(ctx context.Context, outcome error) (ctrl.Result, error) {
	p.Note(outcome)
	failure := errors.Join(p.failures...)
	if !owned.Raced(failure) && (p.Plan != nil || len(p.stalls) > 0) {
		p.summarize(failure)
		failure = cmp.Or(failure, client.IgnoreNotFound(p.store(ctx)))
	}
	return owned.Result(p.nextLook(), failure)
}

// SetCondition sets one as of the present generation.
func (p *Pass) SetCondition(kind string, holds bool, reason, message string) {
	owned.SetCondition(&p.status.Conditions, p.Set.GetGeneration(), kind, holds, reason, message)
}

// summarize turns the pass's findings into the state and the conditions.
func (p *Pass) summarize(failure error) {
	findings := slices.Concat(p.stalls, p.findings)
	if failure != nil {
		findings = append(findings, plan.Finding{Reason: v1alpha2.ReasonReconcileFailed, Message: failure.Error(), Fault: true})
	}
	if p.Plan != nil {
		findings = slices.Concat(findings, p.Plan.Findings, p.memberFindings())
		p.summarizePlan()
	}
	first := func(fault bool) (plan.Finding, bool) {
		if i := slices.IndexFunc(findings, func(f plan.Finding) bool { return f.Fault == fault }); i >= 0 {
			return findings[i], true
		}
		return plan.Finding{Reason: p.kind.Healthy}, false
	}
	fault, degraded := first(true)
	progress, progressing := first(false)
	if p.Paused() {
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
	case p.Plan.Formed && !render.Recovering(p.Set):
		p.status.State = v1alpha2.StateReconciling
	default:
		p.status.State = v1alpha2.StateInitializing
	}
	p.status.ConnectionSecretName = cmp.Or(p.connectionSecret, p.status.ConnectionSecretName)
	p.status.ObservedGeneration = p.Set.GetGeneration()
	p.status.Reason, p.status.Message = shown.Reason, owned.Brief(shown.Message)
	if p.status.Reason == p.kind.Healthy {
		p.status.Message = "every server agrees and every replica is in sync"
	}
	p.SetCondition(v1alpha2.ConditionReady, len(findings) == 0, p.status.Reason, p.status.Message)
	p.SetCondition(v1alpha2.ConditionDegraded, degraded, fault.Reason, fault.Message)
	if !progressing {
		progress = shown
	}
	p.SetCondition(v1alpha2.ConditionProgressing, progressing, progress.Reason, progress.Message)
	owned.SetProgress(&p.status.Conditions, p.status.State == v1alpha2.StateFailed)
}

func (p *Pass) summarizePlan() {
	p.status.VolumeSize, p.status.Listeners = nil, p.listeners
	for _, m := range p.Members {
		if size := m.Node.Status.VolumeSize; size != nil && (p.status.VolumeSize == nil || size.Cmp(*p.status.VolumeSize) > 0) {
			p.status.VolumeSize = size
		}
	}

	p.summarizeMembers()
	p.summarizeBackup()
	p.summarizeImport()

	var strays []string
	for _, s := range p.strays {
		strays = append(strays, fmt.Sprintf("%s (%s)", s.node.Name, s.why))
	}
	owned.SetListing(&p.status.Conditions, p.Set.GetGeneration(), v1alpha2.ConditionStrayNodes, strays,
		"these ValkeyNodes claim to be members, are not, and are left alone; repair or delete them: ")
	var losses []string
	for _, loss := range slices.Backward(p.status.Losses) {
		at := "at " + loss.Time.UTC().Format(time.RFC3339)
		if loss.Slots != "" {
			at = fmt.Sprintf("shard %d (slots %s) %s", loss.Shard, loss.Slots, at)
		}
		losses = append(losses, at)
	}
	owned.SetListing(&p.status.Conditions, p.Set.GetGeneration(), v1alpha2.ConditionDataLost, losses,
		"no copy had all of the data, and clients are served without what was lost; set the annotation "+v1alpha2.AnnotationAcknowledgeLoss+" to the latest time to clear this: ")
}

// memberFindings says which members have not yet confirmed the spec on their servers.
func (p *Pass) memberFindings() []plan.Finding {
	var findings []plan.Finding
	if p.tlsStage != render.TLSGoal(p.Set) {
		findings = append(findings, plan.Finding{Reason: reasonApplying, Message: "every server must take connections with and without TLS before one way is closed"})
	}
	for _, m := range p.Members {
		add := func(reason, message string, fault bool) {
			findings = append(findings, plan.Finding{Reason: reason, Message: m.Node.Name + ": " + message, Fault: fault})
		}
		status := m.Node.Status
		if obstacle := m.obstacle(); obstacle.Reason != "" {
			add(obstacle.Reason, obstacle.Message, true)
		}
		if m.revision == "" && p.Paused() {
			if desired := p.desiredNode(render.Member{Position: m.Position, ExternalAddress: m.Node.Spec.ExternalAddress}); !sameSpec(desired.Spec, m.Node.Spec) {
				add(reasonPaused, "does not have the present spec", false)
			}
			continue
		}
		if status.ObservedGeneration != m.Node.Generation || (p.aclRevision != "" && status.ACLRevision != p.aclRevision) {
			add(reasonApplying, "has not confirmed the present config and users yet", false)
		}
		for _, kind := range []string{
			v1alpha2.ConditionLiveConfigApplied, v1alpha2.ConditionACLApplied, v1alpha2.ConditionCertificateLoaded, v1alpha2.ConditionClaimSizeReady,
		} {
			switch c := meta.FindStatusCondition(status.Conditions, kind); {
			case c == nil || c.Status == metav1.ConditionTrue || c.ObservedGeneration != m.Node.Generation:
			case c.Reason == v1alpha2.ReasonRefused:
				add(reasonSettingsRefused, c.Message, true)
			// An issuer is about to add the name.
			case c.Reason == v1alpha2.ReasonResizeRefused, c.Reason == v1alpha2.ReasonNameNotCovered && render.Certificate(p.Set, nil) == nil:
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
