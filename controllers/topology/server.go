package topology

// Server is what a server of any mode said about itself. One that did not answer
// has no Server value at all: it is Unknown, which is never the same as empty.
type Server struct {
	// Name is the name of the ValkeyNode that the server was started for, where it knows it.
	Name string
	// RunID changes with every start of the process.
	RunID   string
	Primary bool
	// LinkUp means that a replica is connected to its primary and past its first transfer.
	LinkUp bool
	// Electable means that the server's agent finds it fit to lead: it has synced or led since it started, and it is not stopping.
	// A cluster's replica must also not have been missing writes.
	Electable bool
	Offset    int64
	// Stream names the replication stream that Offset counts in.
	Stream Stream
	// PromotedAt is the first offset that is not from the stream FormerID; 0 if there was none.
	PromotedAt int64
	Keys       int64
	AppendOnly bool
	// MaxMemory is in bytes; 0 without a limit.
	MaxMemory int64
	Health    Health
}

// Common returns the part that a ClusterServer and a ReplicatedServer share.
func (s *Server) Common() *Server { return s }

// Silence is why a server did not answer.
type Silence struct {
	Kind SilenceKind
	// Detail is for a person to read.
	Detail string
}

// SilenceKind tells the silences that prove something about the server.
type SilenceKind int

const (
	// SilenceUnreachable proves nothing.
	SilenceUnreachable SilenceKind = iota
	// SilenceLoading means that the server runs and takes no writes.
	SilenceLoading
	// SilenceBusy means that the server runs a script, and answers BUSY.
	SilenceBusy
)
