package agent

// Mode is how a server relates to others.
type Mode int

const (
	// ModeStandalone is a bare ValkeyNode's server, which has no peers.
	ModeStandalone Mode = iota
	// ModeReplication is a Valkey's server. It boots as a replica, and only the operator promotes it.
	ModeReplication
	// ModeCluster is a ValkeyCluster's server, which runs with cluster-enabled.
	ModeCluster
)

// Mode reads the two fields in which agent.json stores it.
func (s Settings) Mode() Mode {
	switch {
	case s.Cluster:
		return ModeCluster
	case s.Replicated:
		return ModeReplication
	}
	return ModeStandalone
}
