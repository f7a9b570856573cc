package main

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// lineage is what the agent of a Valkey's server remembers of where its data comes from.
type lineage struct {
	// Term and ReplicationID are those of the primary that the data last came from.
	Term          int64  `json:"term,omitempty"`
	ReplicationID string `json:"replicationID,omitempty"`
	// Offset is the furthest that the data is known to have reached in that term.
	Offset int64 `json:"offset,omitempty"`
	// SnapshotTerm is the term in which the snapshot with the snapshotStamp Snapshot was saved.
	Snapshot     int64 `json:"snapshot,omitempty"`
	SnapshotTerm int64 `json:"snapshotTerm,omitempty"`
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

// atBoot takes back what the files do not bear out.
func (l lineage) atBoot(own ownCopy, clean bool) lineage {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it no power cut is noticed
	l.PowerCut = l.PowerCut || (!clean && l.BootID != string(bootID))
	l.BootID = string(bootID)
	if !own.exists && !l.Alone {
		return lineage{BootID: l.BootID}
	}
	l.Led, l.Emptied = l.Led && own.complete, l.Emptied || !own.exists
	return l
}

// trackLineage records the term of the server's data, and gives the operator its word on it.
func (m *monitor) trackLineage(ctx context.Context, server *topology.Server) error {
	next, id := m.record.Lineage, server.ReplicationID
	var problem error
	switch charter := server.Config; {
	case server.Primary && charter.Term >= max(1, next.Term):
		next.Term, next.ReplicationID, next.Led, next.Alone = charter.Term, id, true, charter.Alone
		// The operator read the report before it gave this charter.
		next.Emptied, m.live, m.report.Behind = false, true, false
	case server.Primary:
		// It has restarted alone, or a person has promoted it.
		next.ReplicationID, next.Led = id, next.Led || next.Alone
		m.live = true
	case server.LinkUp && (!m.live || next.Led || id != next.ReplicationID):
		var term int64
		if term, problem = m.termOfPrimary(ctx, server); problem == nil {
			next.Term, next.ReplicationID, next.Led, m.live = term, id, false, true
		}
	case !server.LinkUp && server.Keys == 0 && m.hadKeys:
		// A full sync began by flushing, and broke off. The server still gives its old offset.
		next, m.live = lineage{BootID: next.BootID}, false
	case server.Name == "" && !m.booted.complete && id != next.ReplicationID && next.Snapshot == m.pod.snapshotStamp() && next.SnapshotTerm > 0:
		// The snapshot that it has just loaded may be from before the recorded term.
		next.Term, next.ReplicationID = next.SnapshotTerm, id
	}
	next.PowerCut = next.PowerCut && !m.live
	next.Alone, m.hadKeys = next.Alone && server.Primary, server.Keys > 0
	if next.Term != m.record.Lineage.Term {
		next.Offset = 0
	}
	if stamp := m.pod.snapshotStamp(); stamp != next.Snapshot && problem == nil {
		next.Snapshot, next.SnapshotTerm = stamp, next.Term
	}
	if next != m.record.Lineage {
		stored := m.record
		stored.Lineage = next
		if err := m.pod.writeRecord(stored); err == nil {
			m.record = stored
		} else {
			// A full disk must not keep the server from being led. Only Alone promises anything about the file.
			next.Alone, problem = m.record.Lineage.Alone, err
			m.record.Lineage = next
		}
	}
	return errors.Join(problem, m.publishDataStatus(ctx, server))
}

func (m *monitor) publishDataStatus(ctx context.Context, server *topology.Server) error {
	l := m.record.Lineage
	word := agent.DataStatus{Term: l.Term, Live: m.live, Final: l.Led, Alone: l.Alone, Emptied: l.Emptied && l.Alone, Stopping: m.stopping}
	if !m.live && m.record.AppendOnly {
		word.Offset, word.PowerCut = l.Offset, l.PowerCut
	}
	if server.Name != "" && word == server.Data {
		return nil
	}
	if word.Term != server.Data.Term {
		slog.Info("the data is of a new term", "term", word.Term, "primary", server.Primary)
	}
	return m.conn.SetDataStatus(ctx, m.pod.settings.Name, word)
}

func (m *monitor) termOfPrimary(ctx context.Context, replica *topology.Server) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	conn, err := m.pod.dialPeer(ctx, replica.PrimaryIP)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	primary, err := conn.ObserveReplicated(ctx)
	if err != nil {
		return 0, err
	}
	if primary.ReplicationID != replica.ReplicationID {
		return 0, errors.New("the primary has changed")
	}
	return primary.Term(), nil
}
