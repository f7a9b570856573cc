package plan

import (
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

// Desired is the part of a spec that both kinds have.
type Desired struct {
	Naming   topology.Naming
	Replicas int
	// Volumes is true where data outlives a pod.
	Volumes bool
	// VolumeSize is that of a new volume, in bytes; 0 with none.
	VolumeSize        int64
	MaxParallelShards int
	// MaxMemory is what a new pod would have room for, in bytes; 0 without a limit.
	MaxMemory int64
	// MinReplicas is min-replicas-to-write.
	MinReplicas int
	GracePeriod time.Duration
	// NodeTimeout is cluster-node-timeout.
	NodeTimeout time.Duration
	// LossUnacknowledged means that data was lost since the present change began, and that nobody has acknowledged that.
	LossUnacknowledged bool
	// FirstPodFirst is true where a shard's first pod has few places to go, and a replica could take the last one.
	FirstPodFirst bool
	// Request is a person's wish for a new primary that has not been dealt with; nil if there is none.
	Request *Request
	// Recovering means that the data has yet to be loaded from a backup.
	Recovering bool
	// Paused means that the plan only describes, and has no action.
	Paused bool
}

// Request asks that a member become its shard's primary.
type Request struct {
	Member string
	// Token tells a new request for the same member from the last.
	Token string
}

// Observed is one pass's picture of a set. Its parts were not read at one instant.
type Observed struct {
	Members []Member
	// Strays are the names of nodes that claim the set, or one of its names, and are not members. The set does without those names.
	Strays []string
	// OwnStrays are those of them that the operator made and the set controls.
	OwnStrays []string
	// AwaitingCollection are the names of nodes of a deleted set of the same name. The set waits for those names.
	AwaitingCollection []string
	// ForeignSecrets means that another owner holds the set's Secrets, so a new server would get that owner's passwords.
	ForeignSecrets bool
}

// Member is one ValkeyNode of the set.
type Member struct {
	Name string
	topology.Position
	Deleting  bool
	Temporary bool
	// AwaitsRestart means that the pod is outdated, and has not been allowed to restart yet.
	// The planner clears it where there is a RestartObstacle, so false does not mean that the pod is up to date.
	AwaitsRestart bool
	// Restarting means that the restart is allowed and the old pod is still there.
	Restarting bool
	// Resize is how far a pod is that needs only other amounts of CPU or memory. Such a pod does not await a restart.
	Resize ResizeState
	// ResizeObstacle is why a pod that needs other amounts awaits a restart after all.
	ResizeObstacle string
	// AwaitsVolume means that the spec asks for another volume or for none, which only a new member can have.
	AwaitsVolume bool
	// Evicting means that someone wants the pod gone, and has not been allowed that yet.
	Evicting bool
	// Evicted means that it has been allowed, and that the pod may go at any moment.
	Evicted bool
	// Redirecting means that it has just given up its slots, and that clients have yet to learn of it.
	Redirecting bool
	// AwaitsRemount means that its volume grows only when a new pod mounts it.
	AwaitsRemount bool
	// RestartObstacle is why its data would not survive a restart although it has a volume; zero if it would.
	RestartObstacle Problem
	Pod             Pod
	// Silence says why its server did not answer, if it did not.
	Silence topology.Silence
}

// ResizeState is a stage of a resize in place.
type ResizeState int

// The stages.
const (
	ResizeNone ResizeState = iota
	// ResizeDue means that Kubernetes has not been asked yet.
	ResizeDue
	ResizeInProgress
	// ResizeApplied means that the containers have the new amounts, and that maxmemory has not been raised yet.
	ResizeApplied
)

// Pod is what Kubernetes knows about a member's pod.
type Pod struct {
	IP          string
	Ready       bool
	Terminating bool
	// Machine is the Kubernetes node that the scheduler has given it; empty if there is none yet.
	Machine string
	// Abandoned means that it is being evicted from a machine that no longer reports.
	Abandoned bool
	// VolumeLost means that its volume is tied to a machine that is out of service or deleted.
	VolumeLost bool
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

// Stuck means that the pod has a Problem.
func (p Pod) Stuck() bool { return p.Problem.Reason != "" }
