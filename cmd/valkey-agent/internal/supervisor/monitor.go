package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// pollInterval is well below the second or more that a new pod needs to take over an address.
const pollInterval = 250 * time.Millisecond

// monitor follows the running server. All of it runs on one goroutine.
type monitor struct {
	pod    *pod
	health *health
	record decide.Record
	conn   *servers.Conn
	memory *memoryWatch
	busy   *busyWatch
	damage *damageWatch
	users  bootUsers

	// beforeBoot is the record that this start found; nil if no server had used the folder.
	beforeBoot *decide.Record
	// report is to be published, and reported has been.
	report, reported agent.Report
	damaged          decide.Damage
	// These pace what is too costly for every poll.
	linkedAt, measuredAt, triedRescue, madeRoom time.Time

	// startAppendOnly means that appendonly is to be turned on once the snapshot is loaded. Only the
	// operator turns it off: doing so because a stale mount says so would leave no current file at all.
	startAppendOnly bool
	replicationHeld bool
	candidacy       decide.Candidacy
	// abstains is the value last given to cluster-replica-no-failover, since the server joined.
	abstains bool
	// unassigned means that a cluster's server has no role yet, which may last until the slowest pod has started.
	unassigned    bool
	splitter      *splitter
	loadedTLS     servers.TLS
	checkedMounts time.Time
	lastProblem   string

	// These are for a Valkey's server.
	history  decide.HistoryTracker
	fence    decide.Fence
	listener decide.Listener
	// relay is nil while the server has its port.
	relay *relay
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
		if !m.candidacy.Joined && !m.unassigned {
			interval /= 2
		}
		if m.relay != nil && m.relay.target == "" {
			interval /= 10 // clients are waiting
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
	// The default user must have its own rules before the pod can be ready.
	if err := m.finishBootUsers(ctx); err != nil {
		return err
	}
	reportErr := errors.Join(m.abstain(ctx, info), m.keepReport(ctx, info))
	m.unassigned = m.pod.settings.Mode() == agent.ModeCluster && info.Primary() && !m.candidacy.Joined
	if m.pod.settings.Mode() == agent.ModeReplication {
		if _, err = m.followReplication(ctx); errors.Is(err, errFenced) {
			return err
		}
	}
	return errors.Join(err, reportErr, m.trackAppendOnly(ctx, info), m.restoreReplicationLogin(ctx, info), m.gateReplication(ctx, info), m.trackReadiness(ctx, info),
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

// disconnect closes a connection, if there is one, so that its next use dials again.
func disconnect(conn **servers.Conn) {
	if *conn != nil {
		(*conn).Close()
		*conn = nil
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
	next := m.record.Following(m.link(info))
	if !enabled || !rewriting {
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
func (m *monitor) trackReadiness(ctx context.Context, info servers.Info) (err error) {
	if m.candidacy.Joined {
		m.health.set(true, "")
		return nil
	}
	var view topology.View
	if m.pod.settings.Mode() == agent.ModeCluster {
		if view, err = m.conn.View(ctx); err != nil {
			return err
		}
	}
	if missing := m.candidacy.Join(time.Now(), m.link(info), view); missing != "" {
		m.health.notReady(missing)
		return nil
	}
	// The server started out of elections.
	m.abstains = true
	slog.Info("ready", "primary", info.Primary())
	err = m.abstain(ctx, info)
	m.health.set(err == nil, "")
	return err
}

func (m *monitor) link(info servers.Info) decide.Link {
	link := decide.Link{Primary: info.Primary(), Up: info.LinkUp(), Unsynced: info.Unsynced(), Backlog: info.Int("repl_backlog_active") == 1, Offset: info.Offset()}
	if m.pod.settings.Mode() == agent.ModeReplication {
		link.Offset = info.StreamOffset()
	}
	return link
}
