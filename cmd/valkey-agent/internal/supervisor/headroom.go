package supervisor

import (
	"context"
	"errors"
	"strconv"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
)

// keepHeadroom acts before a fork. Writes can copy a small server's free memory sooner than the agent
// sees the fork, and an agent whose pages the kernel has then reclaimed is too slow to end it.
func (w *memoryWatch) keepHeadroom(ctx context.Context, now decide.Memory) error {
	if now.Free >= now.Reserve() && time.Since(w.lookedAhead) < pollInterval {
		return nil
	}
	w.lookedAhead = time.Now()
	info, err := w.own.Info(ctx, "replication", "persistence", "memory")
	if err != nil || info.Loading() {
		return err
	}
	headroom := decide.Headroom{Memory: now, Retained: info.Int("allocator_rss_bytes"), Unwritten: info.Int("aof_buffer_length")}
	if headroom.AwaitsDisk() {
		err = w.pauseWrites(ctx, info, pauseStep)
	}
	// The allocator's own records count as retained, so a purge may free nothing and must not be repeated at every look.
	if headroom.Purges() && time.Since(w.purged) >= pollInterval {
		w.purged = time.Now()
		err = errors.Join(err, w.own.PurgeMemory(ctx))
	}
	return errors.Join(err, w.rewriteEarly(ctx, info))
}

// rewriteEarly starts the rewrite that the server is about to start, but with writes already paused.
func (w *memoryWatch) rewriteEarly(ctx context.Context, info servers.Info) error {
	// After a failure the server paces its own tries.
	if !info.AppendOnly() || forked(info) || info["aof_rewrite_scheduled"] == "1" || info["aof_last_bgrewrite_status"] != "ok" || w.endsForks() {
		return nil
	}
	minSize, sizeErr := w.number(ctx, "auto-aof-rewrite-min-size")
	percentage, percentageErr := w.number(ctx, "auto-aof-rewrite-percentage")
	file := decide.AppendOnlyFile{Size: info.Int("aof_current_size"), BaseSize: info.Int("aof_base_size"), RewriteMinSize: minSize, RewritePercentage: percentage}
	if err := errors.Join(sizeErr, percentageErr); err != nil || !file.NearRewrite() {
		return err
	}
	if err := w.pauseWrites(ctx, info, longPause); err != nil {
		return err
	}
	return w.own.RewriteAppendOnly(ctx)
}

func (w *memoryWatch) number(ctx context.Context, directive string) (int64, error) {
	value, err := w.own.Config(ctx, directive)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(value, 10, 64)
}
