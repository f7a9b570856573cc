package supervisor

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
)

// prepareStop readies the server for SIGTERM, and reports whether it knows the offset at which the
// server stops. Each step is worth trying even if an earlier one failed.
func (m *monitor) prepareStop(ctx context.Context) (offsetKnown bool) {
	info, err := m.info(ctx)
	// One slow command must not cost the hand-over.
	for deadline := time.Now().Add(m.pod.GracePeriod / 3); err != nil; info, err = m.info(ctx) {
		if time.Now().After(deadline) || !sleep(ctx, pollInterval) {
			slog.Warn("stopping a server that does not answer", "error", err)
			return false
		}
	}
	check := func(err error) {
		if err != nil && ctx.Err() == nil {
			slog.Warn("preparing to stop", "error", err)
		}
	}
	if m.pod.settings.Mode() == agent.ModeCluster {
		// This also tells a stopping primary not to hand over to us.
		m.report.PrimaryBusy = false
		check(m.conn.SetConfig(ctx, map[string]string{agent.DirectiveNoFailover: "yes", agent.DirectiveReport: m.report.String()}))
		if info.Primary() && !info.Loading() && m.handOver(ctx) {
			sleep(ctx, min(agent.RedirectFor, m.pod.GracePeriod/10))
		}
	}
	if m.pod.settings.Mode() == agent.ModeReplication {
		m.awaitSwitchOver(ctx)
		if server, _ := m.followReplication(ctx); server != nil && decide.MayYetSync(server) {
			check(m.conn.FollowNobody(ctx))
		}
	}
	if m.pod.settings.Volume {
		// This is the default with a volume, and the spec's own value must not lose the data.
		check(m.conn.SetConfig(ctx, map[string]string{"shutdown-on-sigterm": "save force"}))
	}
	if info, err = m.info(ctx); err == nil && info.Primary() {
		check(m.conn.PauseWrites(ctx, m.pod.GracePeriod))
		info, err = m.info(ctx)
	}
	if err != nil || info.Loading() {
		return false
	}
	joined := m.candidacy.Joined
	if m.pod.settings.Mode() == agent.ModeReplication {
		joined = m.history.Live // the offset means nothing until its term is known
	}
	m.record, m.startAppendOnly = m.record.AtStop(m.pod.settings.Mode(), m.link(info), joined), false
	check(m.trackAppendOnly(ctx, info))
	return true
}

// handOver runs a planned failover. Unlike the server's own hand-over, it works with one or two shards.
func (m *monitor) handOver(ctx context.Context) (done bool) {
	// Half of the grace period is kept for the replicas to catch up and for the save.
	budget := m.pod.GracePeriod / 2
	if text, err := m.conn.Config(ctx, "cluster-manual-failover-timeout"); err == nil {
		if millis, err := strconv.ParseInt(text, 10, 64); err == nil {
			budget = min(budget, time.Duration(millis)*time.Millisecond+2*peerTimeout)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	for ctx.Err() == nil {
		view, err := m.conn.View(ctx)
		if err != nil {
			break
		}
		me := view.Myself()
		if !me.Primary {
			slog.Info("handed the shard over", "to", me.PrimaryID)
			return true
		}
		if me.Slots.Empty() {
			return false
		}
		successor, found, possible := decide.HandOver(view, m.pod.askPeers(ctx, replicaIPs(view)))
		if !possible {
			break
		} else if found {
			m.pod.disownEverywhere(ctx, view, view)
			m.pod.promote(ctx, successor, topology.FailoverPlanned)
		}
		sleep(ctx, 50*time.Millisecond)
	}
	slog.Info("no replica took the shard over; stopping as its primary")
	return false
}
