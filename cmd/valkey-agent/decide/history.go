package decide

import (
	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// History is what the agent of a Valkey's server remembers of where its data comes from.
type History struct {
	// Term and ReplicationID are those of the primary that the data last came from.
	Term          int64  `json:"term,omitempty"`
	ReplicationID string `json:"replicationID,omitempty"`
	// Offset is the furthest that the data is known to have reached in that term.
	Offset int64 `json:"offset,omitempty"`
	// SnapshotTerm and SnapshotID are the term and the replication ID in which the snapshot whose modification time is Snapshot was saved.
	Snapshot     int64  `json:"snapshot,omitempty"`
	SnapshotTerm int64  `json:"snapshotTerm,omitempty"`
	SnapshotID   string `json:"snapshotID,omitempty"`
	// SnapshotLaterTerm and SnapshotLaterID are the other pair that it may have, if it appeared as the term rose.
	SnapshotLaterTerm int64  `json:"snapshotLaterTerm,omitempty"`
	SnapshotLaterID   string `json:"snapshotLaterID,omitempty"`
	// Led is true while the server has every write that it acknowledged as the primary of that term.
	Led bool `json:"led,omitempty"`
	// Alone is true where the operator has said that there is no other copy.
	Alone bool `json:"alone,omitempty"`
	// Emptied is true from a lone start with nothing to load until the operator has seen that.
	Emptied bool `json:"emptied,omitempty"`
	// BootID is the machine's when the server last started. PowerCut is true from a start under
	// another one, with no clean stop before it, until the server leads or syncs.
	BootID   string `json:"bootID,omitempty"`
	PowerCut bool   `json:"powerCut,omitempty"`
}

// atBoot drops what no longer holds: the term of data that is gone, and Led where the files may lack writes.
func (h History) atBoot(own OwnCopy, clean bool, bootID string) History {
	h.PowerCut, h.BootID = h.PowerCut || (!clean && h.BootID != bootID), bootID
	if !own.Exists && !h.Alone { //sim:empty-has-no-term
		return History{BootID: bootID}
	}
	h.Led, h.Emptied = h.Led && own.Complete, h.Emptied || !own.Exists
	return h
}

// HistoryTracker follows one run of a Valkey's server.
type HistoryTracker struct {
	// Booted is what the server started from, and Live that it has led or synced since.
	Booted OwnCopy
	Live   bool
	// Stopping means that the pod has been told to stop.
	Stopping bool
	hadKeys  bool
}

// Track returns the history of the server's data as of now. snapshot is the modification time of its snapshot.
// askPrimary returns the server that it follows; nil if that does not answer.
func (t *HistoryTracker) Track(last History, server *topology.ReplicatedServer, snapshot int64, askPrimary func() *topology.ReplicatedServer) History {
	next, id, termKnown := last, server.Stream.ID, true
	switch {
	case Promoted(last, server):
		next.Term, next.ReplicationID, next.Led, next.Alone = server.Config.Term, id, true, server.Config.Alone
		next.Emptied, t.Live = false, true
	case server.Primary:
		// It has restarted alone, or a person has promoted it.
		next.ReplicationID, next.Led, t.Live = id, next.Led || next.Alone, true
	case server.LinkUp && (!t.Live || next.Led || id != next.ReplicationID): //sim:record-term
		primary := askPrimary()
		if termKnown = primary != nil && primary.Stream.ID == id; termKnown {
			next.Term, next.ReplicationID, next.Led, t.Live = primary.Term(), id, false, true
		}
	case !server.LinkUp && server.Keys == 0 && t.hadKeys:
		// A full sync began by flushing, and broke off. The server still gives its old offset.
		next, t.Live = History{BootID: next.BootID}, false
	case server.Name == "" && !t.Booted.Complete && id != next.ReplicationID:
		next.loadedSnapshot(snapshot, id, t.Booted.Exists && server.Keys == 0)
	}
	next.PowerCut = next.PowerCut && !t.Live
	next.Alone, t.hadKeys = next.Alone && server.Primary, server.Keys > 0
	if next.Term != last.Term {
		next.Offset = 0
	}
	if snapshot != next.Snapshot && termKnown {
		next.recordSnapshot(snapshot, last)
	}
	return next
}

// loadedSnapshot takes the term of the snapshot that the server has just loaded. That may be
// from before the recorded term, even if a run that ended early saved it anew.
func (h *History) loadedSnapshot(snapshot int64, id string, empty bool) {
	switch {
	case id == h.SnapshotLaterID:
		h.Term, h.ReplicationID = h.SnapshotLaterTerm, id
	case (h.Snapshot == snapshot || id == h.SnapshotID) && (h.SnapshotTerm > 0 || empty):
		h.Term, h.ReplicationID = h.SnapshotTerm, id
	}
}

// recordSnapshot keeps both terms for a snapshot that appeared as the term rose, since it may be from either.
// Its replication ID tells them apart when it is loaded.
func (h *History) recordSnapshot(snapshot int64, last History) {
	h.Snapshot, h.SnapshotTerm, h.SnapshotID, h.SnapshotLaterTerm, h.SnapshotLaterID = snapshot, h.Term, h.ReplicationID, 0, ""
	if h.Term > last.Term && last.Term > 0 {
		h.SnapshotTerm, h.SnapshotID, h.SnapshotLaterTerm, h.SnapshotLaterID = last.Term, last.ReplicationID, h.Term, h.ReplicationID
	}
}

// Promoted reports a primary that the operator has configured for its present term or a later one.
// The operator has read the server's report by then, so what that said of a loss can be dropped.
func Promoted(h History, server *topology.ReplicatedServer) bool {
	return server.Primary && server.Config.Term >= max(1, h.Term)
}

// Status is what the agent tells the operator.
func (t *HistoryTracker) Status(rec Record) agent.DataStatus {
	h := rec.History
	status := agent.DataStatus{Term: h.Term, Live: t.Live, Final: h.Led, Alone: h.Alone, Emptied: h.Emptied && h.Alone, Stopping: t.Stopping, Relays: true}
	if !t.Live && rec.AppendOnly {
		status.Offset, status.PowerCut = h.Offset, h.PowerCut
	}
	return status
}

// MayYetSync reports a replica whose files a full sync could replace. One that is stopping must first give up
// its primary, since its agent takes no further look and would leave those files under the wrong term.
func MayYetSync(server *topology.ReplicatedServer) bool {
	return server.PrimaryIP != "" && !server.LinkUp
}
