package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// leakInterval is far longer than a server takes to reap a child that has done its work.
const leakInterval = 2 * time.Second

// killLeakedChildren works around Valkey 9.0 and 9.1, where the child that takes a migration's snapshot can outlive a failed job.
// The server then starts no save, full sync or migration again, and no command short of FLUSHALL ends that child.
func killLeakedChildren(running context.Context, p *atomic.Pointer[pod], server int) {
	suspect := 0
	for sleep(running, leakInterval) {
		switch child := childOf(server); {
		case child == 0 || !onlyFailedJobHasChild(running, p.Load()):
			suspect = 0
		case child != suspect:
			suspect = child
		default:
			slog.Warn("killing the child process of a failed slot migration", "pid", child)
			if err := syscall.Kill(child, syscall.SIGKILL); err != nil {
				slog.Warn("could not kill it", "error", err)
			}
		}
	}
}

// onlyFailedJobHasChild means that an export has failed, and that the server names no other use for a child process.
func onlyFailedJobHasChild(ctx context.Context, p *pod) bool {
	conn, err := servers.Dial(ctx, p.localEndpoint())
	if err != nil {
		return false
	}
	defer conn.Close()
	info, err := conn.Info(ctx, "persistence")
	if err != nil || info.Int("rdb_bgsave_in_progress")+info.Int("aof_rewrite_in_progress")+info.Int("module_fork_in_progress") > 0 {
		return false
	}
	jobs, _ := conn.Migrations(ctx)
	return !slices.ContainsFunc(jobs, func(job topology.Migration) bool { return job.Phase == topology.ExportSnapshotting }) &&
		slices.ContainsFunc(jobs, func(job topology.Migration) bool {
			return job.Export && (job.State == topology.MigrationFailed || job.State == topology.MigrationCancelled)
		})
}
