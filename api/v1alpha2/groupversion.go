// Package v1alpha2 is the storage version of the valkey.io API group, and the
// only version that reconcilers see.
//
// Optional booleans and numbers are pointers, and lists and maps use omitzero,
// so that false, 0 and empty values survive a decode and encode.
//
// +kubebuilder:object:generate=true
// +groupName=valkey.io
package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this group.
const (
	KindValkey        = "Valkey"
	KindValkeyBackup  = "ValkeyBackup"
	KindValkeyCluster = "ValkeyCluster"
	KindValkeyImport  = "ValkeyImport"
	KindValkeyNode    = "ValkeyNode"
)

// GroupVersion identifies this API version.
var GroupVersion = schema.GroupVersion{Group: "valkey.io", Version: "v1alpha2"}

// AddToScheme registers this version's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Valkey{}, &ValkeyList{}, &ValkeyCluster{}, &ValkeyClusterList{}, &ValkeyNode{}, &ValkeyNodeList{},
		&ValkeyBackup{}, &ValkeyBackupList{}, &ValkeyImport{}, &ValkeyImportList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
