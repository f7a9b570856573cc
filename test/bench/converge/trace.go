//go:build e2e

package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

// stopwatch counts from the start of the present scenario.
type stopwatch struct{ began atomic.Pointer[time.Time] }

func (w *stopwatch) restart()            { w.began.Store(new(time.Now())) }
func (w *stopwatch) read() time.Duration { return time.Since(*w.began.Load()) }

// tracer prints what a watch shows, to tell where a scenario's time goes.
type tracer struct {
	clock *stopwatch
	last  map[string]string
}

func (t *tracer) OnAdd(object any, _ bool) { t.OnUpdate(nil, object) }

func (t *tracer) OnUpdate(_, object any) {
	switch object := object.(type) {
	case *corev1.Pod:
		t.note(object.Name, stageOf(object))
	case *v1alpha2.ValkeyCluster:
		t.note(object.Name, object.Status.Reason+": "+object.Status.Message)
	}
}

func (t *tracer) OnDelete(object any) {
	if pod, ok := object.(*corev1.Pod); ok {
		t.note(pod.Name, "gone")
	}
}

func (t *tracer) note(name, state string) {
	if t.last[name] != state {
		t.last[name] = state
		fmt.Fprintf(os.Stderr, "    %6.2f %s %s\n", t.clock.read().Seconds(), name, state)
	}
}

func stageOf(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "stopping, " + string(pod.Status.Phase)
	case podstate.Ready(pod):
		return "ready"
	case pod.Status.Phase == corev1.PodRunning:
		return "running"
	case pod.Status.PodIP != "":
		return "has an address"
	case pod.Spec.NodeName != "":
		return "placed"
	}
	return "created"
}
