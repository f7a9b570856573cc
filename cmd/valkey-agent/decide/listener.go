package decide

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// holdLimit frees the clients of a primary if the operator dies before it has stepped down.
const holdLimit = 3 * time.Second

// Listener says who has the port of a Valkey's server. After a switchover the primary Service leads to the former
// primary for a moment, which would answer READONLY. So its agent takes the port, and relays to the successor.
type Listener struct {
	relayTo string
	since   time.Time
}

// Relays reports whether the agent is to have the port now.
func (l *Listener) Relays(now time.Time, server *topology.ReplicatedServer) bool {
	if server.RelayTo != l.relayTo {
		l.relayTo, l.since = server.RelayTo, now
	}
	if server.Primary {
		return server.RelayTo == agent.RelayHold && now.Sub(l.since) < holdLimit
	}
	return server.RelayTo != "" && server.Closed && now.Sub(l.since) < agent.ProxyLag
}

// Remaining is how long a pod that is stopping must go on relaying. Once it is gone, a connection to it waits for its timeout.
func (l *Listener) Remaining(now time.Time) time.Duration {
	return max(0, agent.ProxyLag-now.Sub(l.since))
}
