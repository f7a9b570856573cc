package owned

import (
	"maps"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/controllers/render"
)

// contentField is the part of an object that its owner decides: its Spec or, lacking one, its Data.
func contentField(object client.Object) reflect.Value {
	value := reflect.ValueOf(object).Elem()
	if spec := value.FieldByName("Spec"); spec.IsValid() {
		return spec
	}
	return value.FieldByName("Data")
}

// setContent gives live the content of desired, less what the API server assigned or holds immutable.
func setContent(live, desired client.Object) {
	switch want := desired.(type) {
	case *corev1.Service:
		have := live.(*corev1.Service)
		want.Spec.ClusterIP, want.Spec.ClusterIPs = have.Spec.ClusterIP, have.Spec.ClusterIPs
		want.Spec.IPFamilies, want.Spec.IPFamilyPolicy = have.Spec.IPFamilies, have.Spec.IPFamilyPolicy
		if want.Spec.Type == have.Spec.Type {
			// A cloud's webhook may have filled it in.
			want.Spec.LoadBalancerClass = have.Spec.LoadBalancerClass
		}
	case *appsv1.StatefulSet:
		have := live.(*appsv1.StatefulSet)
		want.Spec.ServiceName, want.Spec.PodManagementPolicy = have.Spec.ServiceName, have.Spec.PodManagementPolicy
		want.Spec.RevisionHistoryLimit = have.Spec.RevisionHistoryLimit
	}
	contentField(live).Set(contentField(desired))
}

// managedAnnotations are those that came from a spec, with the one that lists them. Any other is someone else's.
func managedAnnotations(object client.Object) map[string]string {
	all, managed := object.GetAnnotations(), map[string]string{}
	if list, ok := all[render.AnnotationManaged]; ok {
		managed[render.AnnotationManaged] = list
		for key := range strings.SplitSeq(list, ",") {
			if value, ok := all[key]; ok {
				managed[key] = value
			}
		}
	}
	return managed
}

func setAnnotations(live, desired client.Object) {
	annotations := maps.Clone(live.GetAnnotations())
	for key := range managedAnnotations(live) {
		delete(annotations, key)
	}
	live.SetAnnotations(labels.Merge(annotations, managedAnnotations(desired)))
}
