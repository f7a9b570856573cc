package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// ValkeyNode is one Valkey server in one pod.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type ValkeyNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +required
	Spec ValkeyNodeSpec `json:"spec"`

	// +optional
	Status v1alpha2.ValkeyNodeStatus `json:"status,omitzero"`
}

// ValkeyNodeList is a list of ValkeyNodes.
// +kubebuilder:object:root=true
type ValkeyNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyNode `json:"items"`
}

// ValkeyNodeSpec is v1alpha2's spec together with every spelling of upstream's.
type ValkeyNodeSpec struct {
	v1alpha2.ServerSpec `json:",inline"`
	v1alpha2.Placement  `json:",inline"`

	// +optional
	PodMetadata *PodMetadata `json:"podMetadata,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// +optional
	Service *v1alpha2.NodeService `json:"service,omitempty"`

	// +optional
	Exporter *v1alpha2.Exporter `json:"exporter,omitempty"`

	// TLS is nullable for the same reason as Networking.TLS.
	// +nullable
	// +optional
	TLS *NodeTLS `json:"tls,omitempty"`

	// ServerConfigHash was written by upstream's operator up to v0.5.0. It is kept, and has no effect.
	// +optional
	ServerConfigHash string `json:"serverConfigHash,omitempty"`

	// +optional
	ServerConfigMapName string `json:"serverConfigMapName,omitempty"`

	// +optional
	UsersACLSecretName string `json:"usersACLSecretName,omitempty"`

	// +optional
	SystemPasswordsSecretName string `json:"systemPasswordsSecretName,omitempty"`

	// +optional
	Peers *v1alpha2.Peers `json:"peers,omitempty"`

	// +kubebuilder:validation:MaxLength=253
	// +optional
	AnnounceHostname string `json:"announceHostname,omitempty"`

	// +optional
	ExternalAddress *v1alpha2.ExternalAddress `json:"externalAddress,omitempty"`

	// +optional
	WorkloadRevision string `json:"workloadRevision,omitempty"`
}
