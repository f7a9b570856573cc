package pod

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/pod/podspec"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

var (
	// perPodLabels differ between the pods of a set of each kind, so no one value is right.
	perPodLabels = map[string][]string{
		v1alpha2.KindValkeyCluster: {render.LabelInstance, v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex, v1alpha2.LabelPeerService},
		v1alpha2.KindValkey:        {render.LabelInstance, v1alpha2.LabelInstanceIndex},
	}
	// ownedAnnotations are those by which the operator knows what a pod runs.
	ownedAnnotations = []string{v1alpha2.AnnotationRevision, render.AnnotationTLSServerName, render.AnnotationFiles, render.AnnotationResizeBase, render.AnnotationResizing}
)

// ignoresLabel reports whether some pod would not get one of podLabels as written.
func ignoresLabel(w *workload.Workload, key, value string) bool {
	actual, kept := w.Pod.Labels[key]
	return !kept || actual != value || w.Set != nil && slices.Contains(perPodLabels[w.Set.KindName()], key)
}

// InvalidMetadata finds labels and annotations that the API server would refuse.
func InvalidMetadata(w *workload.Workload, faults *fault.List) {
	labels := maps.Clone(w.Spec.PodLabels)
	maps.DeleteFunc(labels, func(key, value string) bool { return ignoresLabel(w, key, value) })
	podspec.Into(faults).Labels("spec.podLabels", labels)
	podspec.Into(faults).Annotations("spec.podAnnotations", w.Spec.PodAnnotations, w.Pod)
}

// OwnedMetadata finds what would not reach the pod as written. A label that repeats the operator's value is harmless.
func OwnedMetadata(w *workload.Workload, faults *fault.List) {
	for _, key := range slices.Sorted(maps.Keys(w.Spec.PodLabels)) {
		value, path := w.Spec.PodLabels[key], fault.Item("spec.podLabels", key)
		if ignoresLabel(w, key, value) {
			faults.Add(path, value, "the operator owns this label, and would ignore the value; remove it, or use another key")
		} else if slices.Contains(controllerLabels(w), key) {
			faults.Add(path, value, "the %s sets this label itself; remove it, or use another key", workload.Type(w.Spec))
		}
	}
	for _, key := range ownedAnnotations {
		if value, set := w.Spec.PodAnnotations[key]; set {
			faults.Add(fault.Item("spec.podAnnotations", key), value, "the operator owns this annotation; remove it, or use another key")
		}
	}
}

// InvalidSecurity checks the pod's security context.
func InvalidSecurity(w *workload.Workload, faults *fault.List) {
	podspec.Into(faults).PodSecurity("spec.podSecurityContext", w.Pod.Spec.SecurityContext)
}

// controllerLabels are the keys that Kubernetes' own controller sets on the pod.
func controllerLabels(w *workload.Workload) []string {
	if workload.Type(w.Spec) == v1alpha2.WorkloadDeployment {
		return []string{appsv1.DefaultDeploymentUniqueLabelKey}
	}
	return []string{appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel}
}
