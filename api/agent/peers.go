package agent

// The paths on ProbePort that only another agent of the same set may call, with PeerHeader.
const (
	// HeldPath serves a HeldPrimary.
	HeldPath = "/held"
	// BusyPath asks a replica's agent not to take over from a primary that is in a slow command.
	BusyPath = "/primary-busy"
	// PeerHeader holds an HMAC of the callee's address under the operator's password.
	PeerHeader = "X-Valkey-Peer"
)

// HeldPrimary is a former primary whose agent has not let it start yet; zero if there is none.
// It has no server to answer for it, so two of them in one shard would otherwise wait for each other for ever.
type HeldPrimary struct {
	ID    string `json:"id"`
	Epoch uint64 `json:"epoch"`
	Name  string `json:"name"`
	// HasData means that it has a file to load.
	HasData bool `json:"hasData"`
}
