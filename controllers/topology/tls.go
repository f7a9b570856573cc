package topology

// TLSStage is a step on the way from plaintext to TLS. Servers at neighbouring stages replicate each other.
type TLSStage int

// The stages. A server needs a restart to reach the first or the last, and to leave it.
const (
	TLSOff TLSStage = iota
	// TLSAccepted takes clients and replicas both ways, and itself connects without TLS.
	TLSAccepted
	// TLSUsed takes them both ways, and itself connects with TLS. The cluster bus has only one listener, which changes here.
	TLSUsed
	TLSOnly
)

// TLSStages are the lowest and the highest stage at which some server may be.
type TLSStages struct{ Lowest, Highest TLSStage }

// Exactly is a server that is known to be at one stage.
func Exactly(stage TLSStage) TLSStages { return TLSStages{stage, stage} }

// With adds other servers.
func (s TLSStages) With(other TLSStages) TLSStages {
	return TLSStages{min(s.Lowest, other.Lowest), max(s.Highest, other.Highest)}
}

// Towards is the stage nearest to a goal that is next to that of every server.
func (s TLSStages) Towards(goal TLSStage) TLSStage { //sim:tls-stage
	return min(max(goal, s.Highest-1), s.Lowest+1)
}
