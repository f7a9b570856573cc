package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// jobSlots and jobBytes bound the work that one failed job wastes, and how long a changed spec waits.
	jobSlots = 2048
	jobBytes = 512 << 20
	// A job's keys pass through the buffers of the target's replicas, so it takes at most this part of maxmemory.
	jobsPerMaxMemory = 8
	// pausedJobBytes take well under the first pause to move.
	pausedJobBytes = 32 << 20
	// failuresBeforePause smaller and smaller jobs have failed before the source's writes are blamed.
	failuresBeforePause = 3
	// A job that fails although it was paused may have outlasted the pause, so the next one may be twice as long.
	firstPause   = 2 * time.Second
	longestPause = 8 * time.Second
	// pauseRest lets the source's clients write between two paused jobs.
	pauseRest = 2 * time.Second

	// A failed job is tried again after firstRetry. Once it is a single slot, each wait is twice the last.
	firstRetry = 5 * time.Second
	lastRetry  = 10 * time.Minute
	// jobMemory is how long a job's outcome shapes the next ones.
	jobMemory = 15 * time.Minute

	// stallPatience is for one phase of a job. A fork also gets a second for each slowestSnapshot bytes of the server's data.
	stallPatience   = 20 * time.Second
	slowestSnapshot = 2 << 20
)

// jobLimits bound one job, which has one slot at least.
type jobLimits struct {
	slots       int
	bytes       int64
	pauseWrites time.Duration
}

// nextJob learns from a source's recent jobs. A shorter job has fewer writes to catch up with,
// so a failure quarters the size, and a success doubles it.
func nextJob(source *topology.ClusterServer) jobLimits {
	limits, failures := jobLimits{slots: jobSlots, bytes: jobBytes}, 0
	for _, job := range slices.Backward(source.Migrations) {
		switch {
		case !job.Export || job.Age > jobMemory:
		case job.State == topology.MigrationSucceeded:
			limits.slots = min(2*limits.slots, jobSlots)
		default:
			limits.slots = max(job.Slots.Count()/4, 1)
			failures++
		}
	}
	if source.MaxMemory > 0 {
		limits.bytes = min(limits.bytes, source.MaxMemory/jobsPerMaxMemory)
	}
	// In Valkey 9.0 and 9.1 an I/O thread can put a write into the middle of the snapshot, however small the job.
	// Lowering io-threads would also prevent that, but aborts a server whose image lacks libgcc.
	allowed := failuresBeforePause
	if source.IOThreads > 1 {
		allowed = 1
	}
	if failures >= allowed {
		limits.bytes, limits.pauseWrites = min(limits.bytes, pausedJobBytes), min(firstPause<<min(failures-allowed, 10), longestPause)
	}
	return limits
}

// backingOff reports a donor whose last job failed too recently, with what both sides said.
func (c *cluster) backingOff(donor *member) bool {
	var failed []topology.Migration
	singles := 0
	for _, job := range donor.Server.Migrations {
		if job.State == topology.MigrationSucceeded {
			break
		}
		if job.Export {
			failed = append(failed, job)
			singles += plan.OneIf(job.Slots.Count() == 1)
		}
	}
	delay := min(firstRetry<<min(max(singles-1, 0), 10), lastRetry)
	if len(failed) == 0 || failed[0].Age >= delay {
		return false
	}
	reason := cmp.Or(failed[0].Message, "it made no progress, or was cancelled by hand")
	// The source often says only that the connection was lost.
	for _, m := range c.answering {
		for _, job := range m.Server.Migrations {
			if m.Server.Primary && !job.Export && job.Name == failed[0].Name && job.Message != "" {
				reason += fmt.Sprintf("; %s said: %s", m.Name, job.Message)
			}
		}
	}
	c.Fault(ReasonMigrationFailed, "migrating slots from %s failed and is tried again after %s: %s", donor.Name, delay, reason)
	return true
}

// cancelStalledJobs ends a job that stays in one phase. The servers would not, as long as they exchange acknowledgements.
func (c *cluster) cancelStalledJobs() { //sim:stalled-job
	for _, m := range c.answering {
		if slices.ContainsFunc(m.Server.Migrations, func(job topology.Migration) bool { return stalled(job, m.Server) }) {
			c.Act(m.Name, CancelMigration{})
			c.Fault(ReasonMigrationFailed, "migrating slots from %s makes no progress, and is cancelled", m.Name)
		}
	}
}

func stalled(job topology.Migration, source *topology.ClusterServer) bool {
	// A failover ends with its pause, and cutting that short could lose writes.
	if !job.Export || job.State != topology.MigrationRunning || job.Phase == topology.ExportFailingOver {
		return false
	}
	if job.Phase == topology.ExportStreaming {
		return job.Age > stallPatience
	}
	return job.Age > stallPatience+time.Duration(source.DatasetMemory/slowestSnapshot)*time.Second
}
