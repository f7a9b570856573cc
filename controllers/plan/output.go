package plan

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// Plan is the outcome of one pass.
type Plan struct {
	// Actions may fail or never run. One member's are taken in order, up to the first failure; those of different members are independent.
	Actions []Action
	// Findings say why the cluster is not settled. A healthy cluster has none.
	Findings []Finding
	// Losses are the shards found in this pass to have lost every copy.
	Losses []Loss
	// Evictions answer the members that are Evicting.
	Evictions []Eviction
	Memory    Memory

	// Shards counts those that own slots, and ReadyShards those that are also whole.
	Shards      int
	ReadyShards int
	SlotsToMove int
	// SlotsAssigned is true when every slot has an owner, live or not.
	SlotsAssigned bool
	// Served is true when answering primaries hold all the data.
	Served bool
	// ReplicaIgnored means that a cluster's server may be dropping a replica's messages as stale, and that no other step is under way.
	ReplicaIgnored bool

	// Answer is the outcome of Desired.Request; nil while there is none yet.
	Answer *Answer
	// ReadyReplicas are a Valkey's replicas that are ready and in sync, and Readers those that should get reads.
	ReadyReplicas, Readers []string
	// Urgent means that a timer is running, and that no event will mark its end.
	Urgent bool
}

// Answer ends a Request.
type Answer struct {
	// Refusal is empty if the member is now the primary.
	Refusal string
}

// Eviction says whether a member's pod may go now.
type Eviction struct {
	Member string
	// Refusal is what it waits for; empty if it may.
	Refusal string
}

// Verb is the kind of an action.
type Verb string

// The verbs. The first three act on Kubernetes, the rest on the member's server.
const (
	// Create makes the member at Position.
	Create Verb = "Create"
	// Restart allows the member's pod to be replaced.
	Restart Verb = "Restart"
	// Delete removes the member.
	Delete Verb = "Delete"
	// Save has the server write a snapshot.
	Save Verb = "Save"
	// Meet introduces the server at IP.
	Meet Verb = "Meet"
	// Forget drops the node ID from the server's view.
	Forget Verb = "Forget"
	// Replicate makes the server follow the node ID.
	Replicate Verb = "Replicate"
	// Detach turns a replica of a shard that owns nothing into an empty primary.
	Detach Verb = "Detach"
	// AddSlots gives the server Slots, which nobody owns.
	AddSlots Verb = "AddSlots"
	// Migrate moves Slots to the node ID.
	Migrate Verb = "Migrate"
	// CancelMigration ends the jobs that move slots away from the server.
	CancelMigration Verb = "CancelMigration"
	// Weigh measures the server's slots, for a later pass.
	Weigh Verb = "Weigh"
	// Failover promotes the server in the given Mode.
	Failover Verb = "Failover"
	// RaiseEpoch gives a primary the latest epoch, without votes.
	RaiseEpoch Verb = "RaiseEpoch"

	// SwitchOver moves a Valkey's live primary, the member named ID, to this one under Charter.
	SwitchOver Verb = "SwitchOver"
	// Promote makes the server the primary of a Valkey that has none, under Charter.
	Promote Verb = "Promote"
	// SetPrimaryConfig gives a Valkey's primary its Charter.
	SetPrimaryConfig Verb = "SetPrimaryConfig"
	// Follow makes the server a replica of the one at IP.
	Follow Verb = "Follow"
	// Hold makes the server a replica of nobody.
	Hold Verb = "Hold"
	// Disconnect closes the connections of the server's clients.
	Disconnect Verb = "Disconnect"
)

// Action is one step. Which fields are set depends on the verb.
type Action struct {
	Verb   Verb
	Member string

	Position  topology.Position
	Temporary bool
	// DiscardData means that nothing on the new member's volume, if it has an old one, is needed.
	DiscardData bool

	IP     string
	ID     string
	Slots  topology.Slots
	Mode   topology.FailoverMode
	Config agent.PrimaryConfig

	// PauseWrites is how long a migration's source may hold its clients' writes while the job runs.
	PauseWrites time.Duration
}

// Disruptive reports whether the action could do harm if it rested on a stale read of Kubernetes.
func (a Action) Disruptive() bool {
	switch a.Verb {
	case Restart, Delete, Detach, AddSlots, Migrate, Failover, RaiseEpoch, SwitchOver, Promote, Hold:
		return true
	default:
		return false
	}
}

// Finding is one reason why the cluster is not settled.
type Finding struct {
	Reason  string
	Message string
	// Fault tells something wrong from a change that is under way.
	Fault bool
}

// Loss is a shard's slots whose keys are gone.
type Loss struct {
	Shard int
	Slots topology.Slots
}

// Reasons of a change that is under way.
const (
	ReasonCreatingNodes  = "CreatingNodes"
	ReasonWaitingForPods = "WaitingForPods"
	ReasonJoining        = "Joining"
	ReasonAssigningSlots = "AssigningSlots"
	ReasonSyncing        = "Syncing"
	ReasonConverging     = "Converging"
	ReasonRolling        = "Rolling"
	ReasonMigratingSlots = "MigratingSlots"
	ReasonSwitchingOver  = "SwitchingOver"
	ReasonEvicting       = "Evicting"
	ReasonRemovingNodes  = "RemovingNodes"
)

// Reasons of a fault. A pod's Problem brings its own.
const (
	ReasonServerUnknown        = "ServerUnknown"
	ReasonPrimaryDown          = "PrimaryDown"
	ReasonPrimaryUnreachable   = "PrimaryUnreachable"
	ReasonSlotsOutsideCluster  = "SlotsOutsideCluster"
	ReasonSlotConflict         = "SlotConflict"
	ReasonDiskError            = "DiskError"
	ReasonDataNotStored        = "DataNotStored"
	ReasonDataWouldNotFit      = "DataWouldNotFit"
	ReasonNoMemoryToFork       = "NoMemoryToFork"
	ReasonRollStopped          = "RollStopped"
	ReasonTooManyClients       = "TooManyClients"
	ReasonStaleKeys            = "StaleKeys"
	ReasonMigrationFailed      = "MigrationFailed"
	ReasonMigrationWouldNotFit = "MigrationWouldNotFit"
	ReasonMigrationUnsupported = "MigrationUnsupported"
)
