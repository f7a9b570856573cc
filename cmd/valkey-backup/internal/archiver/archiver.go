// Package archiver takes an object's backups, archives its replication streams, and removes what has expired.
package archiver

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

// lastUpload fits in the pod's grace period.
const lastUpload = 10 * time.Second

// Archiver serves one object.
type Archiver struct {
	settings backup.Settings
	folder   store.Folder
	finder   *survey.Finder
	recorder *recorder
	// writing orders the writes of the index.
	writing sync.Mutex

	mu      sync.Mutex
	started bool
	catalog store.Catalog
	wanted  []backup.Wanted
	// progress holds the wanted backups that have begun and are not stored, by UID.
	progress map[string]backup.Progress
	// Each problem stays until that work next succeeds.
	backupProblem, baseProblem, streamProblem *backup.Problem
}

// New makes no request. root holds the pod's mounts.
func New(settings backup.Settings, root string) *Archiver {
	finder := &survey.Finder{Settings: settings, Root: root}
	return &Archiver{
		settings: settings, finder: finder, recorder: &recorder{finder: finder},
		folder: store.Open(settings.Store, root).In(settings.Owner.Folder()), progress: map[string]backup.Progress{},
	}
}

// Answer takes the operator's request.
func (a *Archiver) Answer(request backup.Request) backup.Report {
	a.finder.Tell(request.IPs)
	stalled := backup.ProblemOf(a.recorder.stalled())
	a.mu.Lock()
	defer a.mu.Unlock()
	report := backup.Report{
		Started: a.started, Problem: cmp.Or(a.streamProblem, a.baseProblem, a.backupProblem, stalled), Windows: a.catalog.Index.Windows, Backups: map[string]backup.Progress{},
	}
	stored, running := a.catalog.Backups(), map[string]backup.Progress{}
	if len(stored) > 0 {
		report.OldestBackup, report.NewestBackup = stored[0].Start, stored[len(stored)-1].Start
	}
	for _, wanted := range request.Backups {
		progress := a.progress[wanted.UID]
		if !a.started {
			progress = backup.Progress{Problem: a.backupProblem, Failed: a.backupProblem != nil && !a.backupProblem.Reason.Passing()}
		} else if i := slices.IndexFunc(stored, func(m format.Manifest) bool { return m.UID == wanted.UID }); i >= 0 {
			progress = backup.Progress{ID: stored[i].ID(), Start: stored[i].Start, End: stored[i].End, Percent: 100, Bytes: stored[i].Size()}
		}
		running[wanted.UID], report.Backups[wanted.UID] = a.progress[wanted.UID], progress
	}
	a.wanted, a.progress = request.Backups, running
	return report
}

func (a *Archiver) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

// Run works until the context ends, and then stores what it has received.
func (a *Archiver) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { a.finder.Run(ctx) })
	for starting := (retry{}); ; {
		err := a.start(ctx)
		if a.note(&a.backupProblem, err); err == nil {
			break
		}
		if starting.note(err); !survey.Sleep(ctx, min(time.Until(starting.at), 10*time.Second)) {
			return
		}
	}
	if a.settings.Continuous {
		a.recorder.resume(a.catalog.Index)
		running.Go(func() { a.archive(ctx) })
	}
	a.work(ctx)
}

func (a *Archiver) note(slot **backup.Problem, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	problem := backup.ProblemOf(err)
	if problem != nil && (*slot == nil || **slot != *problem) {
		slog.Warn(problem.Message, "reason", problem.Reason)
	}
	*slot = problem
}

func (a *Archiver) start(ctx context.Context) error {
	catalog, err := a.folder.Catalog(ctx)
	if err != nil {
		return err
	}
	if err := catalog.Damaged[format.IndexFile]; err != nil {
		// A new index would hide the windows, and the promotions that reach them, from whoever could still mend this one.
		return backup.ReasonFileDamaged.Errorf("%v; put an earlier version back, or delete it to begin a new window", err)
	}
	if catalog.Index.Version == 0 {
		catalog.Index = format.Index{Version: format.Version, Source: a.settings.Owner, Created: time.Now().UTC()}
	}
	a.locked(func() { a.catalog = catalog })
	if err := a.updateIndex(ctx, func(*format.Index) {}); err != nil {
		return err
	}
	a.locked(func() { a.started = true })
	return nil
}

// updateIndex keeps a change only once the store has it.
func (a *Archiver) updateIndex(ctx context.Context, change func(*format.Index)) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	var index format.Index
	a.locked(func() { index = a.catalog.Index })
	index.Windows, index.History = slices.Clone(index.Windows), slices.Clone(index.History)
	change(&index)
	if err := a.folder.PutJSON(ctx, format.IndexFile, index); err != nil {
		return err
	}
	a.locked(func() { a.catalog.Index = index })
	return nil
}

// archive records the streams, and uploads each segment in order.
func (a *Archiver) archive(ctx context.Context) {
	var recording sync.WaitGroup
	recording.Go(func() { a.recorder.run(ctx) })
	for wait := time.Duration(0); survey.Sleep(ctx, wait); {
		err := a.upload(ctx)
		if a.note(&a.streamProblem, err); err == nil {
			wait = 50 * time.Millisecond
		} else {
			wait = time.Second
		}
	}
	recording.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastUpload)
	defer cancel()
	a.note(&a.streamProblem, a.upload(ctx))
}

func (a *Archiver) upload(ctx context.Context) error {
	for next := a.recorder.oldest(); next != nil; next = a.recorder.oldest() {
		if err := a.folder.Put(ctx, format.StreamDir+format.Stamp(next.sealed), next.data); err != nil {
			return err
		}
		if err := a.updateIndex(ctx, next.addTo); err != nil {
			return err
		}
		a.recorder.uploaded()
	}
	return nil
}
