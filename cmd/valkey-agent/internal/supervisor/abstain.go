package supervisor

import (
	"context"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// abstain keeps a cluster's replica out of elections while it lacks writes that its primary has, or may have.
// A Valkey's operator reads the report instead.
func (m *monitor) abstain(ctx context.Context, info servers.Info) error {
	busy := !info.Primary() && m.health.primaryBusy()
	if m.pod.settings.Mode() != agent.ModeCluster {
		m.report.PrimaryBusy = busy
		return nil
	}
	if !m.candidacy.Joined {
		return nil
	}
	behind := m.candidacy.Abstains(time.Now(), m.link(info), func() (topology.View, []decide.Peer) {
		ctx, cancel := context.WithTimeout(ctx, pollInterval)
		defer cancel()
		view, _ := m.conn.View(ctx) // with none, no server counts as the primary
		return view, m.pod.askPeers(ctx, []string{info["master_host"]})
	})
	if m.candidacy.Stale && !m.report.Behind {
		slog.Warn("the primary has writes that this replica lacks; staying out of elections until it has synced")
		m.report.Behind = true
	}
	if abstains := busy || behind; abstains != m.abstains {
		if err := m.conn.SetConfig(ctx, map[string]string{agent.DirectiveNoFailover: yesNo(abstains)}); err != nil {
			return err
		}
		m.abstains = abstains
	}
	m.report.PrimaryBusy = busy && !behind
	return nil
}
