package v1alpha2

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ValkeyCluster is a sharded Valkey cluster. It runs shards x (1 + replicas) ValkeyNodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=vkc,categories=valkey-operator
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Shards",type=integer,JSONPath=`.spec.shards`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyShards`
// +kubebuilder:printcolumn:name="Replicas",type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type ValkeyCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the cluster that is wanted.
	// +required
	Spec ValkeyClusterSpec `json:"spec"`

	// Status is the cluster as last observed.
	// +kubebuilder:default={state: Initializing, readyShards: 0}
	// +optional
	Status ValkeyClusterStatus `json:"status,omitzero"`
}

// ValkeyClusterList is a list of ValkeyClusters.
// +kubebuilder:object:root=true
type ValkeyClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyCluster `json:"items"`
}

// ValkeyClusterSpec is the cluster that is wanted.
type ValkeyClusterSpec struct {
	// Shards is the number of primaries that the slots are divided among.
	// +kubebuilder:validation:Minimum=1
	// +required
	Shards int32 `json:"shards,omitempty"`

	// Replicas is the number of replicas in each shard, on top of its primary. When absent it is 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	ServerSpec `json:",inline"`

	// Exporter configures the metrics sidecar, which runs unless enabled is false.
	// +kubebuilder:default={enabled: true}
	// +optional
	Exporter *Exporter `json:"exporter,omitempty"`

	// Scheduling says where the pods run.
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

	// Rollout says how fast pods are replaced after a change.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Paused stops every change and repair by the operator. Status is still reported,
	// and pods still hand over when they stop.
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

// PodDisruptionBudget configures the cluster's budget.
type PodDisruptionBudget struct {
	// Mode is Cluster, for one budget with maxUnavailable 1 over all pods, or Disabled.
	// +kubebuilder:default=Cluster
	// +optional
	Mode BudgetMode `json:"mode,omitempty"`
}

// BudgetMode says whether the operator keeps a PodDisruptionBudget.
// +kubebuilder:validation:Enum=Cluster;Disabled
type BudgetMode string

// The budget modes.
const (
	BudgetCluster  BudgetMode = "Cluster"
	BudgetDisabled BudgetMode = "Disabled"
)

// Rollout says how fast pods are replaced.
type Rollout struct {
	// MaxParallelShards is how many shards roll side by side once the first pod has come
	// back healthy: a number, or a percentage rounded down, and at least 1. When absent it is 25%.
	// +kubebuilder:validation:XIntOrString
	// +optional
	MaxParallelShards *intstr.IntOrString `json:"maxParallelShards,omitempty"`
}

// ClusterState sums up a cluster in one word.
// +kubebuilder:validation:Enum=Initializing;Reconciling;Ready;Degraded;Failed
type ClusterState string

// The cluster states.
const (
	StateInitializing ClusterState = "Initializing"
	StateReconciling  ClusterState = "Reconciling"
	StateReady        ClusterState = "Ready"
	StateDegraded     ClusterState = "Degraded"
	StateFailed       ClusterState = "Failed"
)

// ValkeyClusterStatus is the cluster as last observed.
type ValkeyClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Initializing until the cluster first forms, Reconciling during a change,
	// Degraded during a fault, Failed when the spec cannot be run, and otherwise Ready.
	// +kubebuilder:default=Initializing
	// +optional
	State ClusterState `json:"state,omitempty"`

	// Reason names the cause of the state. It is ClusterHealthy when Ready.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message says what the operator is doing or waiting for.
	// +optional
	Message string `json:"message,omitempty"`

	// Shards is the number of shards that own slots.
	// +kubebuilder:default=0
	// +optional
	Shards int32 `json:"shards"`

	// ReadyShards is the number of shards whose primary serves and whose replicas are all in sync.
	// +kubebuilder:default=0
	// +optional
	ReadyShards int32 `json:"readyShards"`

	// Topology is each shard as last seen. The operator relies on it to recognise
	// servers that no longer answer.
	// +listType=atomic
	// +optional
	Topology []ShardStatus `json:"topology,omitempty"`

	// SlotsToMove is the number of slots that must still migrate before the cluster is balanced.
	// +optional
	SlotsToMove int32 `json:"slotsToMove,omitempty"`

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

	// Losses are the times a shard lost every copy of its data. They stay until the
	// annotation valkey.io/acknowledge-loss holds the same or a later time.
	// +listType=atomic
	// +optional
	Losses []DataLoss `json:"losses,omitempty"`

	// Conditions are Ready, Progressing, Degraded, Reconciling, Stalled, ClusterFormed,
	// SlotsAssigned, StrayNodes, DataLost and ConfigurationWarning.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ShardStatus is one shard as last seen.
type ShardStatus struct {
	// Index is the shard's index.
	Index int32 `json:"index"`

	// Slots are the slot ranges that the shard owns, such as "0-5460".
	// +optional
	Slots string `json:"slots,omitempty"`

	// Primary is the name of the ValkeyNode that owns the slots.
	// +optional
	Primary string `json:"primary,omitempty"`

	// PrimaryRequested is true where a person chose the primary, which is then not moved to spread the primaries.
	// +optional
	PrimaryRequested bool `json:"primaryRequested,omitempty"`

	// PrimaryProcess identifies the primary's process and epoch. A new process in the same
	// epoch shows that it restarted without a failover.
	// +optional
	PrimaryProcess *PrimaryProcess `json:"primaryProcess,omitempty"`

	// Successor is the ValkeyNode that the primary is handing over to.
	// +optional
	Successor string `json:"successor,omitempty"`

	// PrimaryRun is how earlier releases stored primaryProcess and successor. It is read, and no longer written.
	// +optional
	PrimaryRun string `json:"primaryRun,omitempty"`

	// ServerIDs maps each ValkeyNode's name to its last known cluster node ID.
	// +optional
	ServerIDs map[string]string `json:"serverIDs,omitempty"`

	// RetiredIDs are the node IDs of the shard's former servers, until every peer has forgotten them.
	// +listType=atomic
	// +optional
	RetiredIDs []string `json:"retiredIDs,omitempty"`

	// TemporaryReplica is true while an extra replica carries the shard through a roll.
	// +optional
	TemporaryReplica bool `json:"temporaryReplica,omitempty"`

	// UnconfirmedMove is true from the start of a migration to the shard until every server agrees on who owns the slots.
	// +optional
	UnconfirmedMove bool `json:"unconfirmedMove,omitempty"`

	// UnreplicatedOffset is a replication offset that the primary has reached while a replica is out of sync.
	// A replica that takes over short of it has lost writes.
	// +optional
	UnreplicatedOffset int64 `json:"unreplicatedOffset,omitempty"`
}

// PrimaryProcess is one run of a shard's primary.
type PrimaryProcess struct {
	// ID is the start of its cluster node ID.
	ID string `json:"id"`

	// RunID is the start of its run_id.
	RunID string `json:"runID"`

	// Epoch is its configuration epoch.
	Epoch int64 `json:"epoch"`
}

// DataLoss records that a shard lost every copy of its data.
type DataLoss struct {
	// Shard is the shard's index.
	Shard int32 `json:"shard"`

	// Slots are the slot ranges whose keys were lost.
	Slots string `json:"slots"`

	// Time is when the operator saw the loss.
	Time metav1.Time `json:"time"`
}
