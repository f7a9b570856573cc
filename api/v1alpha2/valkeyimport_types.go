package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FinalizerImport keeps a ValkeyImport until its own keys are out of the target.
const FinalizerImport = "valkey.io/release-target"

// ValkeyImport copies a live Redis or Valkey into an empty ValkeyCluster or Valkey, and follows it until the cut-over.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=valkeyimports,shortName=vki,categories=valkey-operator
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.target.name`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Keys",type=integer,JSONPath=`.status.keys`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lagSeconds`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type ValkeyImport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the import that is wanted.
	// +required
	Spec ValkeyImportSpec `json:"spec"`

	// Status is how far it has come.
	// +kubebuilder:default={state: Pending}
	// +optional
	Status ValkeyImportStatus `json:"status,omitzero"`
}

// ValkeyImportList is a list of ValkeyImports.
// +kubebuilder:object:root=true
type ValkeyImportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ValkeyImport `json:"items"`
}

// ValkeyImportSpec is the import that is wanted.
type ValkeyImportSpec struct {
	// Target is the object to fill, in the same namespace. It must be empty, and cannot be changed.
	// +required
	Target Target `json:"target"`

	// Source is where the data is now.
	// +required
	Source ImportSource `json:"source"`

	// CutOver stops the source's writes once the target has caught up, compares the two, and opens the target.
	// +optional
	CutOver *bool `json:"cutOver,omitempty"`

	// Resources are the importer's. It needs about 100Mi, and three times the largest key.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// ImportSource is one server, a Sentinel group or a cluster.
type ImportSource struct {
	// Address is the host and port of a server, of a Sentinel, or of any server of a cluster.
	// +required
	Address string `json:"address"`

	// CredentialsSecret holds the login to its servers.
	// +optional
	CredentialsSecret *SourceCredentials `json:"credentialsSecret,omitempty"`

	// TLS, even if empty, has the importer connect with TLS.
	// +optional
	TLS *SourceTLS `json:"tls,omitempty"`

	// Sentinel is needed only for a Sentinel that watches several primaries, or has a login of its own.
	// +optional
	Sentinel *SourceSentinel `json:"sentinel,omitempty"`
}

// SourceCredentials is a Secret with a password and, for a user other than default, the key username.
type SourceCredentials struct {
	// Name is the Secret's.
	// +required
	Name string `json:"name"`

	// PasswordKey is the key of the password. The default is password.
	// +optional
	PasswordKey string `json:"passwordKey,omitempty"`
}

// SourceTLS says how the source's servers and the importer know each other.
type SourceTLS struct {
	// CASecret has the authority under ca.crt. Without it, the public ones are trusted.
	// +optional
	CASecret *corev1.LocalObjectReference `json:"caSecret,omitempty"`

	// CertificateSecret has tls.crt and tls.key, for a source that asks for a client certificate.
	// +optional
	CertificateSecret *corev1.LocalObjectReference `json:"certificateSecret,omitempty"`

	// ServerName is the name that every server's certificate must have. The default is the host of the address.
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

// SourceSentinel says how to ask the Sentinel at the address.
type SourceSentinel struct {
	// PrimaryName is the name under which it watches the source, such as mymaster.
	// +optional
	PrimaryName string `json:"primaryName,omitempty"`

	// CredentialsSecret holds the login to the Sentinels, where that is not the servers'.
	// +optional
	CredentialsSecret *SourceCredentials `json:"credentialsSecret,omitempty"`
}

// ImportState is how far a ValkeyImport has come.
// +kubebuilder:validation:Enum=Pending;Copying;Copied;Opening;Complete;Failed
type ImportState string

// The states of a ValkeyImport.
const (
	ImportPending  ImportState = "Pending"
	ImportCopying  ImportState = "Copying"
	ImportCopied   ImportState = "Copied"
	ImportOpening  ImportState = "Opening"
	ImportComplete ImportState = "Complete"
	ImportFailed   ImportState = "Failed"
)

// CutOver reports a state after the cut-over was decided.
func (s ImportState) CutOver() bool { return s == ImportOpening || s == ImportComplete }

// ValkeyImportStatus is how far an import has come.
type ValkeyImportStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// State is Pending during the checks, Copying, Copied until the cut-over, Opening after it, and at last Complete or Failed.
	// +optional
	State ImportState `json:"state,omitempty"`

	// Reason names what it does or waits for, or why it failed.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// Keys is how many the target has.
	// +optional
	Keys int64 `json:"keys,omitempty"`

	// Bytes is what the present importer has read from the source, since the copy last began.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// LagBytes is how much of the source's replication stream the target lacks.
	// +optional
	LagBytes *int64 `json:"lagBytes,omitempty"`

	// LagSeconds is the age of the latest moment of which the target has every write.
	// +optional
	LagSeconds *int64 `json:"lagSeconds,omitempty"`

	// StartTime is when the target was closed to applications' writes.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// CompletionTime is when it was open again.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// Undo says how the source takes writes again, after a cut-over has stopped them.
	// +optional
	Undo string `json:"undo,omitempty"`

	// UnstoppedReplicas are the source's replicas that did not answer at the cut-over, and would take writes if they were promoted.
	// +optional
	UnstoppedReplicas []string `json:"unstoppedReplicas,omitempty"`

	// Conditions are InSync, CutOverFailed, Complete, Failed, Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
