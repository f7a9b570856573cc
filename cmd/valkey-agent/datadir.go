package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"valkey.io/valkey-operator/controllers/podfiles"
)

// The files of the data folder. The operator owns the directives that would rename them.
const (
	recordFile = "valkey-agent.json"
	nodesFile  = "nodes.conf"
	rdbFile    = "dump.rdb"
	aofDir     = "appendonlydir"
)

// record is what the agent remembers in the data folder; the role and the peers are in nodes.conf.
// It outlives agent versions: fields may be added, and never change meaning.
type record struct {
	// AppendOnly is true when the append-only file, not the snapshot, holds the newest data.
	AppendOnly bool `json:"appendOnly"`
	// Clean is true when the server saved everything to a volume and exited.
	Clean bool `json:"clean,omitempty"`
	// StopOffset is the replication offset at that exit.
	StopOffset int64 `json:"stopOffset,omitempty"`
	// DiscardToken is the last token that was acted on.
	DiscardToken string `json:"discardToken,omitempty"`
	// Lineage is empty outside a Valkey.
	Lineage lineage `json:"lineage,omitzero"`
}

func (p *pod) hasData(name string) bool {
	_, err := os.Stat(p.path(podfiles.DataDir, name))
	return err == nil
}

// openData reads the record, after clearing a folder that the operator has declared stale.
func (p *pod) openData(wantAppendOnly bool) (record, error) {
	var rec record
	if err := p.ownData(); err != nil {
		return rec, err
	}
	text, err := p.read(podfiles.DataDir, recordFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		// With appendonly on, the server would ignore a lone snapshot and start empty.
		rec.AppendOnly = wantAppendOnly && (p.hasData(aofDir) || !p.hasData(rdbFile))
		// The spec may have turned it off since a server with no agent wrote them.
		rec.AppendOnly = rec.AppendOnly || p.appendStamp() > p.snapshotStamp()
	case err != nil:
		return rec, err
	default:
		if err := json.Unmarshal([]byte(text), &rec); err != nil {
			return rec, fmt.Errorf("%s is damaged; delete it to start from the data beside it: %w", p.path(podfiles.DataDir, recordFile), err)
		}
	}
	token := p.settings.DiscardToken
	if token == "" || token == rec.DiscardToken {
		return rec, nil
	}
	for _, name := range []string{nodesFile, rdbFile, aofDir} {
		if p.hasData(name) {
			slog.Info("removing what an earlier node left on this volume; its data is served elsewhere", "file", name)
		}
		if err := os.RemoveAll(p.path(podfiles.DataDir, name)); err != nil {
			return rec, err
		}
	}
	rec = record{AppendOnly: wantAppendOnly, DiscardToken: token}
	return rec, p.writeRecord(rec)
}

func (p *pod) writeRecord(rec record) error {
	text, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return replaceFile(p.path(podfiles.DataDir, recordFile), text, 0o644)
}

// snapshotStamp changes whenever the snapshot is saved; 0 if there is none.
func (p *pod) snapshotStamp() int64 {
	info, err := os.Stat(p.path(podfiles.DataDir, rdbFile))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// ownCopy is what the server would load if it started now.
type ownCopy struct {
	exists bool
	// complete means that it has every write that the server acknowledged, short of a power cut.
	complete bool
	offset   int64
}

func (p *pod) ownCopy(rec record) ownCopy {
	if rec.AppendOnly {
		exists := p.hasData(aofDir)
		return ownCopy{exists: exists, complete: exists, offset: rec.StopOffset}
	}
	file, err := os.Open(p.path(podfiles.DataDir, rdbFile))
	if err != nil {
		return ownCopy{}
	}
	defer func() { _ = file.Close() }()
	offset := snapshotOffset(file)
	// A save that failed at exit leaves an older snapshot behind.
	return ownCopy{exists: true, complete: rec.Clean && offset >= rec.StopOffset, offset: offset}
}
