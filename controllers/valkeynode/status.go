package valkeynode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

// startPatience is how long the steps of a pod's start may go unreported.
const startPatience = 45 * time.Second

// report writes the status, given how the pass ended. It returns the error that calls for a retry, if any.
func (p *pass) report(ctx context.Context, outcome error) error {
	switch reason := owned.Stalled(outcome); {
	case owned.Raced(outcome):
		return outcome
	case errors.Is(outcome, errUntried):
		return nil
	case errors.Is(outcome, errDone):
		outcome = nil
	case reason != "":
		p.obstacle, outcome = podstate.Cause{Reason: reason, Message: outcome.Error()}, nil
		p.retryWithin(10 * time.Second)
	case outcome != nil:
		p.obstacle = podstate.Cause{Reason: v1alpha2.ReasonReconcileFailed, Message: outcome.Error()}
	}

	p.status.ObservedGeneration = p.node.Generation
	p.status.PodName, p.status.PodIP = "", ""
	if p.pod != nil {
		p.status.PodName, p.status.PodIP = p.pod.Name, p.pod.Status.PodIP
	}
	p.status.Ready = podstate.Ready(p.pod)
	problem := cmp.Or(p.obstacle, podstate.Problem(p.pod).OfClaim(p.claim), p.refusal(ctx), p.serverFault)
	cause := cmp.Or(problem, p.podProgress())
	before := meta.FindStatusCondition(p.node.Status.Conditions, v1alpha2.ConditionReady)
	p.setCondition(v1alpha2.ConditionReady, p.status.Ready && problem.Reason == "", cause.Reason, cause.Message)
	owned.SetProgress(&p.status.Conditions,
		slices.Contains([]string{v1alpha2.ReasonInvalidSpec, v1alpha2.ReasonOwnershipClash, v1alpha2.ReasonStray}, problem.Reason))
	if equality.Semantic.DeepEqual(p.status, &p.node.Status) || p.canWait() {
		return outcome
	}

	p.status.Conditions = owned.WithoutAudit(p.status.Conditions)
	if err := p.ApplyStatus(ctx, p.node, p.status); err != nil {
		return cmp.Or(outcome, client.IgnoreNotFound(err))
	}
	if problem.Reason != "" && (before == nil || before.Reason != problem.Reason) {
		p.events.Eventf(p.node, nil, corev1.EventTypeWarning, problem.Reason, "Reconcile", "%s", owned.Brief(problem.Message))
	}
	return outcome
}

// canWait reports a status whose only news is that a new pod is coming along. Writing each
// such step would double the API server's work for a node, and the pod is about to be ready.
func (p *pass) canWait() bool {
	if p.pod == nil || p.status.Ready || !podstate.NeverServed(p.pod) || p.node.Status.Role != "" {
		return false
	}
	left := time.Until(p.pod.CreationTimestamp.Add(startPatience))
	if left <= 0 || left > 2*startPatience { // the latter takes clocks that disagree
		return false
	}
	rest := func(status *v1alpha2.ValkeyNodeStatus) *v1alpha2.ValkeyNodeStatus {
		status = status.DeepCopy()
		status.PodIP, status.Role, status.ACLRevision = "", "", ""
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool {
			return c.Reason != v1alpha2.ReasonRefused && slices.Contains(
				[]string{v1alpha2.ConditionLiveConfigApplied, v1alpha2.ConditionACLApplied, v1alpha2.ConditionCertificateLoaded}, c.Type)
		})
		return status
	}
	if !equality.Semantic.DeepEqual(rest(p.status), rest(&p.node.Status)) {
		return false
	}
	p.retryWithin(left)
	return true
}

func (p *pass) podProgress() podstate.Cause {
	switch {
	case p.pod == nil:
		return podstate.Cause{Reason: "NoPod", Message: "waiting for the pod to be created"}
	case p.pod.DeletionTimestamp != nil:
		return podstate.Cause{Reason: "PodStopping", Message: "the pod is stopping"}
	case !p.status.Ready:
		return podstate.Cause{Reason: "PodNotReady", Message: "the server is starting, loading, or has not joined its peers"}
	}
	return podstate.Cause{Reason: "PodReady"}
}
