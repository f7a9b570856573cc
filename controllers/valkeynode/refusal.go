package valkeynode

import (
	"context"
	"maps"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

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
	since := ready.LastTransitionTime
	for _, event := range p.refusals.in(ctx, p.API, p.key.Namespace) {
		if event.InvolvedObject.UID == p.workload.GetUID() && !event.LastTimestamp.Before(&since) {
			since, cause = event.LastTimestamp, podstate.Cause{Reason: v1alpha2.ReasonPodRefused, Message: event.Message}
		}
	}
	return cause
}

// refusalEvents shares each namespace's FailedCreate events among its nodes for a moment,
// since the API server reads all of a namespace's events to find them.
type refusalEvents struct {
	mu    sync.Mutex
	lists map[string]refusalList
}

type refusalList struct {
	began  time.Time
	events func() []corev1.Event
}

// in returns the events, or none if they cannot be read.
func (r *refusalEvents) in(ctx context.Context, api client.Reader, namespace string) []corev1.Event {
	r.mu.Lock()
	maps.DeleteFunc(r.lists, func(_ string, list refusalList) bool { return time.Since(list.began) > time.Second })
	list, shared := r.lists[namespace]
	if !shared {
		list = refusalList{began: time.Now(), events: sync.OnceValue(func() []corev1.Event {
			var events corev1.EventList
			if api.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"reason": "FailedCreate"}) != nil {
				return nil
			}
			return events.Items
		})}
		if r.lists == nil {
			r.lists = map[string]refusalList{}
		}
		r.lists[namespace] = list
	}
	r.mu.Unlock()
	return list.events()
}
