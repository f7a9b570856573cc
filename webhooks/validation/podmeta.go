package validation

import (
	"maps"
	"slices"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/webhooks/validation/podspec"
)

var (
	// perPodLabels differ between the pods of a set of each kind, so no one value is right.
	perPodLabels = map[string][]string{
		v1alpha2.KindValkeyCluster: {render.LabelInstance, v1alpha2.LabelShardIndex, v1alpha2.LabelNodeIndex, v1alpha2.LabelPeerService},
		v1alpha2.KindValkey:        {render.LabelInstance, v1alpha2.LabelInstanceIndex},
	}
	// ownedAnnotations are those by which the operator knows what a pod runs.
	ownedAnnotations = []string{v1alpha2.AnnotationRevision, render.AnnotationTLSServerName, render.AnnotationFiles}
)

// ignoresLabel reports whether some pod would not get one of podLabels as written.
func (w *workload) ignoresLabel(key, value string) bool {
	actual, kept := w.pod.Labels[key]
	return !kept || actual != value || w.set != nil && slices.Contains(perPodLabels[w.set.KindName()], key)
}

func invalidPodMetadata(w *workload, p *podspec.Problems) {
	labels := maps.Clone(w.spec.PodLabels)
	maps.DeleteFunc(labels, w.ignoresLabel)
	p.Labels("spec.podLabels", labels)
	p.Annotations("spec.podAnnotations", w.spec.PodAnnotations, w.pod)
}

// ownedPodMetadata finds what would not reach the pod as written. A label that repeats the operator's value is harmless.
func ownedPodMetadata(w *workload, p *podspec.Problems) {
	for _, key := range slices.Sorted(maps.Keys(w.spec.PodLabels)) {
		value, path := w.spec.PodLabels[key], podspec.Item("spec.podLabels", key)
		if w.ignoresLabel(key, value) {
			p.Add(path, value, "the operator owns this label, and would ignore the value; remove it, or use another key")
		} else if slices.Contains(w.controllerLabels(), key) {
			p.Add(path, value, "the %s sets this label itself; remove it, or use another key", workloadType(w.spec))
		}
	}
	for _, key := range ownedAnnotations {
		if value, set := w.spec.PodAnnotations[key]; set {
			p.Add(podspec.Item("spec.podAnnotations", key), value, "the operator owns this annotation; remove it, or use another key")
		}
	}
}

func invalidPodSecurity(w *workload, p *podspec.Problems) {
	p.PodSecurity("spec.podSecurityContext", w.pod.Spec.SecurityContext)
}
