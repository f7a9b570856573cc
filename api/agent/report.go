package agent

import "encoding/json"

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
