// Package plan decides what a cluster or a Valkey needs next. It is pure: the same desired shape,
// observation and memory always give the same actions, or a named reason to wait.
package plan

import (
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

// Desired is the shape that the spec asks for.
type Desired struct {
	Name     string
	Shards   int
	Replicas int
	// Volumes is true where data outlives a pod.
	Volumes           bool
	MaxParallelShards int
	// MaxMemory is what a new pod would have room for, in bytes; 0 without a limit.
	MaxMemory int64
	// MinReplicas is min-replicas-to-write.
	MinReplicas int
	GracePeriod time.Duration
	// LossUnacknowledged means that data was lost since the present change began, and that nobody has acknowledged that.
	LossUnacknowledged bool
	// FirstPodFirst is true where a shard's first pod has few places to go, and a replica could take the last one.
	FirstPodFirst bool
	// Request is a person's wish for a new primary that has not been dealt with; nil if there is none.
	Request *Request
	// Replicated is true of a Valkey: one shard, in which only the operator promotes.
	Replicated bool
	// ManualFailover means that a Valkey's failed primary is replaced only on request.
	ManualFailover bool
}

// NeedsTemporaryReplica means that a shard cannot do without any of its pods: one is its only copy, or its writes need every replica.
func (d Desired) NeedsTemporaryReplica() bool {
	return (d.Replicas == 0 && !d.Volumes) || (d.Replicas > 0 && d.MinReplicas == d.Replicas)
}

// Request asks that a member become its shard's primary.
type Request struct {
	Member string
}

// Observed is one pass's picture of the cluster. Its parts were not read at one instant.
type Observed struct {
	Members []Member
	// Strays are the names of nodes that claim the cluster, or one of its names, and are not members.
	// The cluster does without those names.
	Strays []string
	// AwaitingCollection are the names of nodes of a deleted cluster of the same name. The cluster waits for those names.
	AwaitingCollection []string
	// Routed is how long a Valkey's primary Service has pointed at the remembered primary; 0 if it does not.
	Routed time.Duration
	// Vacant is how long a Valkey has been seen without a primary.
	Vacant time.Duration
	// ReplicaIgnored is how long Plan.ReplicaIgnored has held.
	ReplicaIgnored time.Duration
}

// Member is one ValkeyNode of the cluster.
type Member struct {
	Name string
	topology.Position
	Deleting  bool
	Temporary bool
	// Outdated means that the pod needs a restart that it has not been allowed yet.
	Outdated bool
	// Restarting means that the restart is allowed and the old pod is still there.
	Restarting bool
	// Evicting means that someone wants the pod gone, and has not been allowed that yet.
	Evicting bool
	Pod      Pod
	// Server is nil where the server is Unknown, and Silence then says why.
	Server  *topology.Server
	Silence string
	// Weights are the sizes of a cluster's primary's slots; nil unless it was asked for them.
	Weights *topology.Weights

	// The rest is for a Valkey. Loading means that the server runs, and takes no writes.
	Loading bool
	// OperatorLost is how long the server has had no word from any operator, at least.
	OperatorLost time.Duration
	// PrimaryLost is how long the member has had no word from any primary, at least.
	PrimaryLost time.Duration
}

// Pod is what Kubernetes knows about a member's pod.
type Pod struct {
	IP          string
	Ready       bool
	Terminating bool
	// Placed means that the scheduler has given it a machine.
	Placed bool
	// ServerDown means that there is no pod, or that its server container is not running.
	// A pod that is merely unreachable is not down.
	ServerDown bool
	// NeverServed means that there is no pod, or that its server has never been ready.
	NeverServed bool
	// Blank means that it can hold no data: no server has started in it, and it has no bound volume.
	Blank bool
	// Lingering means that an earlier pod of this member may still be running.
	Lingering bool
	// Problem is why the pod will not come up without a person's help; zero if nothing is known.
	Problem Problem
}

// Problem is a cause that Kubernetes or the node controller reported.
type Problem struct {
	Reason  string
	Message string
}

func (p Pod) stuck() bool { return p.Problem.Reason != "" }

// Memory is what one pass leaves for the next. It must be stored before the actions run.
type Memory struct {
	// Formed is true once every slot has been served.
	Formed bool
	Shards map[int]ShardMemory
	// Reign is what a Valkey remembers besides its one shard.
	Reign Reign
}

// Reign is what was last seen of a Valkey's primary, and what is being done about it.
type Reign struct {
	// Term numbers the primary's promotion. LastTerm is the highest number handed out.
	Term, LastTerm int64
	ReplicationID  string
	// SelfFencing means that the primary's agent stops its writes when it is cut off.
	SelfFencing bool
	// InSync are the replicas that had all but the last moments of its writes.
	InSync []string
	// Successor is the member that is being promoted.
	Successor string
	// Draining are former primaries to which the Service may still be sending clients.
	Draining []string
}

// ShardMemory is what is needed to recognise a shard's servers when they no longer answer.
type ShardMemory struct {
	Slots   topology.Slots
	Primary string
	// PrimaryRun is the primary's term and process, and its heir during a hand-over. It is opaque.
	PrimaryRun string
	// IDs are the members' last known node IDs, by name.
	IDs map[string]string
	// Retired are the IDs of former servers, until every peer has forgotten them.
	Retired          []string
	TemporaryReplica bool
	// UnconfirmedMove means that the shard may have taken slots of which some server has not heard.
	UnconfirmedMove bool
	// UnreplicatedOffset is an offset that the primary has reached while a replica is out of sync; 0 while none is.
	UnreplicatedOffset int64
}
