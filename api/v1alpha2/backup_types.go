package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Backup says where and when the data is backed up.
type Backup struct {
	// Storage is where the backups go.
	// +required
	Storage BackupStorage `json:"storage"`

	// Schedule has the five fields of cron, in UTC unless it begins with CRON_TZ=ZONE. The first backup is taken at once.
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// Retention is how far back the data can be recovered, such as 36h, 14d or 8w. When absent, nothing is deleted.
	// +optional
	Retention string `json:"retention,omitempty"`

	// Continuous also archives every write, so that any second can be recovered. With no schedule it takes a backup each day.
	// +optional
	Continuous *bool `json:"continuous,omitempty"`

	// Resources replace the requests and limits of the archiver's pod.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// BackupStorage is a place for backups.
type BackupStorage struct {
	// S3 is a bucket of any S3-compatible store.
	// +required
	S3 S3Storage `json:"s3"`
}

// S3Storage is a bucket, and how to reach it. It needs one of credentialsSecret and podIdentity.
type S3Storage struct {
	// Bucket must exist.
	// +required
	Bucket string `json:"bucket"`

	// Prefix is a folder of the bucket. Each object has its own folder under it.
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// Endpoint is the store's URL, with no path. When absent it is Amazon S3.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Region is the bucket's. When absent, the store is asked.
	// +optional
	Region string `json:"region,omitempty"`

	// CredentialsSecret has the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and may have AWS_SESSION_TOKEN.
	// +optional
	CredentialsSecret *corev1.LocalObjectReference `json:"credentialsSecret,omitempty"`

	// PodIdentity uses the credentials that the platform gives a service account.
	// +optional
	PodIdentity *PodIdentity `json:"podIdentity,omitempty"`

	// CASecret has, under the key ca.crt, the authority of the store's certificate. When absent, the public ones are trusted.
	// +optional
	CASecret *corev1.LocalObjectReference `json:"caSecret,omitempty"`

	// Encryption asks the store to encrypt each file. When absent, the bucket decides.
	// +optional
	Encryption *ServerSideEncryption `json:"encryption,omitempty"`
}

// PodIdentity is a service account that may use the store.
type PodIdentity struct {
	// ServiceAccountName must not be that of the servers.
	// +required
	ServiceAccountName string `json:"serviceAccountName"`
}

// ServerSideEncryption is how the store encrypts.
type ServerSideEncryption struct {
	// Type is AES256, with the store's own key, or KMS.
	// +required
	Type EncryptionType `json:"type"`

	// KMSKeyID is the key for the type KMS. When absent, the store chooses.
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`
}

// EncryptionType is a kind of server-side encryption.
// +kubebuilder:validation:Enum=AES256;KMS
type EncryptionType string

// The kinds of server-side encryption.
const (
	EncryptionAES256 EncryptionType = "AES256"
	EncryptionKMS    EncryptionType = "KMS"
)

// Bootstrap says what a new object starts with.
type Bootstrap struct {
	// Recovery loads a backup, or a second of an archive. No client can log in until it is complete.
	// +required
	Recovery Recovery `json:"recovery"`
}

// Recovery names the data to recover. With neither backup nor targetTime, that is the latest moment.
type Recovery struct {
	// Storage is where the source's backups are.
	// +required
	Storage BackupStorage `json:"storage"`

	// Source is the name of the object that was backed up, or NAME/UID where several have had that name.
	// +required
	Source string `json:"source"`

	// Backup is the name or the ID of a backup.
	// +optional
	Backup string `json:"backup,omitempty"`

	// TargetTime is a second of the archive, in RFC 3339.
	// +optional
	TargetTime string `json:"targetTime,omitempty"`

	// Resources replace the requests of the recovery's pod. To replay an archive it needs the memory of the source's largest shard.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// BackupStatus is what the store holds of an object.
type BackupStatus struct {
	// Source is the object's folder under the prefix, as bootstrap.recovery.source takes it.
	// +optional
	Source string `json:"source,omitempty"`

	// Reason names what keeps backups or the archive from being written; absent if nothing does.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// LastBackupTime is when the newest complete backup began.
	// +optional
	LastBackupTime *metav1.Time `json:"lastBackupTime,omitempty"`

	// Windows are the runs of seconds that can be recovered, oldest first. The last one's end is brought up to date every 15 seconds.
	// +listType=atomic
	// +optional
	Windows []RecoveryWindow `json:"windows,omitempty"`
}

// RecoveryWindow is a run of seconds, both ends included.
type RecoveryWindow struct {
	// Start is its first second.
	Start metav1.Time `json:"start"`

	// End is its last second.
	End metav1.Time `json:"end"`
}
