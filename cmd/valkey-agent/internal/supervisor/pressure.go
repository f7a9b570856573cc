package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
)

const (
	// fastestGrowth, in bytes a second, is how fast writes can have pages copied. It sets how soon to look again.
	fastestGrowth = 500 << 20
	// Writes are paused in short steps, so that they go on by themselves if the agent dies.
	pauseStep, lookStep = 60 * time.Millisecond, 10 * time.Millisecond
	// longPause outlasts the stalls of an agent whose own pages the kernel has reclaimed for lack of memory.
	longPause = 500 * time.Millisecond
	// stallLimit is how long writes wait for a fork or a replica that makes no progress.
	stallLimit = 10 * time.Second
)

// memoryWatch keeps a fork from taking the container to its limit. It has a goroutine and
// a connection of its own, since the monitor may wait a second for a peer.
type memoryWatch struct {
	server int
	// copying is set by the monitor while the server has a fork, or a replica in a full sync.
	copying atomic.Bool
	// pod is replaced when the passwords change.
	pod       atomic.Pointer[pod]
	endedFork atomic.Pointer[time.Time]

	own *servers.Conn
	// primaryPauses leads to pausePrimary, so that a slow primary cannot let the pause of this server lapse.
	primaryPauses chan primaryPause
	// waitingSince is when writes began to wait at waitingAt progress; zero while they do not.
	waitingSince time.Time
	waitingAt    float64
	announced    bool
	headroomState
}

type primaryPause struct {
	ip     string
	length time.Duration
}

func (w *memoryWatch) run(ctx context.Context) {
	defer disconnect(&w.own)
	w.primaryPauses = make(chan primaryPause, 1)
	go w.pausePrimary(ctx)
	for {
		now, limited := w.pod.Load().containerMemory()
		wait := time.Minute
		if limited {
			wait = time.Duration(float64(now.Free-2*now.Reserve()) / fastestGrowth * float64(time.Second))
			wait = min(max(wait, lookStep), time.Second)
			if w.copying.Load() || now.Tight() {
				wait = min(wait, pauseStep/2)
			}
			if err := w.look(ctx, now); err != nil {
				disconnect(&w.own)
				wait = min(max(wait, pauseStep), pollInterval)
			}
		}
		if !sleep(ctx, wait) {
			return
		}
	}
}

// look connects ahead of need, since a server under pressure may take no new client.
func (w *memoryWatch) look(ctx context.Context, now decide.Memory) (err error) {
	if now.Exhausted() {
		// The server may be too busy to say whether it has a fork.
		w.endFork(now)
	}
	if w.own == nil {
		if w.own, err = servers.Dial(ctx, w.pod.Load().localEndpoint()); err != nil {
			return err
		}
	}
	if w.copying.Load() || (now.Tight() && childOf(w.server) != 0) {
		return w.relieve(ctx, now)
	}
	w.waitingSince = time.Time{}
	if now.Tight() {
		return w.keepHeadroom(ctx, now)
	}
	w.announced = false
	return nil
}

func (w *memoryWatch) endFork(now decide.Memory) {
	w.waitingSince = time.Time{}
	if child := childOf(w.server); child != 0 {
		slog.Warn("ending the server's fork, since memory is about to run out; raise the limit or lower maxmemory", "free", now.Free)
		// The server takes this signal for its own wish, and so does not refuse writes afterwards.
		_ = syscall.Kill(child, syscall.SIGUSR1) // it may have just ended
		w.endedFork.Store(new(time.Now()))
	}
}

// endsForks reports a fork that was ended so recently that the next try may meet the same fate.
func (w *memoryWatch) endsForks() bool {
	at := w.endedFork.Load()
	return at != nil && time.Since(*at) < time.Minute
}

func (w *memoryWatch) relieve(ctx context.Context, now decide.Memory) error {
	info, err := w.own.Info(ctx, "replication", "persistence", "memory")
	if err != nil {
		return err
	}
	p := decide.Pressure{Memory: now, Forked: forked(info), Progress: 1}
	if p.Forked {
		percent, _ := strconv.ParseFloat(info["current_fork_perc"], 64)
		p.Progress = percent / 100
	}
	if p.Buffered = info.Int("mem_cluster_slot_export"); info.SendingCopy() {
		p.Buffered = max(p.Buffered, info.Int("mem_total_replication_buffers"))
	}
	if p.Buffered > info.Int("repl_backlog_size") {
		if p.BufferLimit, err = w.replicaBufferLimit(ctx); err != nil {
			return err
		}
	}
	p.Stalled = !w.waitingSince.IsZero() && p.Progress == w.waitingAt && time.Since(w.waitingSince) > stallLimit
	switch relief := p.Relief(); relief {
	case decide.ReliefAbandon:
		w.endFork(now)
	case decide.ReliefPause, decide.ReliefLongPause:
		if w.waitingSince.IsZero() || p.Progress != w.waitingAt {
			w.waitingSince, w.waitingAt = time.Now(), p.Progress
		}
		if relief == decide.ReliefLongPause {
			return w.pauseWrites(ctx, info, longPause)
		}
		return w.pauseWrites(ctx, info, pauseStep)
	case decide.ReliefNone:
		if !p.Stalled {
			w.waitingSince = time.Time{}
		}
	}
	return nil
}

func forked(info servers.Info) bool {
	return info["rdb_bgsave_in_progress"] == "1" || info["aof_rewrite_in_progress"] == "1" || info.Int("current_save_keys_total") > 0
}

// replicaBufferLimit reads the hard limit from a value such as "normal 0 0 0 slave 268435456 67108864 60 pubsub ...".
func (w *memoryWatch) replicaBufferLimit(ctx context.Context) (int64, error) {
	value, err := w.own.Config(ctx, "client-output-buffer-limit")
	words := strings.Fields(value)
	class := slices.IndexFunc(words, func(word string) bool { return word == "slave" || word == "replica" })
	if err != nil || class < 0 {
		return 0, err
	}
	return strconv.ParseInt(words[class+1], 10, 64)
}

// pauseWrites also pauses a replica's primary, whose writes would otherwise pile up in the replica's buffer.
func (w *memoryWatch) pauseWrites(ctx context.Context, info servers.Info, pause time.Duration) error {
	if !w.announced {
		slog.Info("slowing writes, so that a fork, a full sync or the writes that wait for the disk fit in memory")
		w.announced = true
	}
	if err := w.own.PauseWrites(ctx, pause); err != nil || !info.LinkUp() {
		return err
	}
	select {
	case w.primaryPauses <- primaryPause{info["master_host"], pause}:
	default: // an earlier one still waits
	}
	return nil
}

// pausePrimary keeps its connection only while pauses keep coming.
func (w *memoryWatch) pausePrimary(ctx context.Context) {
	var conn *servers.Conn
	var connectedTo string
	defer disconnect(&conn)
	for {
		var idle <-chan time.Time
		if conn != nil {
			idle = time.After(stallLimit)
		}
		select {
		case <-ctx.Done():
			return
		case <-idle:
			disconnect(&conn)
		case pause := <-w.primaryPauses:
			var err error
			if conn == nil || connectedTo != pause.ip {
				disconnect(&conn)
				conn, err = w.pod.Load().dialPeer(ctx, pause.ip)
				connectedTo = pause.ip
			}
			if err != nil || conn.PauseWrites(ctx, pause.length) != nil {
				disconnect(&conn) // the next pause dials again
			}
		}
	}
}
