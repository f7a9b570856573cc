package topology

import (
	"encoding/json"
	"time"
)

// Health is what a server and its agent say of its memory, its volume and its clients.
type Health struct {
	Report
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

// Report is what only the agent can see. It travels as JSON in a directive that the server
// ignores, so fields may be added and never change meaning. An earlier agent gives none.
type Report struct {
	// VolumePercent is how full the volume is, and VolumeFree its free bytes.
	VolumePercent int   `json:"volumePercent,omitempty"`
	VolumeFree    int64 `json:"volumeFree,omitempty"`
	// SnapshotSize is the size of the last snapshot in bytes; 0 if there is none.
	SnapshotSize int64 `json:"snapshotSize,omitempty"`
	// Behind means that the server started without some of what it had held, or missed some of its primary's writes, and has not synced since.
	Behind bool `json:"behind,omitempty"`
	// LostNewest means that the server had led, that its files were damaged, and that no running replica had its last writes.
	LostNewest bool `json:"lostNewest,omitempty"`
	// PrimaryBusy means that this replica's primary is alive and in a slow command, whose write it will acknowledge.
	PrimaryBusy bool `json:"primaryBusy,omitempty"`
	// ForkEnded means that the agent has just ended a sync, a save or a migration for lack of memory.
	ForkEnded bool `json:"forkEnded,omitempty"`
}

func (r Report) String() string {
	text, _ := json.Marshal(r) // numbers and booleans always encode
	return string(text)
}

// ParseReport reads a Report. Any other text reports nothing.
func ParseReport(text string) (report Report) {
	_ = json.Unmarshal([]byte(text), &report)
	return report
}

// fillingPercent leaves time to grow a volume before writes to it fail.
const fillingPercent = 85

// VolumeFilling reports a volume that is close to full.
func (r Report) VolumeFilling() bool { return r.VolumePercent >= fillingPercent }
