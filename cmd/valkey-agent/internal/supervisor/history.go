package supervisor

import (
	"context"
	"errors"
	"log/slog"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// trackHistory records the term of the server's data, and tells the operator.
func (m *monitor) trackHistory(ctx context.Context, server *topology.ReplicatedServer) (problem error) {
	m.report.Behind = m.report.Behind && !decide.Promoted(m.record.History, server)
	next := m.record
	next.History = m.history.Track(m.record.History, server, m.pod.snapshotStamp(), func() *topology.ReplicatedServer {
		return observePeers(ctx, m.pod, []string{server.PrimaryIP}, (*servers.Conn).ObserveReplicated)[server.PrimaryIP]
	})
	if next != m.record {
		if problem = m.pod.writeRecord(next); problem != nil {
			// A full disk must not keep the server from being led. Only Alone promises anything about the file.
			next.History.Alone = m.record.History.Alone
		}
		m.record = next
	}
	status := m.history.Status(m.record)
	if server.Name != "" && status == server.Data {
		return problem
	}
	if status.Term != server.Data.Term {
		slog.Info("the data is of a new term", "term", status.Term, "primary", server.Primary)
	}
	return errors.Join(problem, m.conn.SetDataStatus(ctx, m.pod.settings.Name, status))
}
