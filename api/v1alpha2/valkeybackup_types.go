package v1alpha2

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelScheduled marks a ValkeyBackup that the operator made for a schedule, and deletes when it has expired.
const LabelScheduled = "valkey.io/scheduled"

// ValkeyBackup is one backup, taken now, into its target's spec.backup.storage. Deleting it deletes nothing there.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=valkeybackups,shortName=vkb,categories=valkey-operator
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.target.name`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Percent",type=integer,JSONPath=`.status.percent`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type ValkeyBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the backup that is wanted. It cannot be changed.
	// +required
	Spec ValkeyBackupSpec `json:"spec"`

	// Status is how far it has come.
	// +kubebuilder:default={state: Pending}
	// +optional
	Status ValkeyBackupStatus `json:"status,omitzero"`
}

// ValkeyBackupList is a list of ValkeyBackups.
// +kubebuilder:object:root=true
type ValkeyBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyBackup `json:"items"`
}

// ValkeyBackupSpec is the backup that is wanted.
type ValkeyBackupSpec struct {
	// Target is the object to back up, in the same namespace.
	// +required
	Target Target `json:"target"`
}

// Target names a ValkeyCluster or a Valkey.
type Target struct {
	// Kind is ValkeyCluster or Valkey.
	// +kubebuilder:validation:Enum=ValkeyCluster;Valkey
	// +required
	Kind string `json:"kind"`

	// Name is its name.
	// +required
	Name string `json:"name"`
}

// BackupState is how far a ValkeyBackup has come.
// +kubebuilder:validation:Enum=Pending;Running;Complete;Failed;Expired
type BackupState string

// The states of a ValkeyBackup.
const (
	BackupPending  BackupState = "Pending"
	BackupRunning  BackupState = "Running"
	BackupComplete BackupState = "Complete"
	BackupFailed   BackupState = "Failed"
	BackupExpired  BackupState = "Expired"
)

// Ended reports a state in which no more is done for the backup.
func (s BackupState) Ended() bool {
	return s == BackupComplete || s == BackupFailed || s == BackupExpired
}

// ValkeyBackupStatus is how far a backup has come.
type ValkeyBackupStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Pending, Running, Complete, Failed, or Expired once retention has removed it.
	// +optional
	State BackupState `json:"state,omitempty"`

	// Reason names what it waits for, or why it failed.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message explains the state.
	// +optional
	Message string `json:"message,omitempty"`

	// Percent is about how much of it is stored.
	// +optional
	Percent int32 `json:"percent,omitempty"`

	// Size is what it takes in the store so far, rounded up.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// StartTime is when it began. It has every write that was acknowledged before then.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// CompletionTime is when its manifest was written.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Recovery is the bootstrap.recovery that loads it.
	// +optional
	Recovery *Recovery `json:"recovery,omitempty"`

	// Conditions are Complete, Failed, Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
