package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// staleAfter is longer than a replica needs to reconnect and resume after a failover.
const staleAfter = 2 * time.Second

// abstain keeps a cluster's replica out of elections while it lacks writes that its primary has, or may have.
// A Valkey's operator reads the report instead.
func (m *monitor) abstain(ctx context.Context, info servers.Info) error {
	busy := !info.Primary() && m.health.primaryBusy()
	if m.pod.settings.Mode() != agent.ModeCluster {
		m.report.PrimaryBusy = busy
		return nil
	}
	if !m.joined {
		return nil
	}
	m.trackStaleness(ctx, info)
	behind := m.stale || info.Unsynced()
	if abstains := busy || behind; abstains != m.abstains {
		if err := m.conn.SetConfig(ctx, map[string]string{agent.DirectiveNoFailover: yesNo(abstains)}); err != nil {
			return err
		}
		m.abstains = abstains
	}
	m.report.PrimaryBusy = busy && !behind
	return nil
}

// trackStaleness notices a primary that goes on taking writes while the link to it is down, as in a full sync.
// Should that primary then crash, its own volume is a better copy than this one.
func (m *monitor) trackStaleness(ctx context.Context, info servers.Info) {
	switch {
	case info.Primary() || info.LinkUp():
		m.stale, m.unlinkedAt = false, time.Time{}
	case m.unlinkedAt.IsZero():
		m.unlinkedAt = time.Now()
	case !m.stale && time.Since(m.unlinkedAt) > staleAfter && m.primaryWentOn(ctx, info):
		slog.Warn("the primary has writes that this replica lacks; staying out of elections until it has synced")
		m.stale, m.report.Behind = true, true
	}
}

func (m *monitor) primaryWentOn(ctx context.Context, info servers.Info) bool {
	ctx, cancel := context.WithTimeout(ctx, pollInterval)
	defer cancel()
	view, err := m.conn.View(ctx)
	return err == nil && slices.ContainsFunc(m.pod.askPeers(ctx, []string{info["master_host"]}), func(primary peer) bool {
		return primary.ID == view.Myself().PrimaryID && primary.TakesWrites() && primary.Offset != info.Offset()
	})
}
