package podstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/controllers/render"
)

// Resizing reports a pod that the operator has begun to resize in place.
func Resizing(pod *corev1.Pod) bool {
	return pod != nil && pod.Annotations[render.AnnotationResizing] != ""
}

// MemoryLimit is the server's, in bytes; 0 if it has none. During a resize it is the lower of the two.
func MemoryLimit(pod *corev1.Pod) int64 {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == render.ServerContainer })
	if i < 0 {
		return 0
	}
	limit := pod.Spec.Containers[i].Resources.Limits.Memory().Value()
	if actual := server(pod).Resources; actual != nil && !actual.Limits.Memory().IsZero() {
		return min(limit, actual.Limits.Memory().Value())
	}
	return limit
}

// AsksFor reports whether the pod's spec has the size.
func AsksFor(pod *corev1.Pod, size render.Size) bool {
	return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return !size.MetBy(c.Name, c.Resources) })
}

// Has reports whether the kubelet has given the size to the pod's containers. When a resize is taken back, the
// status can still show the first amounts while the containers have the second, so it must be of the present spec.
func Has(pod *corev1.Pod, size render.Size) bool {
	settled := isPresentGeneration(pod, pod.Status.ObservedGeneration) && condition(pod, corev1.PodResizeInProgress).Status != corev1.ConditionTrue
	return settled && AsksFor(pod, size) && !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return !size.MetBy(c.Name, ptr.Deref(c.Resources, corev1.ResourceRequirements{}))
	})
}

// isPresentGeneration also accepts 0, since an older kubelet does not say which generation it has observed.
func isPresentGeneration(pod *corev1.Pod, observed int64) bool {
	return observed == 0 || observed == pod.Generation
}

// ResizePending is the kubelet's word on why the machine has no room for the pod's present spec; empty if it has none.
func ResizePending(pod *corev1.Pod) string {
	if pending := condition(pod, corev1.PodResizePending); isPresentGeneration(pod, pending.ObservedGeneration) {
		return pending.Message
	}
	return ""
}

// ResizeError is the kubelet's last error in resizing the pod, which it goes on trying; empty if there is none.
func ResizeError(pod *corev1.Pod) string { return condition(pod, corev1.PodResizeInProgress).Message }
