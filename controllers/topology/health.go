package topology

import (
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// Health is what a server and its agent say of its memory, its volume and its clients.
type Health struct {
	agent.Report
	// DataMemory is the memory that counts against maxmemory, in bytes.
	DataMemory int64
	Stored     Stored
	// SaveTime is how long the last snapshot took.
	SaveTime time.Duration
	// DiskError names the write to disk that last failed; empty if none did.
	DiskError DiskError
	// RefusesWrites means that the server answers writes with MISCONF, or would as a primary.
	RefusesWrites bool
	// ClientsFull means that the server is at maxclients.
	ClientsFull bool
}

// DiskError is a kind of write that failed.
type DiskError string

// The writes that can fail.
const (
	DiskErrorAppend  DiskError = "writing its append-only file"
	DiskErrorRewrite DiskError = "rewriting its append-only file"
	DiskErrorSave    DiskError = "saving a snapshot"
)

// Stored says whether a server's data would survive a planned restart.
type Stored int

// The answers.
const (
	// StoredSafely means a sound append-only file, or a recent snapshot that shows that the one at the stop will fit.
	StoredSafely Stored = iota
	// StoredStale means that no recent snapshot shows that.
	StoredStale
	// StoredInProgress means that a snapshot or an append-only file is being written.
	StoredInProgress
	// StoredNoRoom means that the volume would not take a snapshot.
	StoredNoRoom
	// StoredFailed means that the append-only file is behind.
	StoredFailed
)
