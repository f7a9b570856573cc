// Package recovery fills a new object's servers from a store. A load that is interrupted begins again, since it keeps no position.
package recovery

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/load"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	surveyLimit = 2 * time.Second
	// An attempt that got as far as loading has cost a download, and is repeated less often.
	longestRetry, longestReload = 10 * time.Second, 10 * time.Minute
)

// Recovery serves one object.
type Recovery struct {
	settings backup.Settings
	root     string
	finder   *survey.Finder
	// read is how many of the route's bytes the attempt has read.
	read            atomic.Int64
	settledRequests atomic.Int64
	// begun means that this process has found no live data. No client has logged in since, so whatever is there is its own.
	begun bool

	mu      sync.Mutex
	request backup.Request
	report  backup.Report
}

// New makes no request. root holds the pod's mounts.
func New(settings backup.Settings, root string) *Recovery {
	return &Recovery{settings: settings, root: root, finder: &survey.Finder{Settings: settings, Root: root}, report: backup.Report{Summary: "starting"}}
}

// Answer takes the operator's request.
func (r *Recovery) Answer(request backup.Request) backup.Report {
	if r.finder.Tell(request.IPs); request.Settled {
		r.settledRequests.Add(1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.request = request; r.report.Recovery.Bytes > 0 {
		r.report.Recovery.Percent = int(100 * r.read.Load() / r.report.Recovery.Bytes)
	}
	return r.report
}

func (r *Recovery) update(change func(*backup.Report)) backup.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.report)
	return r.request
}

func (r *Recovery) lastRequest() backup.Request { return r.update(func(*backup.Report) {}) }

// Run tries until it succeeds, or the context ends.
func (r *Recovery) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go r.finder.Run(ctx)
	var retryAt time.Time
	var generation, heard int64
	for wait := time.Second; survey.Sleep(ctx, 20*time.Millisecond); {
		// Only the operator knows whether the servers have loaded their volumes, and whether this is still the pod that it wants. So each attempt takes a new request.
		request, latest := r.lastRequest(), r.settledRequests.Load()
		fresh := latest != heard
		if heard = latest; !fresh || (request.Generation == generation && time.Now().Before(retryAt)) {
			continue
		}
		r.read.Store(0)
		err := r.attempt(ctx)
		problem := backup.ProblemOf(err)
		r.update(func(report *backup.Report) {
			if report.Problem, report.Recovery = problem, (backup.Progress{}); err == nil {
				report.Recovery.End = time.Now()
				slog.Info(report.Summary)
			}
		})
		if err == nil {
			return
		}
		slog.Warn(problem.Message, "reason", problem.Reason)
		if wait = min(2*wait, longestReload); r.read.Load() == 0 || problem.Reason.Passing() {
			wait = min(wait, longestRetry)
		}
		retryAt, generation, heard = time.Now().Add(wait), request.Generation, r.settledRequests.Load()
	}
}

func (r *Recovery) attempt(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t, err := dialTarget(ctx, r.finder)
	if err != nil {
		return err
	}
	// Before the store, so that live data is served whatever has become of that.
	if live, err := t.holdsLiveData(); err != nil {
		return err
	} else if live && !r.begun {
		r.update(func(report *backup.Report) {
			report.FoundData, report.Summary = true, "the servers already hold data, so nothing was loaded over it"
		})
		return nil
	}
	route, err := resolve(ctx, store.Open(r.settings.Store, r.root), r.settings.Recovery)
	if err != nil {
		return err
	}
	if err := route.checkSlots(); err != nil {
		return err
	}
	r.update(func(report *backup.Report) {
		report.Problem, report.Summary, report.Recovery = nil, "loading "+route.title, backup.Progress{Bytes: route.size()}
	})
	count, err := r.load(ctx, t, route)
	if err != nil {
		return r.abandon(ctx, route, err)
	}
	if err := t.Secure(); err != nil {
		return err
	}
	// The markers stay until the operator is there to hear of the end, so that a loss before then makes the load begin again.
	for heard := r.settledRequests.Load(); r.settledRequests.Load() == heard; {
		if !survey.Sleep(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
	}
	if err := t.finish(r.settings.Recovery.Volumes); err != nil {
		return err
	}
	r.update(func(report *backup.Report) { report.Summary = "recovered " + route.title + ": " + describe(count) })
	return nil
}

func (r *Recovery) load(ctx context.Context, t *target, route *route) (count load.Count, err error) {
	r.begun = true
	if err := t.begin(); err != nil {
		return count, err
	}
	for _, shard := range route.shards {
		use := func(file io.Reader) error { return t.Load(file, shard.slots, time.Now(), &count) }
		if len(shard.frames) == 0 {
			err = route.readSnapshot(ctx, shard, &r.read, use)
		} else {
			err = r.replay(ctx, route, shard, use)
		}
		if err != nil {
			return count, err
		}
	}
	return count, nil
}

// replay gives use a snapshot of the shard as it was at the end of its frames.
func (r *Recovery) replay(ctx context.Context, route *route, shard shardRoute, use func(io.Reader) error) error {
	server, err := startReplayer(ctx, filepath.Join(r.root, backup.ScratchDir), r.settings.Recovery.ServerArgs)
	if err != nil {
		return err
	}
	defer server.stop()
	if err := route.readSnapshot(ctx, shard, &r.read, server.load); err != nil {
		return server.explain(err)
	}
	stream := route.readStream(ctx, shard, &r.read)
	defer func() { _ = stream.Close() }()
	if err := server.replay(stream); err != nil {
		return server.explain(err)
	}
	return server.explain(server.snapshot(use))
}

// abandon empties the servers after a load that a person must mend, and says more about that where it can.
func (r *Recovery) abandon(ctx context.Context, route *route, cause error) error {
	if backup.ProblemOf(cause).Reason.Passing() {
		return cause
	}
	// The attempt's connections have replies that nobody will read.
	t, err := dialTarget(ctx, r.finder)
	if err == nil {
		err = t.abandon()
	}
	if err != nil {
		slog.Warn("could not empty the servers; the next attempt does", "error", err)
	}
	if !backup.ReasonDataWouldNotFit.Is(cause) {
		return cause
	}
	var used int64
	for _, shard := range route.shards {
		used += shard.snapshot.UsedMemory
	}
	return fmt.Errorf("%w: the source's shards used %d MiB in all at their snapshots; raise the memory limit, or add shards", cause, used>>20)
}

func describe(count load.Count) string {
	text := fmt.Sprintf("%d keys", count.Keys)
	if count.Expired > 0 {
		text += fmt.Sprintf(", and not %d that have expired since", count.Expired)
	}
	if count.ModuleData > 0 {
		text += "; what a module stores outside any key, such as an index, must be made again"
	}
	return text
}
