package agent

const (
	// StatePath is where the agent serves State, on ProbePort, to a caller that sends UIDHeader.
	StatePath = "/state"
	// UIDHeader holds the UID of the ValkeyNode.
	UIDHeader = "X-Valkey-Node-Uid"
)

// State is the server as its agent last saw it. The agent looks four times a second,
// and answers 503 while the server does not run or has been silent for five.
type State struct {
	// Name is the ValkeyNode's name.
	Name    string `json:"name"`
	Primary bool   `json:"primary"`
	// LinkUp is true of a replica that is connected to its primary and past its first transfer.
	LinkUp bool `json:"linkUp"`
	// Offset is how far the data reaches in the replication stream, in bytes.
	Offset int64 `json:"offset"`
	// UsedMemory and MaxMemory are bytes. MaxMemory is 0 without a limit.
	UsedMemory int64 `json:"usedMemory"`
	MaxMemory  int64 `json:"maxMemory"`
	// NotReady is why the pod is not ready; absent if it is.
	NotReady string `json:"notReady,omitempty"`
}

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
