// Package format is what a backup stores; docs/reference/backup-format.md describes it.
// Every later release must read it, so a field may be added, and none may change its meaning.
package format

import (
	"encoding/json"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/controllers/topology"
)

// Version is the one that this release writes, and the highest that it reads.
const Version = 1

// The names in an object's folder. What lies in the three folders begins with a Stamp.
const (
	IndexFile    = "index.json"
	ManifestFile = "manifest.json"
	BackupsDir   = "backups/"
	BasesDir     = "bases/"
	StreamDir    = "stream/"
)

// ClockSkew is the most by which the clocks of two archivers of one object are taken to differ.
const ClockSkew = time.Minute

// Stamp writes a time so that names sort by it.
func Stamp(t time.Time) string { return t.UTC().Format("20060102T150405.000Z") }

// Manifest describes snapshots, and is written after them.
type Manifest struct {
	Version int          `json:"version"`
	Source  backup.Owner `json:"source"`
	// Name and UID are those of the ValkeyBackup, if one asked.
	Name      string     `json:"name,omitempty"`
	UID       string     `json:"uid,omitempty"`
	Start     time.Time  `json:"start"`
	End       time.Time  `json:"end"`
	Snapshots []Snapshot `json:"snapshots"`
	// Dir is where it was found, in the object's folder.
	Dir string `json:"-"`
}

// Whole tells a backup from a base, which has only the shards whose stream began anew.
func (m Manifest) Whole() bool { return strings.HasPrefix(m.Dir, BackupsDir) }

// ID is the name of a backup's folder.
func (m Manifest) ID() string { return strings.Trim(strings.TrimPrefix(m.Dir, BackupsDir), "/") }

// Size is the bytes that its snapshots take in the store.
func (m Manifest) Size() (size int64) {
	for _, snapshot := range m.Snapshots {
		size += snapshot.Size
	}
	return size
}

// Snapshot is one shard's RDB file, compressed with zstd.
type Snapshot struct {
	File   string    `json:"file"`
	Size   int64     `json:"size"`
	SHA256 string    `json:"sha256"`
	Time   time.Time `json:"time"`
	Shard
	ValkeyVersion string `json:"valkeyVersion"`
	UsedMemory    int64  `json:"usedMemory"`
}

// Shard is a shard at one moment. It may also hold keys of slots that are on their way in or out, which do not count.
type Shard struct {
	Position
	Slots Slots `json:"slots"`
}

// Slots are stored as CLUSTER NODES writes them.
type Slots struct{ topology.Slots }

// MarshalText implements encoding.TextMarshaler.
func (s Slots) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Slots) UnmarshalText(text []byte) (err error) {
	s.Slots, err = topology.ParseSlots(string(text))
	return err
}

// Index is the only file that is ever replaced. It follows each segment.
type Index struct {
	Version int             `json:"version"`
	Source  backup.Owner    `json:"source"`
	Created time.Time       `json:"created"`
	Windows []backup.Window `json:"windows,omitempty"`
	History History         `json:"promotions,omitempty"`
	// Streams and Sealed say where an archiver goes on.
	Streams []Stream  `json:"streams,omitempty"`
	Sealed  time.Time `json:"sealed,omitzero"`
}

// Stream is a shard's replication stream, which is stored with no gap from the offset Start up to End.
type Stream struct {
	Start int64    `json:"start"`
	End   Position `json:"end"`
	// Base is a stored snapshot within it, taken at BaseTime; zero if there is none.
	Base     Position  `json:"base,omitzero"`
	BaseTime time.Time `json:"baseTime,omitzero"`
}

// Decode reads a Manifest, an Index or a Header.
func Decode(name string, data []byte, into any) error {
	var versioned struct{ Version int }
	err := json.Unmarshal(data, &versioned)
	if versioned.Version > Version {
		return backup.ReasonDataRefused.Errorf("%s has the format version %d, and this release reads up to %d; upgrade the operator", name, versioned.Version, Version)
	}
	if err != nil || versioned.Version < 1 || json.Unmarshal(data, into) != nil {
		return backup.ReasonFileDamaged.Errorf("%s is damaged: it is not the JSON that was written", name)
	}
	return nil
}
