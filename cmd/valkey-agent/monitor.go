package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// pollInterval is well below the second or more that a new pod needs to take over an address.
	pollInterval = 250 * time.Millisecond
	// settleLimit is how long a synced replica waits for old failure reports to clear.
	settleLimit = 10 * time.Second
)

// monitor follows the running server. All of it runs on one goroutine.
type monitor struct {
	pod    *pod
	health *health
	record record
	conn   *servers.Conn
	memory *memoryWatch
	busy   *busyWatch
	damage *damageWatch
	users  bootUsers

	// report is to be published, and reported has been.
	report, reported agent.Report
	damaged          damage
	// These pace what is too costly for every poll.
	linkedAt, measuredAt, triedRescue, madeRoom time.Time

	// startAppendOnly means that appendonly is to be turned on once the snapshot is loaded. Only the
	// operator turns it off: on a stale mount's word, that would leave no current file at all.
	startAppendOnly bool
	replicationHeld bool
	syncedAt        time.Time
	joined          bool
	// abstains is the value last given to cluster-replica-no-failover, since the server joined.
	abstains bool
	// stale means that the primary was seen to go on while the link was down, which it has been since unlinkedAt.
	stale      bool
	unlinkedAt time.Time
	// unassigned means that a cluster's server has no role yet, which may last until the slowest pod has started.
	unassigned    bool
	loadedTLS     servers.TLS
	checkedMounts time.Time
	lastProblem   string

	// The rest is for a Valkey's server. booted is what it started from, and live that it has led or synced since.
	booted   ownCopy
	live     bool
	hadKeys  bool
	stopping bool
	// contact is with the operator or any replica, as of checkedFence. Both are zero unless the server must fence itself.
	contact      topology.Contact
	checkedFence time.Time
}

func newMonitor(p *pod, h *health, rec record, wantAppendOnly, replicationHeld bool) *monitor {
	m := &monitor{pod: p, health: h, record: rec, replicationHeld: replicationHeld, startAppendOnly: wantAppendOnly && !rec.AppendOnly}
	m.loadedTLS, _ = p.tls() // the server reports an unreadable certificate better
	return m
}

// watch polls until the server exits or the pod is told to stop.
func (m *monitor) watch(running context.Context, stopping <-chan struct{}) {
	var asked chan struct{}
	for {
		problem := ""
		if err := m.poll(running); err != nil && m.conn != nil && running.Err() == nil {
			problem = err.Error()
		}
		if problem != "" && problem != m.lastProblem {
			slog.Warn("checking the server", "error", problem)
		}
		m.lastProblem = problem
		if asked != nil {
			close(asked)
			asked = nil
		}
		interval := pollInterval
		if !m.joined && !m.unassigned {
			interval /= 2
		}
		select {
		case <-running.Done():
			return
		case <-stopping:
			return
		case asked = <-m.health.asks:
		case <-time.After(interval):
		}
	}
}

func (m *monitor) poll(ctx context.Context) error {
	info, err := m.info(ctx)
	if servers.LoginRefused(err) {
		return errors.Join(err, m.restoreOperator(ctx))
	} else if err != nil {
		return err
	}
	if info.Loading() {
		m.health.notReady("loading data")
		return nil
	}
	m.damage.loaded.Store(true)
	m.memory.copying.Store(forked(info) || info.SendingCopy() || info.Int("mem_cluster_slot_export") > 0)
	// These come before the server is vouched for.
	if err := m.finishBootUsers(ctx); err != nil {
		return err
	}
	reportErr := errors.Join(m.abstain(ctx, info), m.keepReport(ctx, info))
	m.unassigned = m.pod.settings.Mode() == agent.ModeCluster && info.Primary() && !m.joined
	if m.pod.settings.Mode() == agent.ModeReplication {
		if _, err = m.followReplication(ctx); errors.Is(err, errFenced) {
			return err
		}
	}
	return errors.Join(err, reportErr, m.trackAppendOnly(ctx, info), m.gateReplication(ctx, info), m.trackReadiness(ctx, info),
		m.makeRoom(ctx, info), m.followMounts(ctx))
}

func (m *monitor) info(ctx context.Context) (servers.Info, error) {
	if m.conn == nil {
		conn, err := servers.Dial(ctx, m.pod.localEndpoint())
		if err != nil {
			return nil, err
		}
		m.conn = conn
	}
	info, err := m.conn.Info(ctx, "replication", "persistence", "memory", "clients")
	if err == nil || servers.Refused(err) {
		m.health.hear()
		m.busy.hear(m.pod, info)
	}
	if err == nil {
		m.health.describe(agent.State{
			Name: m.pod.settings.Name, Primary: info.Primary(), LinkUp: info.LinkUp(), Offset: info.Offset(),
			UsedMemory: info.Int("used_memory"), MaxMemory: info.Int("maxmemory"),
		})
	}
	return info, err
}

func (m *monitor) disconnect() {
	if m.conn != nil {
		m.conn.Close()
		m.conn = nil
	}
}

// trackAppendOnly records which file holds the newest data. The directive changes live and
// its mounted copy lags, and a boot with the wrong value loads stale data or none.
func (m *monitor) trackAppendOnly(ctx context.Context, info servers.Info) error {
	if m.startAppendOnly {
		if err := m.conn.SetConfig(ctx, map[string]string{"appendonly": "yes"}); err != nil {
			return err
		}
		m.startAppendOnly = false
		return nil
	}
	enabled := info.AppendOnly()
	rewriting := info["aof_rewrite_in_progress"] == "1" || info["aof_rewrite_scheduled"] == "1" || info["aof_last_bgrewrite_status"] != "ok"
	next := m.record
	if next.WasReplica = !info.Primary() && (next.WasReplica || info.LinkUp()); !enabled || !rewriting {
		next.AppendOnly = enabled
	}
	if next == m.record {
		return nil
	}
	if err := m.pod.writeRecord(next); err != nil {
		return err
	}
	m.record = next
	return nil
}

// trackReadiness makes the pod ready, and the server electable, once it has joined.
func (m *monitor) trackReadiness(ctx context.Context, info servers.Info) error {
	if !m.joined {
		missing, err := m.missingToJoin(ctx, info)
		if err != nil {
			return err
		}
		if missing != "" {
			m.health.notReady(missing)
			return nil
		}
		if m.pod.settings.Mode() == agent.ModeCluster {
			if err := m.conn.SetConfig(ctx, map[string]string{agent.DirectiveNoFailover: "no"}); err != nil {
				return err
			}
		}
		m.joined = true
		slog.Info("ready", "primary", info.Primary())
	}
	m.health.set(true, "")
	return nil
}

func (m *monitor) missingToJoin(ctx context.Context, info servers.Info) (string, error) {
	if !info.Primary() && !info.LinkUp() {
		return "has not synced since it started", nil
	}
	if m.pod.settings.Mode() != agent.ModeCluster {
		return "", nil
	}
	view, err := m.conn.View(ctx)
	if err != nil {
		return "", err
	}
	if info.Primary() {
		if view.Myself().Slots.Empty() {
			return "owns no slots and follows no primary", nil
		}
		return "", nil
	}
	if m.syncedAt.IsZero() {
		m.syncedAt = time.Now()
	}
	// After a full restart, live primaries are still reported failed for a moment.
	// An election then would unseat one that is accepting writes.
	if all, reachable := view.Voters(); reachable < all && time.Since(m.syncedAt) < settleLimit {
		return "synced, and waiting to hear from every primary", nil
	}
	return "", nil
}
