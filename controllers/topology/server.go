package topology

import "valkey.io/valkey-operator/api/agent"

// Server is what a server said about itself. A server that did not answer
// has no Server value at all: it is Unknown, which is never the same as empty.
type Server struct {
	// Peer is the server's own line of its view.
	Peer
	View View
	// ViewStamp changes with the server's role, and with what its view counts: nodes, failures, slots and epochs.
	ViewStamp string
	// Name is the name of the ValkeyNode that the server was started for, where it knows it.
	Name string
	// RunID changes with every start of the process.
	RunID     string
	ClusterOK bool
	// LinkUp means that a replica is connected to its primary and past its first transfer.
	LinkUp bool
	// Electable means that the server's agent vouches for its data: it has synced, or owned
	// slots, since it started, and it is not stopping.
	Electable bool
	Offset    int64
	// PromotedAt is the first offset that the server did not get from its former primary; 0 if it had none.
	PromotedAt int64
	Keys       int64
	AppendOnly bool
	// UsedMemory, DatasetMemory and MaxMemory are bytes. MaxMemory is 0 without a limit.
	UsedMemory    int64
	DatasetMemory int64
	MaxMemory     int64
	Health        Health
	// Migrations are the server's slot migration jobs, newest first.
	Migrations []Migration
	// UnmigratableModules are the loaded modules that have not opted in to atomic slot migration.
	UnmigratableModules []string
	IOThreads           int
	// BacklogRoom is the number of bytes by which the replication backlog can still grow.
	BacklogRoom int64
	// Replication is nil in cluster mode. Outside it, there is no view, and Peer has only the role.
	Replication *Replication
}

// Term is the promotion that a Valkey's server has its data from. A primary's agent takes a moment to record it.
func (s *Server) Term() int64 {
	if s.Primary {
		return max(s.Replication.Data.Term, s.Replication.Config.Term)
	}
	return s.Replication.Data.Term
}

// Hears reports whether a primary is in touch with one of its replicas.
func (s *Server) Hears(replica *Server) bool {
	if s.Replication != nil {
		return replica.Replication.ID == s.Replication.ID && replica.Replication.PrimarySilence <= agent.StaleLink
	}
	return s.View[replica.ID].Reachable()
}

// OwnsSlots reports whether the server claims to be a primary with slots.
func (s *Server) OwnsSlots() bool { return s.Primary && !s.Slots.Empty() }

// Follows reports whether the server is a replica of the given node.
func (s *Server) Follows(id string) bool { return !s.Primary && s.PrimaryID == id }

// Migrating reports whether slots are moving to or from the server.
func (s *Server) Migrating() bool {
	for _, job := range s.Migrations {
		if job.State == MigrationRunning {
			return true
		}
	}
	return false
}

// NewerThan orders copies of one shard, best first. The agent and the operator both use
// it, so that they pick the same replica when they act at the same time.
func (s *Server) NewerThan(other *Server) bool {
	switch {
	case s.Electable != other.Electable:
		return s.Electable
	case (s.Keys > 0) != (other.Keys > 0) && !s.Electable:
		return s.Keys > 0
	case s.Offset != other.Offset:
		return s.Offset > other.Offset
	case s.Keys != other.Keys && !s.Electable:
		// A server that loaded an append-only file has no offset, which leaves only its size to go by.
		return s.Keys > other.Keys
	}
	return s.ID < other.ID
}

// FailoverMode says how much a replica's promotion may skip.
type FailoverMode string

// The modes of CLUSTER FAILOVER.
const (
	// FailoverPlanned has the live primary pause writes until the replica has them all.
	FailoverPlanned FailoverMode = "Planned"
	// FailoverForce does without the primary, and still needs a majority's votes.
	FailoverForce FailoverMode = "Force"
	// FailoverTakeover does without votes. It is safe only once the primary is known to be dead.
	FailoverTakeover FailoverMode = "Takeover"
)
