// Package importer copies a live Redis or Valkey into an object's servers, follows it, and cuts over.
// All that it must remember is in the target, beside the data that it describes.
package importer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	surveyLimit = 2 * time.Second
	// The source's backlog is short, so what passes is tried again soon. What only a person can mend may have cost the source a fork.
	shortestRetry, longestRetry, longestReload = 100 * time.Millisecond, 2 * time.Second, 10 * time.Minute
	// mostCopies begin at once, one after the other.
	mostCopies = 3
	// requestLife is how long a request shows that the operator is there, and wants this pod.
	requestLife = 5 * time.Second
)

// Importer serves one ValkeyImport.
type Importer struct {
	settings backup.Import
	finder   *survey.Finder
	source   *source.Source
	// read counts the bytes from the source since the copy began.
	read      atomic.Int64
	copyBegan time.Time
	// fruitless counts the copies since the target was last in sync, and lastFailure is why the last of them ended.
	fruitless   int
	lastFailure error
	// scanned is the source as it was before it was last scanned, and scannedFor the generation whose cut-over asked for that.
	scanned    []changeCount
	scannedFor int64

	mu        sync.Mutex
	request   backup.Request
	requestAt time.Time
	report    backup.Report
	// interrupt ends the attempt that is under way.
	interrupt context.CancelFunc
}

// New makes no request. root holds the pod's mounts.
func New(settings backup.Settings, root string) *Importer {
	return &Importer{
		settings: settings.Import, finder: &survey.Finder{Settings: settings, Root: root}, source: source.New(settings.Import, root),
		report: backup.Report{Summary: "starting"}, interrupt: func() {},
	}
}

// Answer takes the operator's request.
func (im *Importer) Answer(request backup.Request) backup.Report {
	im.finder.Tell(request.IPs)
	im.mu.Lock()
	defer im.mu.Unlock()
	if request.Step != im.request.Step && !copies(request.Step) {
		im.interrupt()
	}
	im.request, im.requestAt = request, time.Now()
	im.report.Import.Bytes = im.read.Load()
	return im.report
}

func copies(step backup.Step) bool { return step == backup.StepCopy || step == backup.StepCutOver }

func (im *Importer) update(change func(*backup.Report)) {
	im.mu.Lock()
	defer im.mu.Unlock()
	change(&im.report)
}

// lastRequest is not Settled once it is old. That keeps a pod which has been replaced from beginning a copy or a cut-over.
func (im *Importer) lastRequest() backup.Request {
	im.mu.Lock()
	defer im.mu.Unlock()
	request := im.request
	request.Settled = request.Settled && time.Since(im.requestAt) < requestLife
	// A cut-over that has failed stopped the source's writes for nothing, and is repeated only for a new spec.
	if progress := im.report.Import; request.Step == backup.StepCutOver && progress.CutOverProblem != nil && progress.CutOverGeneration == request.Generation {
		request.Step = backup.StepCopy
	}
	return request
}

// Run makes attempts until the context ends.
func (im *Importer) Run(ctx context.Context) {
	go im.finder.Run(ctx)
	var last backup.Request
	var retryAt time.Time
	for wait := shortestRetry; survey.Sleep(ctx, 5*time.Millisecond); {
		attempt, cancel := context.WithCancel(ctx)
		im.mu.Lock()
		im.interrupt = cancel
		im.mu.Unlock()
		request, began := im.lastRequest(), time.Now()
		if request.Step == "" || request.Step == backup.StepStop || (request.Step == last.Step && request.Generation == last.Generation && began.Before(retryAt)) {
			cancel()
			continue
		}
		err := im.attempt(attempt, request.Step)
		interrupted := attempt.Err() != nil
		if cancel(); interrupted {
			continue
		}
		problem := backup.ProblemOf(err)
		im.update(func(report *backup.Report) {
			if problem != nil && !errors.Is(err, errAgain) && (report.Problem == nil || *report.Problem != *problem) {
				slog.Warn(problem.Message, "reason", problem.Reason)
			}
			report.Problem, report.Import.InSync = problem, false
			report.Import.Checked = report.Import.Checked && err == nil
		})
		if im.copyBegan.After(began) {
			im.lastFailure = err
		}
		switch {
		case err == nil:
			wait = longestRetry
		case !problem.Reason.Passing() && im.copyBegan.After(began):
			wait = min(max(2*wait, 5*longestRetry), longestReload)
		case time.Since(began) > longestRetry || errors.Is(err, errAgain):
			wait = shortestRetry
		default:
			wait = min(2*wait, longestRetry)
		}
		last, retryAt = im.lastRequest(), time.Now().Add(wait)
		if last.Step != request.Step && !copies(request.Step) {
			retryAt = time.Time{}
		}
	}
}

// errAgain ends an attempt that the next one continues.
var errAgain = backup.ReasonWaitingForServers.Errorf("connecting again")

func (im *Importer) attempt(ctx context.Context, step backup.Step) error {
	t, err := im.dialTarget(ctx)
	if err != nil {
		return err
	}
	if step == backup.StepRelease {
		return im.release(ctx, t)
	}
	if t.cutOver.Compared {
		return im.reportCompared(t)
	}
	if err := im.undoCutOver(ctx, t); err != nil {
		return err
	}
	shards, err := im.source.Survey(ctx)
	if err := checkTarget(t, shards, err); err != nil {
		return err
	}
	refusal, err := im.replicationRefusal(ctx, shards)
	if err != nil {
		return err
	}
	im.update(func(report *backup.Report) {
		report.Started, report.Import.ReplicationRefusal, report.Import.Copied = true, refusal, t.copied
	})
	if step == backup.StepCheck {
		if !im.lastRequest().Settled {
			return backup.ReasonWaitingForServers.Errorf("waiting for the target to be Ready")
		}
		err := im.checkSource(ctx, t, shards, refusal == "")
		im.update(func(report *backup.Report) { report.Import.Checked = err == nil })
		return err
	}
	if err := t.importing(); err != nil {
		return err
	}
	if refusal != "" {
		err = im.scanAndWait(ctx, t, shards)
	} else {
		err = im.copyAndFollow(ctx, t, shards)
	}
	// A script's write to a slot that has moved gets an error with no code of its own.
	if backup.ReasonDataRefused.Is(err) && im.moved(ctx, t) {
		return errAgain
	}
	return err
}

// begin empties the target for a new copy, once nothing is found in its way.
func (im *Importer) begin(ctx context.Context, t *target, shards source.Shards, live bool) error {
	if !im.lastRequest().Settled {
		return backup.ReasonWaitingForServers.Errorf("waiting for the target to be Ready, to begin the copy")
	}
	// Each copy makes the source fork.
	if pause := min(longestRetry<<min(im.fruitless, 10), longestReload); im.fruitless >= mostCopies && time.Since(im.copyBegan) < pause {
		return backup.ReasonCopyKeepsFailing.Errorf("%d copies in a row did not catch up, so the next waits %s; if the source ends the link, raise its client-output-buffer-limit "+
			"for replicas and its repl-backlog-size; the last ended with: %v", im.fruitless, pause, im.lastFailure)
	}
	if err := im.checkSource(ctx, t, shards, live); err != nil {
		return err
	}
	im.read.Store(0)
	im.copyBegan, im.fruitless = time.Now(), im.fruitless+1
	im.update(func(report *backup.Report) {
		progress := &report.Import
		report.Problem, report.Summary, progress.Copied, progress.Keys, progress.Lag, progress.LagBytes = nil, "copying the source", false, 0, 0, 0
	})
	slog.Info("beginning a copy", "shards", len(shards), "live", live)
	return t.begin(shards)
}

// release leaves a whole copy, which may be the only one by now, and deletes a part of one.
func (im *Importer) release(ctx context.Context, t *target) error {
	// A source that is gone must not keep the target closed, so the operator is told what remains to be undone.
	if stops := t.cutOver.Stops; t.cutOver.Compared || im.undoCutOver(ctx, t) != nil {
		im.update(func(report *backup.Report) { report.Import.Undo = source.Undo(stops) })
	}
	if err := t.release(im.settings.Volumes); err != nil {
		return err
	}
	im.update(func(report *backup.Report) { report.Import.Released = true })
	return nil
}
