package v1alpha2

// Topology labels place a ValkeyNode in a ValkeyCluster. They come all together or not at all.
const (
	LabelCluster    = "valkey.io/cluster"
	LabelShardIndex = "valkey.io/shard-index"
	LabelNodeIndex  = "valkey.io/node-index"
)

// Topology labels place a ValkeyNode in a Valkey. They come together, and never beside those of a cluster.
const (
	LabelInstance      = "valkey.io/instance"
	LabelInstanceIndex = "valkey.io/instance-index"
)

// Labels that the operator sets.
const (
	// LabelRole is RolePrimary on the pod of a Valkey's primary, and RoleReplica on those of its replicas that are in sync.
	LabelRole = "valkey.io/role"
	// LabelTemporary marks a replica that exists only to carry a shard through a roll.
	LabelTemporary = "valkey.io/temporary"
	// LabelPeerService names the headless Service through which a pod's peers find it.
	LabelPeerService = "valkey.io/peer-service"
)

// Annotations that users set.
const (
	// AnnotationRestart rolls every pod whenever its value changes.
	AnnotationRestart = "valkey.io/restart"
	// AnnotationFailover names the ValkeyNode that is to become its shard's primary, once for each value.
	// Anything after an "@" only makes the value new.
	AnnotationFailover = "valkey.io/failover"
	// AnnotationAcknowledgeLoss holds an RFC 3339 time. Losses recorded up to then leave the status.
	AnnotationAcknowledgeLoss = "valkey.io/acknowledge-loss"
	// AnnotationOpenDefaultUser, while it is "true", keeps an undeclared default user open. The operator sets it
	// once, on an object that ran open before it was upgraded or taken over. Removing it closes the servers.
	AnnotationOpenDefaultUser = "valkey.io/open-default-user"
	// AnnotationExporterOff, while it is "true", makes an absent exporter.enabled mean false. The operator sets it
	// on an object that ran that way under an earlier operator.
	AnnotationExporterOff = "valkey.io/exporter-off"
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
