package supervisor

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
)

// The files of the data folder. The operator owns the directives that would rename them.
const (
	recordFile = "valkey-agent.json"
	nodesFile  = "nodes.conf"
	rdbFile    = "dump.rdb"
	aofDir     = "appendonlydir"
)

func (p *pod) hasData(name string) bool {
	_, err := os.Stat(p.path(agent.DataDir, name))
	return err == nil
}

func (p *pod) readRecord() (rec decide.Record, err error) {
	text, err := p.read(agent.DataDir, recordFile)
	if err == nil && json.Unmarshal([]byte(text), &rec) != nil {
		return decide.Record{}, errDamaged
	}
	return rec, err
}

// openData reads the record, after clearing a folder that the operator has declared stale.
// used means that a server has run on what the folder now holds.
func (p *pod) openData(wantAppendOnly bool) (rec decide.Record, used bool, err error) {
	if err := p.ownData(); err != nil {
		return rec, false, err
	}
	rec, err = p.readRecord()
	switch used = err == nil; {
	case errors.Is(err, errDamaged):
		slog.Warn("the agent's record is damaged; going by the files beside it", "file", recordFile)
		// It may have shown that the token was acted on, and that the data is this node's own.
		rec.DiscardToken, used = p.settings.DiscardToken, true
		fallthrough
	case errors.Is(err, fs.ErrNotExist):
		// With appendonly on, the server would ignore a lone snapshot and start empty.
		rec.AppendOnly = wantAppendOnly && (p.hasData(aofDir) || !p.hasData(rdbFile))
		// The spec may have turned it off since a server with no agent wrote them.
		rec.AppendOnly = rec.AppendOnly || p.appendStamp() > p.snapshotStamp()
	case err != nil:
		return rec, false, err
	}
	token := p.settings.DiscardToken
	if token == "" || token == rec.DiscardToken {
		return rec, used, nil
	}
	if err := p.discardData(); err != nil {
		return rec, false, err
	}
	rec = decide.Record{AppendOnly: wantAppendOnly, DiscardToken: token}
	return rec, false, p.writeRecord(rec)
}

// discardData erases only what the operator itself has moved elsewhere. Anything else may be somebody's only copy.
func (p *pod) discardData() error {
	files := []string{nodesFile, rdbFile, aofDir}
	if !slices.ContainsFunc(files, p.hasData) {
		return nil
	}
	if !p.settings.Emptied {
		dir := "set-aside-" + time.Now().UTC().Format("20060102T150405.000Z")
		slog.Warn("setting aside what an earlier node left on this volume; remove it once you know that it is not needed", "folder", p.path(agent.DataDir, dir))
		return p.setAside(dir)
	}
	slog.Info("removing what an earlier node left on this volume; its data is served elsewhere")
	for _, name := range files {
		if err := os.RemoveAll(p.path(agent.DataDir, name)); err != nil {
			return err
		}
	}
	return nil
}

// removeTemporaryFiles removes what a killed save, sync or rewrite left. No boot reads them.
func (p *pod) removeTemporaryFiles(patterns ...string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(p.path(agent.DataDir)), pattern) // the patterns are well formed
		for _, name := range names {
			if err := os.Remove(p.path(agent.DataDir, name)); err != nil {
				slog.Warn("could not remove a temporary file", "error", err)
			}
		}
	}
}

func (p *pod) writeRecord(rec decide.Record) error {
	text, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	return replaceFile(p.path(agent.DataDir, recordFile), text, 0o644)
}

// restoreRecord takes nil for a folder that had none.
func (p *pod) restoreRecord(rec *decide.Record) error {
	if rec == nil {
		return os.Remove(p.path(agent.DataDir, recordFile))
	}
	return p.writeRecord(*rec)
}

// snapshotStamp changes whenever the snapshot is saved; 0 if there is none.
func (p *pod) snapshotStamp() int64 {
	info, err := os.Stat(p.path(agent.DataDir, rdbFile))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// files describes what the server could load.
func (p *pod) files() decide.Files {
	files := decide.Files{AppendOnly: p.hasData(aofDir), AppendOnlyAbandoned: p.appendOnlyAbandoned()}
	if snapshot, err := os.Open(p.path(agent.DataDir, rdbFile)); err == nil {
		files.Snapshot, files.SnapshotOffset = true, snapshotOffset(snapshot)
		_ = snapshot.Close() // it was only read
	}
	return files
}
