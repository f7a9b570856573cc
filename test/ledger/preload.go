package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
)

const noSuchFunction = "Function not found"

func (l *Ledger) preload(ctx context.Context) error {
	if err := l.loadLibrary(ctx); err != nil {
		return err
	}
	if err := l.load(ctx, l.opts.Preload, l.nthShape); err != nil {
		return err
	}
	for l.opts.Ballast != nil {
		bytes, err := l.opts.Ballast()
		if err != nil {
			return fmt.Errorf("sizing the ballast: %w", err)
		}
		if bytes <= 0 {
			break
		}
		if err := l.load(ctx, 1+bytes/ballastSize, func(int) *shape { return ballast }); err != nil {
			return err
		}
	}
	return nil
}

// load writes that many more entries, going on with the walk over the slots.
func (l *Ledger) load(ctx context.Context, count int, nthShape func(int) *shape) error {
	entries := make([]entry, count)
	for i := range entries {
		n := len(l.preloaded) + i
		entries[i] = entry{writer: preloader, attempt: l.nextPreload(), slot: nthSlot(n), shape: nthShape(n)}
	}
	missing, err := l.runBatches(ctx, entries, job{
		commands: func(r record) []command { return r.writes },
		settle: func(e *entry, _ record, results []valkey.ValkeyResult) error {
			if err := refusal(results); err != nil {
				// The write may have landed, and not every shape can be written twice.
				e.attempt = l.nextPreload()
				return err
			}
			e.acknowledged = time.Now()
			l.preloaded = append(l.preloaded, *e)
			l.acknowledged.Add(1)
			return nil
		},
	})
	if err != nil {
		return fmt.Errorf("%d of %d keys could not be preloaded: %w", missing, count, err)
	}
	return nil
}

func (l *Ledger) nextPreload() int {
	l.preloadAttempts++
	return l.preloadAttempts
}

// loadLibrary gives the functions to the primaries of the moment, once. Any later server must get them from those.
func (l *Ledger) loadLibrary(ctx context.Context) error {
	if l.opts.StringsOnly || l.opts.Redis6 {
		return nil
	}
	s := &session{ledger: l, timeout: batchTimeout}
	for {
		err := s.loadLibrary(ctx)
		s.close()
		if err == nil {
			l.libraryLoaded = time.Now()
			return nil
		}
		if !rest(ctx, roundPause) {
			return fmt.Errorf("the functions could not be loaded: %w", errors.Join(err, ctx.Err()))
		}
	}
}

func (s *session) loadLibrary(ctx context.Context) error {
	client, err := s.open(ctx)
	if err != nil {
		return err
	}
	var answers []error
	for _, node := range client.Nodes() {
		load := node.B().FunctionLoad().Replace().FunctionCode(librarySource(libraryName(s.ledger.run))).Build()
		answers = append(answers, node.Do(ctx, load).Error())
	}
	// Replicas refuse it, which is no fault where a primary took it.
	if slices.Contains(answers, nil) {
		answers = slices.DeleteFunc(answers, func(err error) bool { return says(err, "READONLY") })
	}
	return errors.Join(answers...)
}
