// Package workload is what the rules see of an object of any kind: its spec, its status and the pod that it renders.
package workload

import (
	"cmp"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// Workload is an object of any kind, together with the pod that it renders.
type Workload struct {
	Object metav1.Object
	// Exactly one of Set and Node is a view of Object, and the other is nil.
	Set  *Set
	Node *v1alpha2.ValkeyNode
	Spec *v1alpha2.ServerSpec
	// Fields are the spec as JSON gives it.
	Fields map[string]any
	status any

	// The rest is set by Render.

	// Sample is the node, or the set's first, less whatever could not be rendered.
	Sample *v1alpha2.ValkeyNode
	Pod    *corev1.PodTemplateSpec
	// Whole is the pod of the whole spec; nil where that cannot be rendered.
	Whole *render.Pod
	// MergeError is why spec.containers could not be merged.
	MergeError error
	Containers []Container
	Server
}

// newWorkload takes a NodeSet or a *ValkeyNode.
func newWorkload(object metav1.Object) *Workload {
	w := &Workload{Object: object}
	switch object := object.(type) {
	case v1alpha2.NodeSet:
		w.Set = &Set{NodeSet: object, Spec: object.SharedSpec(), Mode: render.ModeOfSet(object), Server: &w.Server}
		w.Spec = &w.Set.Spec.ServerSpec
	case *v1alpha2.ValkeyNode:
		w.Node, w.Spec = object, &object.Spec.ServerSpec
	}
	return w
}

// ShallowCopy is an unrendered copy whose name and whose spec's own fields may be replaced.
func (w *Workload) ShallowCopy() *Workload {
	original := reflect.ValueOf(w.Object).Elem()
	copied := reflect.New(original.Type())
	copied.Elem().Set(original)
	return newWorkload(copied.Interface().(metav1.Object))
}

// Render works out, once, what the rules see beyond the spec. It shares
// the pod of other, which may be nil, where that comes from the same node.
func (w *Workload) Render(other *Workload) {
	sample := *w.NodeAt(topology.Position{})
	if other != nil && other.Whole != nil && reflect.DeepEqual(&sample, other.Sample) {
		w.Sample, w.Pod, w.Whole, w.Containers = other.Sample, other.Pod, other.Whole, other.Containers
	} else {
		w.renderPod(&sample)
	}
	w.Server = serverOf(w.Spec, w.Sample)
}

// renderPod renders as much as it can, so that one fault does not hide the others.
func (w *Workload) renderPod(sample *v1alpha2.ValkeyNode) {
	pod, err := render.NodePod(sample)
	w.Whole = pod
	if err != nil {
		sample.Spec.TerminationGracePeriodSeconds, sample.Spec.Config = new(w.Spec.GracePeriodSeconds()), nil
		pod, w.MergeError = render.NodePod(sample)
	}
	if w.MergeError != nil {
		sample.Spec.Containers, sample.Spec.PodSecurityContext = nil, nil
		pod, _ = render.NodePod(sample) // nothing that can fail is left
	}
	w.Sample, w.Pod = sample, &pod.Template
	w.Containers = containersOf(w.Sample, w.Pod)
}

// NodeAt is the node itself, or a set's member. A name that is no label value cannot be rendered,
// and NameTooLong reports it, so a placeholder lets the other rules run.
func (w *Workload) NodeAt(position topology.Position) *v1alpha2.ValkeyNode {
	if w.Set == nil {
		return w.Node
	}
	set := w.Set.NodeSet
	if name := set.GetName(); name == "" || len(name) > content.LabelValueMaxLength {
		set = w.ShallowCopy().Set.NodeSet
		set.SetName("unnamed")
	}
	return render.MemberNode(set, render.Member{Position: position})
}

// Type is the workload type, with its default.
func Type(spec *v1alpha2.ServerSpec) v1alpha2.WorkloadType {
	return cmp.Or(spec.WorkloadType, v1alpha2.WorkloadStatefulSet)
}

// Valkey is the object if it is a Valkey, and otherwise nil.
func (w *Workload) Valkey() *v1alpha2.Valkey {
	instance, _ := w.Object.(*v1alpha2.Valkey)
	return instance
}

// JSONName is the name of a field in a manifest.
func JSONName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
