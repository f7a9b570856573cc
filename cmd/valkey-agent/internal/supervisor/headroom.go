package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
)

// headroomState is what keepHeadroom remembers between looks.
type headroomState struct {
	// appends means that the append-only file was on, and could be written, at the last look.
	appends bool
	// leastRetained is the least memory that the allocator has retained since the last purge.
	leastRetained          int64
	lookedAhead, refusedAt time.Time
}

// keepHeadroom acts before a fork. Writes can copy a small server's free memory sooner than the agent
// sees the fork, and an agent whose pages the kernel has then reclaimed is too slow to end it.
func (w *memoryWatch) keepHeadroom(ctx context.Context, now decide.Memory) error {
	due := time.Since(w.lookedAhead) >= pollInterval
	if !due && (!w.appends || now.Free >= now.Reserve()) {
		return nil
	}
	info, err := w.own.Info(ctx, "replication", "persistence", "memory")
	if err != nil {
		return err
	}
	w.appends = !info.Loading() && info.AppendOnly() && info["aof_last_write_status"] == "ok"
	retained := info.Int("allocator_rss_bytes")
	w.leastRetained = min(w.leastRetained, retained)
	headroom := decide.Headroom{Memory: now, Purgeable: retained - w.leastRetained, Unwritten: info.Int("aof_buffer_length")}
	if w.appends && headroom.AwaitsDisk() {
		if err := w.pauseWrites(ctx, info, pauseStep); err != nil {
			return err
		}
	}
	if headroom.Purges() {
		w.leastRetained = retained
		if err := logRefusal(w.own.PurgeMemory(ctx)); err != nil {
			return err
		}
	}
	if !due {
		return nil
	}
	w.lookedAhead = time.Now()
	if !w.mayRewrite(now, info) {
		return nil
	}
	return w.rewriteEarly(ctx, info)
}

// mayRewrite is false where a rewrite would fail, since each try pauses writes. The server paces its own tries.
func (w *memoryWatch) mayRewrite(now decide.Memory, info servers.Info) bool {
	busy := forked(info) || info["aof_rewrite_scheduled"] == "1"
	failed := info["aof_last_bgrewrite_status"] != "ok" || w.endsForks() || time.Since(w.refusedAt) < time.Minute
	return w.appends && !busy && !failed && !now.Exhausted()
}

// rewriteEarly starts the rewrite that the server is about to start, but with writes already paused.
func (w *memoryWatch) rewriteEarly(ctx context.Context, info servers.Info) error {
	minSize, sizeErr := w.number(ctx, "auto-aof-rewrite-min-size")
	percentage, percentageErr := w.number(ctx, "auto-aof-rewrite-percentage")
	file := decide.AppendOnlyFile{Size: info.Int("aof_current_size"), BaseSize: info.Int("aof_base_size"), RewriteMinSize: minSize, RewritePercentage: percentage}
	if err := errors.Join(sizeErr, percentageErr); err != nil || !file.NearRewrite() {
		return err
	}
	if err := w.pauseWrites(ctx, info, longPause); err != nil {
		return err
	}
	// The server also refuses when it has just begun the rewrite itself, which is no failure.
	if err := w.own.RewriteAppendOnly(ctx); err != nil && childOf(w.server) == 0 {
		w.refusedAt = time.Now()
		return logRefusal(err)
	}
	return nil
}

// logRefusal returns only the errors of the connection, since the watch closes it after any error.
func logRefusal(err error) error {
	if servers.Refused(err) {
		slog.Warn("keeping memory free for a fork", "error", err)
		return nil
	}
	return err
}

func (w *memoryWatch) number(ctx context.Context, directive string) (int64, error) {
	value, err := w.own.Config(ctx, directive)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(value, 10, 64)
}
