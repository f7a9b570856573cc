package cluster

import (
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// Desired is the shape that the spec asks for.
type Desired struct {
	plan.Desired
	Shards int
	// External means that every server is to announce an address for clients outside Kubernetes.
	External bool
	// SpreadPrimaries means that each shard's first pod is placed to be its primary.
	SpreadPrimaries bool
	// LastRequested is the member that a person last named as a primary, also after that request was answered.
	LastRequested string
}

// Observed is one pass's picture of the cluster.
type Observed struct {
	plan.Observed
	// Servers are those that answered, by member.
	Servers map[string]*topology.ClusterServer
	// AgreedView is the view of the last pass, if that was Settled. It stands in for each view that was not read again.
	AgreedView topology.View
	// Weights are the sizes of the slots of those members that were asked for them.
	Weights map[string]*topology.Weights
	// ReplicaIgnored is how long Plan.ReplicaIgnored has held.
	ReplicaIgnored time.Duration
	// Settled is how long Plan.Settled has held.
	Settled time.Duration
	// InMinority is how long each node has been in Plan.InMinority.
	InMinority map[string]time.Duration
}

// Memory is what one pass leaves for the next. It must be stored before the actions run.
type Memory struct {
	// Formed is true once every slot has been served.
	Formed bool
	Shards map[int]ShardMemory
}

// HandingOver reports whether some shard's primary has been told to hand over.
func (m Memory) HandingOver() bool {
	for _, shard := range m.Shards {
		if shard.Successor != "" {
			return true
		}
	}
	return false
}

// ShardMemory is what is needed to recognise a shard's servers when they no longer answer.
type ShardMemory struct {
	Slots   topology.Slots
	Primary string
	// Requested means that a person chose the primary.
	Requested bool
	// Process is the primary's, and Successor the member that it has been told to hand over to.
	Process   Process
	Successor string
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

// Process is one run of a primary in one epoch. The first eight characters tell its IDs apart, and keep the status small.
type Process struct {
	ID, RunID string
	Epoch     uint64
}

func processOf(server *topology.ClusterServer) Process {
	short := func(id string) string { return id[:min(len(id), 8)] }
	return Process{ID: short(server.ID), RunID: short(server.RunID), Epoch: server.Epoch}
}

// Plan is the outcome of one pass.
type Plan struct {
	plan.Plan
	Memory Memory
	// Settled means that every server agrees, and that there is nothing to do.
	Settled bool
	// Inconclusive means that the AgreedView no longer holds. The plan is then empty, and every view must be read.
	Inconclusive bool
	// Shards counts those that own slots, and ReadyShards those that are also whole.
	Shards, ReadyShards int
	SlotsToMove         int
	// SlotsAssigned is true when every slot has an owner, live or not.
	SlotsAssigned bool
	// AddressesAgreed means that every server that answers knows the address that each other gives to clients.
	AddressesAgreed bool
	// ReplicaIgnored means that a server may be dropping a replica's messages as stale, and that no other step is under way.
	ReplicaIgnored bool
	// InMinority are the IDs of silent primaries that cannot be in touch with a majority of the primaries.
	InMinority []string
}

// The steps on a member's server.
type (
	// Meet introduces the server at IP.
	Meet struct {
		plan.Safe
		IP string
	}
	// Forget drops a node from the server's view.
	Forget struct {
		plan.Safe
		ID string
	}
	// Replicate makes the server follow a node.
	Replicate struct {
		plan.Safe
		ID string
	}
	// Detach turns a replica of a shard that owns nothing into an empty primary.
	Detach struct{ plan.Disruption }
	// AddSlots gives the server slots that nobody owns.
	AddSlots struct {
		plan.Disruption
		Slots topology.Slots
	}
	// Migrate moves slots to the member To.
	Migrate struct {
		plan.Disruption
		To    string
		Slots topology.Slots
		// PauseWrites is how long the source may hold its clients' writes while the job runs.
		PauseWrites time.Duration
	}
	// CancelMigration ends the jobs that move slots away from the server.
	CancelMigration struct{ plan.Safe }
	// Weigh measures the server's slots, for a later pass.
	Weigh struct{ plan.Safe }
	// Failover promotes the server.
	Failover struct {
		plan.Disruption
		Mode topology.FailoverMode
	}
	// RaiseEpoch gives a primary the latest epoch, without votes.
	RaiseEpoch struct{ plan.Disruption }
)

// The reasons that only a cluster has.
const (
	ReasonAssigningSlots       = "AssigningSlots"
	ReasonMigratingSlots       = "MigratingSlots"
	ReasonSlotsOutsideCluster  = "SlotsOutsideCluster"
	ReasonSlotConflict         = "SlotConflict"
	ReasonStaleKeys            = "StaleKeys"
	ReasonMigrationFailed      = "MigrationFailed"
	ReasonMigrationWouldNotFit = "MigrationWouldNotFit"
	ReasonMigrationUnsupported = "MigrationUnsupported"
)
