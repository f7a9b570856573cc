package v1alpha2

// Topology labels place a ValkeyNode in a ValkeyCluster. They come all together or not at all.
const (
	LabelCluster    = "valkey.io/cluster"
	LabelShardIndex = "valkey.io/shard-index"
	LabelNodeIndex  = "valkey.io/node-index"
)

// Labels that the operator sets.
const (
	// LabelTemporary marks a replica that exists only to carry a shard through a roll.
	LabelTemporary = "valkey.io/temporary"
	// LabelPeerService names the headless Service through which a pod's peers find it.
	LabelPeerService = "valkey.io/peer-service"
)

// Annotations that users set.
const (
	// AnnotationRestart rolls every pod whenever its value changes.
	AnnotationRestart = "valkey.io/restart"
	// AnnotationAcknowledgeLoss holds an RFC 3339 time. Losses recorded up to then leave the status.
	AnnotationAcknowledgeLoss = "valkey.io/acknowledge-loss"
)

// Annotations that the operator sets.
const (
	// AnnotationCreatedAs holds the name under which the operator created a ValkeyNode.
	// It lets a restored node be adopted, and tells it from a renamed copy.
	AnnotationCreatedAs = "valkey.io/created-as"
	// AnnotationDiscardData tells a new node's agent, once for each value, that whatever is on its volume is stale.
	AnnotationDiscardData = "valkey.io/discard-data"
	// AnnotationRevision holds the hash of everything that a pod needs a restart to change.
	AnnotationRevision = "valkey.io/revision"
)

// FinalizerVolumeCleanup holds a ValkeyNode until its claim is deleted, under reclaimPolicy Delete.
const FinalizerVolumeCleanup = "valkey.io/persistent-volume-cleanup"
