package podrunner

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// publish writes the pod's status when it has changed.
func (s *sandbox) publish(ctx context.Context, pod *corev1.Pod) error {
	now := metav1.Now()
	status := corev1.PodStatus{
		Phase: corev1.PodPending, QOSClass: pod.Status.QOSClass, StartTime: cmp.Or(s.status.StartTime, &now),
		ContainerStatuses: []corev1.ContainerStatus{s.container},
	}
	if s.installed {
		status.Phase, status.PodIP, status.PodIPs = corev1.PodRunning, s.ip, []corev1.PodIP{{IP: s.ip}}
	}
	set := func(kind corev1.PodConditionType, holds bool) {
		condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now}
		if holds {
			condition.Status = corev1.ConditionTrue
		}
		for _, before := range s.status.Conditions {
			if before.Type == kind && before.Status == condition.Status {
				condition = before
			}
		}
		status.Conditions = append(status.Conditions, condition)
	}
	set(corev1.PodScheduled, true)
	set(corev1.PodInitialized, s.installed)
	set(corev1.ContainersReady, s.container.Ready)
	set(corev1.PodReady, s.container.Ready)
	if reflect.DeepEqual(status, s.status) {
		return nil
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": s.uid},
		{"op": "replace", "path": "/status", "value": status},
	})
	if err != nil {
		return err
	}
	if err := s.api.Status().Patch(ctx, pod.DeepCopy(), client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return err
	}
	s.status = status
	return nil
}
