package replication

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// Desired is the shape that the spec asks for.
type Desired struct {
	plan.Desired
	// ManualFailover means that a failed primary is replaced only on request.
	ManualFailover bool
}

// Observed is one pass's picture of the Valkey.
type Observed struct {
	plan.Observed
	// Servers are those that answered, by member.
	Servers  map[string]*topology.ReplicatedServer
	Silences map[string]Silences
	// Routed is how long the primary Service has pointed at the remembered primary; 0 if it does not.
	Routed time.Duration
	// Vacant is how long the Valkey has been seen without a primary.
	Vacant            time.Duration
	FailedSwitchOvers FailedSwitchOvers
}

// Silences are how long, at least, a member has heard nothing from any operator, and from any primary.
type Silences struct{ OperatorLost, PrimaryLost time.Duration }

// FailedSwitchOvers describes the last switchover that failed; zero if none has.
type FailedSwitchOvers struct {
	Cause string
	Since time.Duration
	// Count is how many have failed since the present request was made.
	Count int
}

// Memory is what one pass leaves for the next. It must be stored before the actions run.
type Memory struct {
	// Primary is the member that last led, and PrimaryRunID its process.
	Primary, PrimaryRunID string
	// Term numbers the primary's promotion. LastTerm is the highest number handed out.
	Term, LastTerm int64
	ReplicationID  string
	// Streams are the last that a primary had, oldest first.
	Streams []Stream
	// SelfFencing means that the primary's agent stops its writes when it is cut off.
	SelfFencing bool
	// InSync are the replicas that had all but the last moments of its writes.
	InSync []string
	// Successor is the member that is being promoted.
	Successor string
	// Draining are former primaries to which the Service may still be sending clients.
	Draining         []string
	TemporaryReplica bool
}

// Stream places a replication ID among the terms. It continues one of FormerTerm, and its own writes begin at the offset Start.
type Stream struct {
	ID                      string
	Term, FormerTerm, Start int64
}

// Plan is the outcome of one pass.
type Plan struct {
	plan.Plan
	Memory Memory
	// ReadyReplicas are the replicas that are ready and in sync, and Readers those that should get reads.
	ReadyReplicas, Readers []string
}

// The steps on a member's server.
type (
	// SwitchOver moves the role of the live primary, the member From, to this one.
	SwitchOver struct {
		plan.Disruption
		From   string
		Config agent.PrimaryConfig
		// Relay means that From's agent can hold new connections meanwhile.
		Relay bool
	}
	// Promote makes the server the primary where there is none. Former is the member that last led, if any.
	Promote struct {
		plan.Disruption
		Former string
		Config agent.PrimaryConfig
	}
	// SetPrimaryConfig changes what the primary's agent is to do.
	SetPrimaryConfig struct {
		plan.Safe
		Config agent.PrimaryConfig
	}
	// Follow makes the server a replica of the one at IP.
	Follow struct {
		plan.Safe
		IP string
	}
	// FollowNobody makes the server a replica of nobody.
	FollowNobody struct{ plan.Disruption }
	// Relay has the agent of a former primary pass new connections to the server at IP.
	Relay struct {
		plan.Safe
		IP string
	}
	// Disconnect closes the connections of the server's clients.
	Disconnect struct{ plan.Safe }
)
