package topology

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// Never is the silence of a replica that has not been connected since it was last pointed anywhere.
const Never = time.Duration(1<<63 - 1)

// NearEnough is a lag, in bytes, that a replica makes up in well under a second.
const NearEnough = 8 << 20

// ReplicatedServer is what a Valkey's server said about itself.
type ReplicatedServer struct {
	Server
	Data   agent.DataStatus
	Config agent.PrimaryConfig
	// PrimaryIP is the address that a replica follows; empty if it follows nobody.
	PrimaryIP string
	// PrimarySilence is how long a replica has heard nothing from its primary.
	PrimarySilence time.Duration
	// RelayTo is where its agent is to pass new connections: an address, agent.RelayHold, or "" to leave them to the server.
	RelayTo string
	// Closed means that the server has given up its port for that.
	Closed bool
}

// TakesWrites reports whether the server is a primary, rightly or not.
func (s *ReplicatedServer) TakesWrites() bool { return s.Primary }

// Term is the promotion that the server has its data from. A primary's agent records it a moment after the operator sets it.
func (s *ReplicatedServer) Term() int64 {
	if s.Primary {
		return max(s.Data.Term, s.Config.Term)
	}
	return s.Data.Term
}

// Hears reports whether a primary is in touch with one of its replicas.
func (s *ReplicatedServer) Hears(replica *ReplicatedServer) bool {
	return replica.Stream.ID == s.Stream.ID && replica.PrimarySilence <= agent.StaleLink
}

// Follower is anything that a primary sends its writes to.
type Follower struct {
	// Member is false of a backup or migration tool.
	Member  bool
	Silence time.Duration
}
