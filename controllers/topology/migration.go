package topology

import "time"

// MigrationState is how far a migration job has come.
type MigrationState int

// The states of a migration job.
const (
	MigrationRunning MigrationState = iota
	MigrationSucceeded
	MigrationFailed
	MigrationCancelled
)

// ExportPhase is what the source of a running job is doing.
type ExportPhase int

// The phases of an export.
const (
	// ExportStreaming covers the handshake, and the writes that follow the snapshot.
	ExportStreaming ExportPhase = iota
	// ExportWaitingToSnapshot lasts while the server has another child process.
	ExportWaitingToSnapshot
	ExportSnapshotting
	// ExportFailingOver means that writes are paused, and that the target may take the slots at any moment.
	ExportFailingOver
)

// Migration is one atomic slot migration job, as one of its two sides sees it.
type Migration struct {
	// Name is the same on both sides.
	Name   string
	Export bool
	Slots  Slots
	State  MigrationState
	Phase  ExportPhase
	// Message is the server's reason for a failure.
	Message string
	// Age is the time since the job last changed its state or phase, by the server's clock.
	Age time.Duration
}

// Weights are the bytes of memory that a primary's slots take.
type Weights struct {
	// Bytes has an entry for each slot with keys. It is exact where all were measured, and otherwise scaled up from a sample.
	Bytes map[int]int64
	// Age is the time since they were measured.
	Age time.Duration
}

// Of sums the given slots.
func (w *Weights) Of(slots Slots) (bytes int64) {
	for slot := range slots.Backward() {
		bytes += w.Bytes[slot]
	}
	return bytes
}
