// Package decide holds the agent's decisions as pure functions of what it has seen. It has no connection, file or clock.
// The supervisor runs them beside a real server, and the simulator beside its model of one.
package decide

import "valkey.io/valkey-operator/api/agent"

// Record is what the agent remembers in the data folder; the role and the peers are in nodes.conf.
// It outlives agent versions: fields may be added, and never change meaning.
type Record struct {
	// AppendOnly is true when the append-only file, not the snapshot, holds the newest data.
	AppendOnly bool `json:"appendOnly"`
	// Clean is true when the server saved everything to a volume and exited.
	Clean bool `json:"clean,omitempty"`
	// StopOffset is the replication offset at that exit.
	StopOffset int64 `json:"stopOffset,omitempty"`
	// WasReplica is true when the server has synced as a replica since it last led.
	WasReplica bool `json:"wasReplica,omitempty"`
	// DiscardToken is the last token that was acted on.
	DiscardToken string `json:"discardToken,omitempty"`
	// History is empty outside a Valkey.
	History History `json:"lineage,omitzero"`
}

// Files are what a data folder holds.
type Files struct {
	AppendOnly, Snapshot bool
	// AppendOnlyAbandoned means that the server had stopped writing to that file, and had not finished the next.
	AppendOnlyAbandoned bool
	// SnapshotOffset is the replication offset in the snapshot; 0 if it has none.
	SnapshotOffset int64
}

// OwnCopy is what the server would load if it started now.
type OwnCopy struct {
	Exists bool
	// Complete means that it has every write that the server acknowledged, short of a power cut.
	Complete bool
	Offset   int64
}

// Link is a running server's place in the replication.
type Link struct {
	Primary, Up bool
	// Unsynced is true of a replica that has not been linked since it became one.
	Unsynced bool
	// Backlog means that the server has one, and so saves its offset in a snapshot.
	Backlog bool
	Offset  int64
}

// OwnCopy describes the file that the record says to load.
func (r Record) OwnCopy(files Files) OwnCopy {
	if r.AppendOnly {
		return OwnCopy{Exists: files.AppendOnly, Complete: files.AppendOnly, Offset: r.StopOffset}
	}
	// A save that failed at exit leaves an older snapshot behind.
	return OwnCopy{Exists: files.Snapshot, Complete: files.Snapshot && r.Clean && files.SnapshotOffset >= r.StopOffset, Offset: files.SnapshotOffset}
}

// ChooseFile prefers a replica's snapshot, if that has all that its append-only file has. Only a snapshot
// holds the replication offset, and with that the replica needs no full sync, and its primary no fork.
func (r Record) ChooseFile(files Files) Record {
	appendOnly := r.AppendOnly && !files.AppendOnlyAbandoned
	r.AppendOnly = false
	snapshot := r.OwnCopy(files)
	r.AppendOnly = appendOnly && (!r.WasReplica || !snapshot.Complete || snapshot.Offset == 0)
	return r
}

// AtBoot is the record to store before the server starts. bootID is the machine's.
func (r Record) AtBoot(mode agent.Mode, own OwnCopy, bootID string) Record {
	if mode == agent.ModeReplication {
		r.History = r.History.atBoot(own, r.Clean, bootID)
	}
	r.Clean, r.StopOffset = false, 0
	return r
}

// Following is the record of a running server.
func (r Record) Following(link Link) Record {
	r.WasReplica = !link.Primary && (r.WasReplica || link.Up)
	return r
}

// AtStop is the record of a server whose writes have ended. joined means that it has led or synced since it started.
func (r Record) AtStop(mode agent.Mode, link Link, joined bool) Record {
	r.StopOffset, r.WasReplica = link.Offset, !link.Primary && joined
	if mode == agent.ModeReplication || !link.Backlog {
		// A server with no backlog saves no offset to check this against, and a Valkey's has its History.
		r.StopOffset = 0
	}
	if mode == agent.ModeReplication && joined {
		r.History.Offset = link.Offset
	}
	return r
}

// Saved is the record of a server that saved and exited. A Valkey's server that is still behind has saved
// less than it once had, so its next start must say so again, in case the operator has not seen this one.
func (r Record) Saved(mode agent.Mode, report agent.Report) Record {
	r.Clean = mode != agent.ModeReplication || !report.Behind
	return r
}

// BootReport says what the server starts without. used means that a server has run on this data folder before.
func BootReport(used bool, own OwnCopy, damage Damage) agent.Report {
	return agent.Report{Behind: damage.SetAside || (used && !own.Complete), LostNewest: damage.LostNewest}
}
