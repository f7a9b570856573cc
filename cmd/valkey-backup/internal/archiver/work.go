package archiver

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	// maxAttempts spans about five minutes, which outlasts a restart of the store. Work that nobody asked for then rests.
	maxAttempts, longestRetry, rest = 10, time.Minute, 15 * time.Minute
	pruneEvery                      = time.Hour
)

// retry spaces the attempts at one kind of work, each of which may make a server fork.
type retry struct {
	failures int
	at       time.Time
}

func (r *retry) due() bool { return time.Now().After(r.at) }

// note reports whether that was the last attempt before a rest.
func (r *retry) note(err error) (exhausted bool) {
	switch {
	case err == nil:
		*r = retry{}
	case backup.ReasonWaitingForServers.Is(err):
		r.at = time.Now().Add(time.Second)
	case r.failures+1 == maxAttempts:
		*r = retry{at: time.Now().Add(rest)}
		return true
	default:
		r.at = time.Now().Add(min(time.Second<<r.failures, longestRetry))
		r.failures++
	}
	return false
}

// work takes one snapshot at a time. Each kind of work has its own retry, so that one which fails holds up no other.
func (a *Archiver) work(ctx context.Context) {
	var asked, unasked, bases retry
	for pruneAt := time.Now(); survey.Sleep(ctx, 100*time.Millisecond); {
		switch wanted, overdue := a.nextBackup(); {
		case wanted.UID != "" && asked.due():
			if a.takeWanted(ctx, wanted, &asked) {
				pruneAt = time.Now()
			}
		case overdue && unasked.due() && a.recorder.following():
			err := a.takeBackup(ctx, backup.Wanted{})
			a.note(&a.backupProblem, err)
			if unasked.note(err); err == nil {
				pruneAt = time.Now()
			}
		case len(a.recorder.withoutBase()) == 0:
			a.note(&a.baseProblem, nil)
		case bases.due():
			err := a.takeBase(ctx)
			a.note(&a.baseProblem, err)
			bases.note(err)
		}
		if time.Now().After(pruneAt) {
			pruneAt = time.Now().Add(pruneEvery)
			if err := a.prune(ctx); err != nil {
				slog.Error("could not remove what has expired", "error", err)
			}
		}
	}
}

// nextBackup is the oldest that is wanted and still to take, if any is. overdue means that one should be taken unasked.
func (a *Archiver) nextBackup() (next backup.Wanted, overdue bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	stored, every := a.catalog.Backups(), a.settings.BackupEvery
	for _, wanted := range slices.Backward(a.wanted) {
		if !a.progress[wanted.UID].Failed && !slices.ContainsFunc(stored, func(m format.Manifest) bool { return m.UID == wanted.UID }) {
			next = wanted
		}
	}
	return next, every > 0 && (len(stored) == 0 || time.Since(stored[len(stored)-1].Start) > every)
}

// takeWanted reports whether the backup is stored.
func (a *Archiver) takeWanted(ctx context.Context, wanted backup.Wanted, attempts *retry) bool {
	err := a.takeBackup(ctx, wanted)
	a.note(&a.backupProblem, err)
	exhausted, problem := attempts.note(err), backup.ProblemOf(err)
	if problem == nil || ctx.Err() != nil {
		return problem == nil
	}
	failed := exhausted || !problem.Reason.Passing()
	if failed {
		*attempts = retry{}
	}
	a.locked(func() { a.progress[wanted.UID] = backup.Progress{Problem: problem, Failed: failed} })
	return false
}
