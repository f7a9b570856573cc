package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/owned"
	"valkey.io/valkey-operator/controllers/podstate"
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
	problem := cmp.Or(p.obstacle, podstate.Problem(p.pod), p.refusal(ctx))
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

// refusal is why the API server would not create the pod: a quota, Pod Security, a missing service account.
func (p *pass) refusal(ctx context.Context) podstate.Cause {
	if p.pod != nil || p.workload == nil {
		return podstate.Cause{}
	}
	if deployment, ok := p.workload.(*appsv1.Deployment); ok {
		for _, condition := range deployment.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				return podstate.Cause{Reason: v1alpha2.ReasonPodRefused, Message: condition.Message}
			}
		}
		return podstate.Cause{}
	}

	// A StatefulSet says it only in an event, and no watch wakes us for one.
	const soonest, latest = 2 * time.Second, 15 * time.Second
	ready := meta.FindStatusCondition(p.status.Conditions, v1alpha2.ConditionReady)
	if ready == nil || ready.Status == metav1.ConditionTrue {
		p.retryWithin(soonest)
		return podstate.Cause{}
	}
	p.retryWithin(min(max(soonest, time.Since(ready.LastTransitionTime.Time)/2), latest))
	var cause podstate.Cause
	if ready.Reason == v1alpha2.ReasonPodRefused && ready.ObservedGeneration == p.node.Generation {
		// Events expire, and are written less and less often.
		cause = podstate.Cause{Reason: ready.Reason, Message: ready.Message}
		p.retry = latest
	}
	var events corev1.EventList
	if p.API.List(ctx, &events, client.InNamespace(p.key.Namespace),
		client.MatchingFields{"involvedObject.uid": string(p.workload.GetUID()), "reason": "FailedCreate"}) != nil {
		return cause
	}
	since := ready.LastTransitionTime
	for _, event := range events.Items {
		if !event.LastTimestamp.Before(&since) {
			since, cause = event.LastTimestamp, podstate.Cause{Reason: v1alpha2.ReasonPodRefused, Message: event.Message}
		}
	}
	return cause
}
