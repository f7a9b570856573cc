package v1alpha2

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ValkeyNode is one Valkey server in one pod. With a cluster's topology labels it runs in
// cluster mode; with a Valkey's it waits to be promoted; with none it is a plain server.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=vkn,categories=valkey-operator
// +kubebuilder:printcolumn:name="Ready",type=boolean,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.status.role`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.status.podName`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="IP",type=string,JSONPath=`.status.podIP`,priority=1
type ValkeyNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the server that is wanted.
	// +required
	Spec ValkeyNodeSpec `json:"spec"`

	// Status is the server as last observed.
	// +optional
	Status ValkeyNodeStatus `json:"status,omitzero"`
}

// ValkeyNodeList is a list of ValkeyNodes.
// +kubebuilder:object:root=true
type ValkeyNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyNode `json:"items"`
}

// ValkeyNodeSpec is the server that is wanted.
type ValkeyNodeSpec struct {
	ServerSpec `json:",inline"`
	Placement  `json:",inline"`

	// Exporter configures the metrics sidecar, which is off unless enabled.
	// +optional
	Exporter *Exporter `json:"exporter,omitempty"`

	// TLS encrypts all traffic on the usual ports. A bare node cannot turn it on or off.
	// +optional
	TLS *NodeTLS `json:"tls,omitempty"`

	// ClusterDomain is the Kubernetes cluster's DNS suffix, for the default of tls.serverName. When absent it is cluster.local.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// Service, if present, makes the node's Service, valkey-NAME, a ClusterIP one.
	// +optional
	Service *NodeService `json:"service,omitempty"`

	// ServerConfigMapName names a ConfigMap whose valkey.conf is read at boot, beneath config.
	// +optional
	ServerConfigMapName string `json:"serverConfigMapName,omitempty"`

	// UsersACLSecretName names a Secret whose key users.acl holds an ACL file.
	// Unless that declares the user "default", it has a generated password.
	// +optional
	UsersACLSecretName string `json:"usersACLSecretName,omitempty"`

	// SystemPasswordsSecretName names the Secret with the passwords of _operator,
	// _replication and _exporter, for servers that share them. The ACL file must then
	// define these users. When absent, the node gets passwords of its own.
	// +optional
	SystemPasswordsSecretName string `json:"systemPasswordsSecretName,omitempty"`

	// Peers tells the pod's agent how to find the other copies of its data.
	// +optional
	Peers *Peers `json:"peers,omitempty"`

	// AnnounceHostname is the DNS name that the server gives to cluster clients in place
	// of its IP address. Setting it gives the node a headless Service, valkey-NAME.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	AnnounceHostname string `json:"announceHostname,omitempty"`

	// ExternalAddress is what a cluster's server gives to clients in place of its pod's address. The cluster sets it.
	// +optional
	ExternalAddress *ExternalAddress `json:"externalAddress,omitempty"`

	// WorkloadRevision is the revision that the owner allows the pod to restart into.
	// A member of a cluster keeps its pod until this equals status.desiredRevision.
	// Any other node restarts as soon as its spec needs it.
	// +optional
	WorkloadRevision string `json:"workloadRevision,omitempty"`
}

// Peers locates the other servers that hold the same data.
type Peers struct {
	// ServiceName names a headless Service that publishes the peers, ready or not.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +required
	ServiceName string `json:"serviceName"`

	// Count is the number of peers, not counting this server.
	// +kubebuilder:validation:Minimum=0
	// +required
	Count int32 `json:"count"`
}

// The roles in a ValkeyNode's status.
const (
	RolePrimary = "primary"
	RoleReplica = "replica"
)

// ValkeyNodeStatus is the server as last observed.
type ValkeyNodeStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready is true when the pod is ready: its data is loaded and, in a cluster, it owns slots or has synced.
	// +optional
	Ready bool `json:"ready"`

	// Role is primary or replica, and absent while the server does not answer.
	// +optional
	Role string `json:"role,omitempty"`

	// PodName is the name of the node's pod.
	// +optional
	PodName string `json:"podName,omitempty"`

	// PodIP is the address of the node's pod.
	// +optional
	PodIP string `json:"podIP,omitempty"`

	// VolumeSize is the size that the claim has accepted, once it is bound. persistence.size cannot go below it.
	// +optional
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`

	// UsedMemory is about the memory that a bare node's server uses. The memory for data cannot be lowered below it.
	// +optional
	UsedMemory *resource.Quantity `json:"usedMemory,omitempty"`

	// ConnectionSecretName names the Secret from which applications connect. Only a bare node has one.
	// +optional
	ConnectionSecretName string `json:"connectionSecretName,omitempty"`

	// DesiredRevision is the hash of everything in the spec that needs a restart to change.
	// +optional
	DesiredRevision string `json:"desiredRevision,omitempty"`

	// ACLRevision identifies the users that were last confirmed on the server.
	// +optional
	ACLRevision string `json:"aclRevision,omitempty"`

	// RefusedConfigRevision identifies run-time directives that the server refused. While
	// the spec still asks for them, they are kept out of the file that the pod boots from.
	// +optional
	RefusedConfigRevision string `json:"refusedConfigRevision,omitempty"`

	// ManagedDirectives are the run-time directives that the operator has set. One that
	// leaves config is returned to its default.
	// +listType=atomic
	// +optional
	ManagedDirectives []string `json:"managedDirectives,omitempty"`

	// Conditions are Ready, Reconciling, Stalled, PersistentVolumeClaimReady, PersistentVolumeClaimSizeReady,
	// LiveConfigApplied, ACLApplied, CertificateLoaded, WorkloadRollPending and ConfigurationWarning.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
