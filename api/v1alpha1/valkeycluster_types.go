package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// ValkeyCluster is a sharded Valkey cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type ValkeyCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ValkeyClusterSpec `json:"spec"`

	// +kubebuilder:default={state: Initializing, readyShards: 0}
	// +optional
	Status v1alpha2.ValkeyClusterStatus `json:"status,omitzero"`
}

// ValkeyClusterList is a list of ValkeyClusters.
// +kubebuilder:object:root=true
type ValkeyClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyCluster `json:"items"`
}

// ValkeyClusterSpec is v1alpha2's spec together with every spelling of upstream's.
type ValkeyClusterSpec struct {
	// Shards was optional before upstream v0.3.0.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// ReplicasPerShard is upstream's spelling of replicas from v0.9.0 on.
	// +kubebuilder:validation:Minimum=0
	// +optional
	ReplicasPerShard *int32 `json:"replicasPerShard,omitempty"`

	v1alpha2.ServerSpec `json:",inline"`

	// +optional
	PodMetadata *PodMetadata `json:"podMetadata,omitempty"`

	// Placement holds the flat scheduling fields. Only objects that already store them may keep them.
	v1alpha2.Placement `json:",inline"`

	// +kubebuilder:default={enabled: true}
	// +optional
	Exporter *v1alpha2.Exporter `json:"exporter,omitempty"`

	// +optional
	Scheduling *v1alpha2.Scheduling `json:"scheduling,omitempty"`

	// TLS is the spelling of networking.tls up to upstream v0.4.0.
	// +optional
	TLS *FlatTLS `json:"tls,omitempty"`

	// +optional
	Networking *Networking `json:"networking,omitempty"`

	// +listType=map
	// +listMapKey=name
	// +optional
	Users []v1alpha2.User `json:"users,omitzero"`

	// +optional
	ACL *ACL `json:"acl,omitempty"`

	// PodDisruptionBudget is a string or an object. No marker can say so, so the CRD generator writes its schema.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	PodDisruptionBudget *PodDisruptionBudget `json:"podDisruptionBudget,omitempty"`

	// +optional
	Rollout *v1alpha2.Rollout `json:"rollout,omitempty"`

	// +optional
	Paused *bool `json:"paused,omitempty"`

	// +optional
	DeletionProtection *bool `json:"deletionProtection,omitempty"`

	// +optional
	Backup *v1alpha2.Backup `json:"backup,omitempty"`

	// +optional
	Bootstrap *v1alpha2.Bootstrap `json:"bootstrap,omitempty"`
}

// PodMetadata is upstream's spelling of podLabels and podAnnotations from v0.8.0 on.
type PodMetadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitzero"`

	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`
}
