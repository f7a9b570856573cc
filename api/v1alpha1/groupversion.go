// Package v1alpha1 holds every shape that an upstream release ever stored, plus
// every field of v1alpha2, so that a write through this version erases nothing.
//
// It shares v1alpha2's types wherever the shape is the same. It requires only
// what every release required.
//
// +kubebuilder:object:generate=true
// +groupName=valkey.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API version.
var GroupVersion = schema.GroupVersion{Group: "valkey.io", Version: "v1alpha1"}

// AddToScheme registers this version's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ValkeyCluster{}, &ValkeyClusterList{}, &ValkeyNode{}, &ValkeyNodeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
