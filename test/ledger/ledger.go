// Package ledger writes to a Valkey cluster or server throughout an operation, and then
// tells which acknowledged writes were lost and how long clients had to wait.
// It writes every type, expiry times, values that do not compress, transactions, scripts and functions.
//
//	book, err := ledger.Start(ctx, ledger.Options{Seeds: seeds, Preload: 16384})
//	defer book.Stop()
//	// Roll, scale or break the cluster.
//	report, err := book.Finish(ctx)
package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

// Ledger is a set of running writers and their record. It is safe for concurrent use.
type Ledger struct {
	opts Options
	// run keeps this ledger's keys apart from those of others on the same cluster.
	run          string
	credentials  atomic.Pointer[credentials]
	acknowledged atomic.Int64

	preloaded       []entry
	preloadAttempts int
	libraryLoaded   time.Time

	writers []*writer
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start preloads, starts the writers, and returns once each has had a write acknowledged.
// ctx bounds only this call: the writers go on until Stop or Finish.
func Start(ctx context.Context, opts Options) (*Ledger, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("ledger options: %w", err)
	}
	l := &Ledger{opts: opts, run: rand.Text()[:10]}
	l.SetCredentials(opts.Username, opts.Password)
	ctx, cancel := context.WithTimeout(ctx, opts.Patience)
	defer cancel()
	if err := l.preload(ctx); err != nil {
		return nil, err
	}
	if err := l.startWriters(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Ledger) startWriters(ctx context.Context) error {
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	l.cancel = cancel
	started := make(chan struct{}, l.opts.Writers)
	for id := range l.opts.Writers {
		w := &writer{session: session{ledger: l, timeout: l.opts.WriteTimeout}, id: id}
		l.writers = append(l.writers, w)
		l.running.Go(func() { w.run(writing, func() { started <- struct{}{} }) })
	}
	for range l.writers {
		select {
		case <-started:
		case <-ctx.Done():
			l.Stop()
			var cause error
			for _, w := range l.writers {
				cause = cmp.Or(cause, w.lastFailure)
			}
			return fmt.Errorf("not every writer had a write acknowledged: %w", errors.Join(cause, ctx.Err()))
		}
	}
	return nil
}

// SetCredentials makes every writer log in anew before its next write, so that wrong credentials show as a gap.
func (l *Ledger) SetCredentials(username, password string) {
	l.credentials.Store(&credentials{username: username, password: password})
}

// Acknowledged counts the acknowledged writes so far, preloaded keys included.
func (l *Ledger) Acknowledged() int {
	return int(l.acknowledged.Load())
}

// Stop ends the writers, waiting for writes in flight. It may be called again.
func (l *Ledger) Stop() {
	l.cancel()
	l.running.Wait()
}

// Finish stops the writers and reads every acknowledged write back from the primaries; another call reads again.
// Loss is in the report and is no error. An error means that the report is incomplete: some keys stayed
// unreadable for all of Options.Patience, or a writer reached one of its bounds before it was stopped.
func (l *Ledger) Finish(ctx context.Context) (Report, error) {
	l.Stop()
	var report Report
	var faults []error
	entries := slices.Clone(l.preloaded)
	for _, w := range l.writers {
		entries = append(entries, w.entries...)
		faults = append(faults, w.exhausted)
		report.Failed += w.failed
		report.SampleFailure = cmp.Or(report.SampleFailure, w.lastFailure)
		if w.longestGap.Length > report.LongestGap.Length {
			report.LongestGap = w.longestGap
		}
	}
	if slices.ContainsFunc(l.writers, func(w *writer) bool { return w.missedLibrary }) {
		report.Lost = append(report.Lost, Loss{Key: libraryName(l.run), Shape: "library", AcknowledgedAt: l.libraryLoaded, Preloaded: true})
	}
	report.Acknowledged = len(entries)
	faults = append(faults, l.readBack(ctx, entries, &report))
	return report, errors.Join(faults...)
}

// readBack never sends READONLY, so a replica redirects and only a slot's primary answers.
func (l *Ledger) readBack(ctx context.Context, entries []entry, report *Report) (err error) {
	ctx, cancel := context.WithTimeout(ctx, l.opts.Patience)
	defer cancel()
	report.Unverified, err = l.runBatches(ctx, entries, job{
		commands: func(r record) []command { return r.reads },
		settle: func(e *entry, r record, results []valkey.ValkeyResult) error {
			intact, err := r.intact(results)
			if err != nil {
				return err
			}
			if !intact {
				loss := Loss{Key: e.key(l.run), Shape: e.shape.name, AcknowledgedAt: e.acknowledged, Preloaded: e.writer == preloader}
				report.Lost = append(report.Lost, loss)
			}
			return nil
		},
	})
	slices.SortFunc(report.Lost, func(a, b Loss) int { return a.AcknowledgedAt.Compare(b.AcknowledgedAt) })
	if err != nil {
		return fmt.Errorf("%d of %d acknowledged writes could not be read back: %w", report.Unverified, len(entries), err)
	}
	return nil
}
