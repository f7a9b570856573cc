package v1alpha2

// Conditions of every kind.
const (
	ConditionReady = "Ready"
	// ConditionReconciling and ConditionStalled exist only while they are true, as kstatus expects.
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
	// ConditionConfigurationWarning reports a stored object that today's admission rules would refuse.
	ConditionConfigurationWarning = "ConfigurationWarning"
)

// Conditions of every kind that exist only while they are true, and leave the object Ready.
const (
	ConditionVolumeFilling    = "VolumeFilling"
	ConditionOOMKilled        = "OOMKilled"
	ConditionRollAdvisable    = "RollAdvisable"
	ConditionDefaultsDeferred = "DefaultsDeferred"
)

// Reasons that every kind gives for its disk.
const (
	ReasonDiskError     = "DiskError"
	ReasonDataNotStored = "DataNotStored"
)

// Conditions of a ValkeyCluster and, but for the two about slots, of a Valkey.
const (
	ConditionProgressing   = "Progressing"
	ConditionDegraded      = "Degraded"
	ConditionClusterFormed = "ClusterFormed"
	ConditionSlotsAssigned = "SlotsAssigned"
	ConditionStrayNodes    = "StrayNodes"
	ConditionDataLost      = "DataLost"
	// ConditionRecovered exists only with spec.bootstrap. No client can log in until it is true.
	ConditionRecovered = "Recovered"
	// ConditionBackupFailing exists only while it is true, and leaves the object Ready.
	ConditionBackupFailing = "BackupFailing"
	// ConditionImporting exists only while a ValkeyImport keeps applications from writing, and leaves the object Ready.
	ConditionImporting = "Importing"
)

// ReasonWritesRefused is that of ConditionImporting.
const ReasonWritesRefused = "WritesRefused"

// ReasonStopWritesFirst is that of a ValkeyImport whose source cannot be followed.
const ReasonStopWritesFirst = "StopWritesFirst"

// Conditions of a ValkeyImport.
const (
	ConditionInSync = "InSync"
	// ConditionCutOverFailed exists only while it is true. Its generation is the one that asked for the cut-over.
	ConditionCutOverFailed = "CutOverFailed"
)

// Conditions of a ValkeyBackup and of a ValkeyImport.
const (
	ConditionComplete = "Complete"
	ConditionFailed   = "Failed"
)

// Conditions of a ValkeyNode.
const (
	ConditionClaimReady          = "PersistentVolumeClaimReady"
	ConditionClaimSizeReady      = "PersistentVolumeClaimSizeReady"
	ConditionLiveConfigApplied   = "LiveConfigApplied"
	ConditionACLApplied          = "ACLApplied"
	ConditionCertificateLoaded   = "CertificateLoaded"
	ConditionWorkloadRollPending = "WorkloadRollPending"
)

// Reasons of a ValkeyNode's Ready condition that need a person. Its cluster repeats them.
const (
	ReasonUnschedulable    = "Unschedulable"
	ReasonPodRefused       = "PodRefused"
	ReasonImagePullFailed  = "ImagePullFailed"
	ReasonCrashLoop        = "CrashLoop"
	ReasonContainerInvalid = "ContainerInvalid"
	ReasonSecretMissing    = "SecretMissing"
	ReasonInvalidSpec      = "InvalidSpec"
	ReasonOwnershipClash   = "OwnershipClash"
	ReasonStray            = "Stray"
	ReasonReconcileFailed  = "ReconcileFailed"
	// ReasonResizeRefused is a reason of PersistentVolumeClaimSizeReady.
	ReasonResizeRefused = "ResizeRefused"
	// ReasonNameNotCovered means that the certificate lacks a name that a server announces.
	ReasonNameNotCovered = "NameNotCovered"
	// ReasonRefused is a reason of LiveConfigApplied and ACLApplied: the server would not take a setting.
	ReasonRefused = "Refused"
)

// The reasons of a Ready ValkeyCluster and of a Ready Valkey.
const (
	ReasonClusterHealthy = "ClusterHealthy"
	ReasonHealthy        = "Healthy"
)
