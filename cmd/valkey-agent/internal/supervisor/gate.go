package supervisor

import (
	"context"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// gateReplication lets a disconnected replica sync only from its own primary. The server
// reconnects by address alone, and pod addresses are reused: it would replace its data
// with that of an empty new pod, or of another shard.
func (m *monitor) gateReplication(ctx context.Context, info servers.Info) error {
	if m.pod.settings.Mode() != agent.ModeCluster {
		return nil
	}
	connected := info.Primary() || info.LinkUp() || info["master_sync_in_progress"] == "1"
	hold := !connected && !m.primaryIsAt(ctx, info["master_host"])
	if hold == m.replicationHeld {
		return nil
	}
	if err := m.conn.SetConfig(ctx, map[string]string{"primaryuser": replicationUser(hold)}); err != nil {
		return err
	}
	m.replicationHeld = hold
	if hold {
		slog.Info("holding replication until the primary answers under its own ID", "address", info["master_host"])
	} else {
		slog.Info("replication may go on")
	}
	return nil
}

func (m *monitor) primaryIsAt(ctx context.Context, ip string) bool {
	view, err := m.conn.View(ctx)
	if err != nil {
		return false
	}
	// An open gate must close quickly; a closed one can give a slow primary time.
	patience := 400 * time.Millisecond
	if m.replicationHeld {
		patience = time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := m.pod.dialPeer(ctx, ip)
	if err != nil {
		return false
	}
	defer conn.Close()
	id, err := conn.ID(ctx)
	return err == nil && id == view.Myself().PrimaryID
}

// restoreReplicationLogin undoes a change by hand, with which a replica would try for ever to log in to its primary.
func (m *monitor) restoreReplicationLogin(ctx context.Context, info servers.Info) error {
	if m.pod.settings.Mode() == agent.ModeStandalone || info.Primary() || info.LinkUp() {
		return nil
	}
	login := map[string]string{"primaryuser": replicationUser(m.replicationHeld), "primaryauth": m.pod.replicationPassword}
	for name, wanted := range login {
		if value, err := m.conn.Config(ctx, name); err != nil {
			return err
		} else if value != wanted {
			slog.Warn("restoring the login for replication, which was changed", "directive", name)
			return m.conn.SetConfig(ctx, login)
		}
	}
	return nil
}
