// Package plan decides what a cluster needs next. It is pure: the same desired shape,
// observation and memory always give the same actions, or a named reason to wait.
package plan

import "valkey.io/valkey-operator/controllers/topology"

// Desired is the shape that the spec asks for.
type Desired struct {
	Name     string
	Shards   int
	Replicas int
	// Volumes is true where data outlives a pod.
	Volumes           bool
	MaxParallelShards int
	// FirstPodFirst is true where a shard's first pod has few places to go, and a replica could take the last one.
	FirstPodFirst bool
}

// Observed is one pass's picture of the cluster. Its parts were not read at one instant.
type Observed struct {
	Members []Member
	// Strays are the names of nodes that claim the cluster, or one of its names, and are not members.
	// The cluster does without those names.
	Strays []string
	// Remnants are the names of nodes of a deleted cluster of the same name. The cluster waits for those names.
	Remnants []string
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
	Pod        Pod
	// Server is nil where the server is Unknown, and Silence then says why.
	Server  *topology.Server
	Silence string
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
}
