package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Valkey is one keyspace: a primary, and replicas that can take its place. It runs 1 + replicas ValkeyNodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:path=valkeys,shortName=vk,categories=valkey-operator
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type Valkey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the instance that is wanted.
	// +kubebuilder:default={}
	// +optional
	Spec ValkeySpec `json:"spec"`

	// Status is the instance as last observed.
	// +kubebuilder:default={state: Initializing}
	// +optional
	Status ValkeyStatus `json:"status,omitzero"`
}

// ValkeyList is a list of Valkeys.
// +kubebuilder:object:root=true
type ValkeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Valkey `json:"items"`
}

// ValkeySpec is the instance that is wanted.
type ValkeySpec struct {
	// Replicas is the number of replicas on top of the primary. 0 is a single server.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:default=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	ServerSpec `json:",inline"`

	// Failover says what happens when the primary fails.
	// +optional
	Failover *Failover `json:"failover,omitempty"`

	// Services configures the Services that clients connect to.
	// +optional
	Services *Services `json:"services,omitempty"`

	// Exporter configures the metrics sidecar, which runs unless enabled is false.
	// +kubebuilder:default={enabled: true}
	// +optional
	Exporter *Exporter `json:"exporter,omitempty"`

	// Scheduling says where the pods run. All of them count as one shard.
	// +optional
	Scheduling *Scheduling `json:"scheduling,omitempty"`

	// Networking says how clients and peers reach the servers.
	// +optional
	Networking *Networking `json:"networking,omitempty"`

	// Users are the ACL users. Changes to them and to their Secrets apply live.
	// +listType=map
	// +listMapKey=name
	// +optional
	Users []User `json:"users,omitzero"`

	// PodDisruptionBudget configures the budget that lets one pod be evicted at a time.
	// +optional
	PodDisruptionBudget *PodDisruptionBudget `json:"podDisruptionBudget,omitempty"`

	// Paused stops every change and repair by the operator, failover included. Status is still reported.
	// +optional
	Paused *bool `json:"paused,omitempty"`

	// DeletionProtection has admission refuse to delete this object or its namespace.
	// +optional
	DeletionProtection *bool `json:"deletionProtection,omitempty"`

	// Backup takes backups to an S3-compatible store, and can archive every write.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// Bootstrap fills a new object from a backup. It cannot be added or changed later.
	// +optional
	Bootstrap *Bootstrap `json:"bootstrap,omitempty"`
}

// Failover says what happens when a primary fails.
type Failover struct {
	// Mode is Operator, which promotes the replica that is furthest ahead, or None, which waits for the
	// primary or for a request. Planned switchovers, which lose nothing, happen in both.
	// +kubebuilder:default=Operator
	// +optional
	Mode FailoverMode `json:"mode,omitempty"`
}

// FailoverMode says who replaces a failed primary.
// +kubebuilder:validation:Enum=Operator;None
type FailoverMode string

// The failover modes.
const (
	FailoverOperator FailoverMode = "Operator"
	FailoverNone     FailoverMode = "None"
)

// Services configures a Valkey's Services.
type Services struct {
	// Primary is the Service valkey-NAME-primary, which reaches the primary.
	// +optional
	Primary *Service `json:"primary,omitempty"`

	// Replicas is the Service valkey-NAME-replicas, which reaches the replicas that are in sync.
	// +optional
	Replicas *Service `json:"replicas,omitempty"`
}

// Service configures one Service.
type Service struct {
	// Type is ClusterIP, the default, NodePort or LoadBalancer.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`

	// Annotations are added to the Service, for example to configure a load balancer.
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`
}

// ValkeyStatus is the instance as last observed.
type ValkeyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Initializing until there first is a primary, Reconciling during a change,
	// Degraded during a fault, Failed when the spec cannot be run, and otherwise Ready.
	// +kubebuilder:default=Initializing
	// +optional
	State ClusterState `json:"state,omitempty"`

	// Reason names the cause of the state. It is Healthy when Ready.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what the operator is doing or waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// Primary is the name of the ValkeyNode that is the primary, or that last was while there is none.
	// +optional
	Primary string `json:"primary,omitempty"`

	// Replicas is the number of ValkeyNodes besides the primary.
	// +kubebuilder:default=0
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is the number of replicas that are ready and in sync.
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// ReadyReplicaNames are the ValkeyNodes of those replicas.
	// +listType=atomic
	// +optional
	ReadyReplicaNames []string `json:"readyReplicaNames,omitempty"`

	// Selector selects the replicas' pods, for the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Replication is what the operator needs to remember of the servers when they no longer answer.
	// +optional
	Replication *ReplicationStatus `json:"replication,omitempty"`

	// FailoverRequest is the last value of the annotation valkey.io/failover that has been dealt with.
	// +optional
	FailoverRequest *FailoverRequestStatus `json:"failoverRequest,omitempty"`

	// VolumeSize is the largest size that any member's claim has accepted. A persistence.size below it replaces the volumes.
	// +optional
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`

	// UsedMemory is about the most memory that any primary uses. The memory for data cannot be lowered below it.
	// +optional
	UsedMemory *resource.Quantity `json:"usedMemory,omitempty"`

	// Listeners is how a client can connect to every server: Plaintext, TLS or Both.
	// It is absent while a pod of upstream's operator is left.
	// +optional
	Listeners Listeners `json:"listeners,omitempty"`

	// ConnectionSecretName names the Secret from which applications connect.
	// +optional
	ConnectionSecretName string `json:"connectionSecretName,omitempty"`

	// UserConnectionSecretNames name the connection Secrets that the operator has written for declared users.
	// +listType=atomic
	// +optional
	UserConnectionSecretNames []string `json:"userConnectionSecretNames,omitempty"`

	// Endpoints are where clients connect. The first is the one for writes from inside Kubernetes.
	// +listType=atomic
	// +optional
	Endpoints []Endpoint `json:"endpoints,omitempty"`

	// Backup is what the store holds, while there is a spec.backup.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`

	// Losses are the times that every copy of the data was lost. They stay until the
	// annotation valkey.io/acknowledge-loss holds the same or a later time.
	// +listType=atomic
	// +optional
	Losses []metav1.Time `json:"losses,omitempty"`

	// Conditions are Ready, Progressing, Degraded, Reconciling, Stalled, StrayNodes, DataLost and ConfigurationWarning.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ReplicationStream places a replication ID among the terms.
type ReplicationStream struct {
	// ID is the replication ID.
	ID string `json:"id"`

	// Term is that of the primary which had it.
	Term int64 `json:"term"`

	// FormerTerm is the term of the stream that this one continues, if any.
	// +optional
	FormerTerm int64 `json:"formerTerm,omitempty"`

	// Start is the offset at which it continues that stream.
	// +optional
	Start int64 `json:"start,omitempty"`
}

// ReplicationStatus is the operator's memory of a Valkey's servers.
type ReplicationStatus struct {
	// Term numbers the primary's promotion. Of two copies, the one of the later term is the newer.
	// +optional
	Term int64 `json:"term,omitempty"`

	// LastTerm is the highest number that any promotion was given, whether or not it came about.
	// +optional
	LastTerm int64 `json:"lastTerm,omitempty"`

	// ReplicationID is the primary's replication ID.
	// +optional
	ReplicationID string `json:"replicationID,omitempty"`

	// Streams are the last eight replication IDs that a primary had, oldest first. They rank a copy that is older than it seems, or newer.
	// +listType=atomic
	// +optional
	Streams []ReplicationStream `json:"streams,omitempty"`

	// PrimaryRun identifies the primary's process.
	// +optional
	PrimaryRun string `json:"primaryRun,omitempty"`

	// SelfFencing is true when the primary was last seen set to stop writes if it is cut off.
	// +optional
	SelfFencing bool `json:"selfFencing,omitempty"`

	// InSync are the replicas that were in sync when the primary last answered.
	// +listType=atomic
	// +optional
	InSync []string `json:"inSync,omitempty"`

	// Successor is the ValkeyNode that is being promoted.
	// +optional
	Successor string `json:"successor,omitempty"`

	// Draining are former primaries whose clients are being disconnected.
	// +listType=atomic
	// +optional
	Draining []string `json:"draining,omitempty"`

	// TemporaryReplica is true while an extra replica carries the data through a roll.
	// +optional
	TemporaryReplica bool `json:"temporaryReplica,omitempty"`
}
