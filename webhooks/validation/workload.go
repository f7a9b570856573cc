package validation

import (
	"cmp"
	"maps"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// workload is an object of any kind, together with the pod that it comes down to.
type workload struct {
	object metav1.Object
	// Exactly one of set and node is a view of object, and the other is nil.
	set  *nodeSet
	node *v1alpha2.ValkeyNode
	spec *v1alpha2.ServerSpec
	// fields are the spec as JSON gives it.
	fields map[string]any
	// status is the object's status, as the API server gave it.
	status any

	// The rest is set by render.

	// sample is the node, or the set's first, less whatever could not be rendered.
	sample *v1alpha2.ValkeyNode
	pod    *corev1.PodTemplateSpec
	// whole is the pod of the whole spec; nil where that cannot be rendered.
	whole *render.Pod
	// mergeError is why spec.containers could not be merged.
	mergeError error
	containers []podContainer
	setup      *serverSetup
}

// newWorkload takes a NodeSet or a *ValkeyNode.
func newWorkload(object metav1.Object) *workload {
	w := &workload{object: object}
	switch object := object.(type) {
	case v1alpha2.NodeSet:
		w.set = &nodeSet{NodeSet: object, Spec: object.SharedSpec()}
		w.spec = &w.set.Spec.ServerSpec
	case *v1alpha2.ValkeyNode:
		w.node, w.spec = object, &object.Spec.ServerSpec
	}
	return w
}

// shallowCopy is an unrendered copy whose name and whose spec's own fields may be replaced.
func (w *workload) shallowCopy() *workload {
	original := reflect.ValueOf(w.object).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return newWorkload(copied.Interface().(metav1.Object))
}

// render works out, once, what the rules see beyond the spec. It shares
// the pod of other, which may be nil, where that comes from the same node.
func (w *workload) render(other *workload) {
	sample := *w.nodeAt(topology.Position{})
	if other != nil && other.whole != nil && reflect.DeepEqual(&sample, other.sample) {
		w.sample, w.pod, w.whole, w.containers = other.sample, other.pod, other.whole, other.containers
	} else {
		w.renderPod(&sample)
	}
	w.setup = newServerSetup(w)
	if w.set != nil {
		w.set.setup = w.setup
	}
}

// renderPod renders as much as it can, so that one fault does not hide the others.
func (w *workload) renderPod(sample *v1alpha2.ValkeyNode) {
	pod, err := render.NodePod(sample)
	w.whole = pod
	if err != nil {
		sample.Spec.TerminationGracePeriodSeconds, sample.Spec.Config = new(w.spec.GracePeriodSeconds()), nil
		pod, w.mergeError = render.NodePod(sample)
	}
	if w.mergeError != nil {
		sample.Spec.Containers, sample.Spec.PodSecurityContext = nil, nil
		pod, _ = render.NodePod(sample) // nothing that can fail is left
	}
	w.sample, w.pod = sample, &pod.Template
	w.containers = containersOf(w.sample, w.pod)
}

// nodeAt is the node itself, or a set's member. It stands in for a name that is no label value, which has a rule of its own.
func (w *workload) nodeAt(position topology.Position) *v1alpha2.ValkeyNode {
	if w.set == nil {
		return w.node
	}
	set := w.set.NodeSet
	if name := set.GetName(); name == "" || len(name) > content.LabelValueMaxLength {
		set = w.shallowCopy().set.NodeSet
		set.SetName("unnamed")
	}
	return render.MemberNode(set, render.Member{Position: position})
}

// placement is the scheduling fields as the user wrote them, and the path of their parent.
func (w *workload) placement() (v1alpha2.Placement, string) {
	if w.set == nil {
		return w.node.Spec.Placement, "spec"
	}
	return schedulingOf(w.set).Placement, "spec.scheduling"
}

// controllerLabels are the keys that Kubernetes' own controller sets on the pod.
func (w *workload) controllerLabels() []string {
	if workloadType(w.spec) == v1alpha2.WorkloadDeployment {
		return []string{appsv1.DefaultDeploymentUniqueLabelKey}
	}
	return []string{appsv1.ControllerRevisionHashLabelKey, appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel}
}

// podLabels are the labels of the running pod.
func (w *workload) podLabels() map[string]string {
	labels := maps.Clone(w.pod.Labels)
	for _, key := range w.controllerLabels() {
		labels[key] = ""
	}
	return labels
}

func (w *workload) namespace() string { return cmp.Or(w.sample.Namespace, corev1.NamespaceDefault) }
