package topology

import "slices"

// ClusterServer is what a server in cluster mode said about itself.
type ClusterServer struct {
	Server
	// ID, PrimaryID, Epoch and Slots are from the server's own line of CLUSTER NODES.
	ID, PrimaryID string
	Epoch         uint64
	Slots         Slots
	// Port and Hostname are from that line too. ExternalIP is the address that it gives clients in place of its pod's, if any.
	Port, Hostname, ExternalIP string
	// View is nil where it was not read, because its ViewStamp had not changed.
	View View
	// ViewStamp changes with the server's role, and with what its view counts: nodes, failures, slots and epochs.
	ViewStamp string
	ClusterOK bool
	// CurrentEpoch is the latest epoch that the server has heard of.
	CurrentEpoch uint64
	// UsedMemory and DatasetMemory are bytes.
	UsedMemory, DatasetMemory int64
	// Migrations are the server's slot migration jobs, newest first.
	Migrations []Migration
	// UnmigratableModules are the loaded modules that have not opted in to atomic slot migration.
	UnmigratableModules []string
	IOThreads           int
	// BacklogRoom is the number of bytes by which the replication backlog can still grow.
	BacklogRoom int64
}

// SetRole takes the server's own line of CLUSTER NODES.
func (s *ClusterServer) SetRole(own Peer) {
	s.ID, s.Primary, s.PrimaryID, s.Epoch, s.Slots = own.ID, own.Primary, own.PrimaryID, own.Epoch, own.Slots
	s.Port, s.Hostname = own.Port, own.Hostname
}

// Role is the inverse of SetRole.
func (s *ClusterServer) Role() Peer {
	return Peer{ID: s.ID, Primary: s.Primary, PrimaryID: s.PrimaryID, Epoch: s.Epoch, Slots: s.Slots, Port: s.Port, Hostname: s.Hostname}
}

// Announces reports whether the server gives clients anything but its pod's address.
func (s *ClusterServer) Announces() bool { return s.ExternalIP != "" || s.Hostname != "" }

// AnnouncedAs reports whether another server's line about this one has the address that this one gives to clients.
func (s *ClusterServer) AnnouncedAs(seen Peer) bool {
	return seen.Port == s.Port && seen.Hostname == s.Hostname && (s.ExternalIP == "" || seen.IP == s.ExternalIP)
}

// TakesWrites reports whether the server claims to be a primary with slots.
func (s *ClusterServer) TakesWrites() bool { return s.Primary && !s.Slots.Empty() }

// Follows reports whether the server is a replica of the given node.
func (s *ClusterServer) Follows(id string) bool { return !s.Primary && s.PrimaryID == id }

// Migrating reports whether slots are moving to or from the server.
func (s *ClusterServer) Migrating() bool {
	return slices.ContainsFunc(s.Migrations, func(job Migration) bool { return job.State == MigrationRunning })
}

// Stream is a server's replication IDs: the present one, and the one from before its last failover, if any.
// Servers that share an ID have the same history, up to the lower of their offsets.
type Stream struct{ ID, FormerID string }

// continues is false of a stream that began at offset 0 after the other, as when a primary restarts from an append-only file.
func (s Stream) continues(other Stream) bool {
	return s.ID == other.ID || s.FormerID == other.ID || s.ID == other.FormerID
}

// NewerThan orders copies of one shard, best first. The agent and the operator both use
// it, so that they pick the same replica when they act at the same time.
func (s *ClusterServer) NewerThan(other *ClusterServer) bool { //sim:newest-replica
	switch {
	case s.Electable != other.Electable:
		return s.Electable
	case (s.Keys > 0) != (other.Keys > 0) && !s.Electable:
		return s.Keys > 0
	case s.Offset != other.Offset && (s.Electable || (min(s.Offset, other.Offset) > 0 && s.Stream.continues(other.Stream))):
		return s.Offset > other.Offset
	case s.Keys != other.Keys && !s.Electable:
		// A server that loaded an append-only file has no offset, and those of two streams do not compare. That leaves only size to go by.
		return s.Keys > other.Keys
	case s.Offset != other.Offset:
		return s.Offset > other.Offset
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
