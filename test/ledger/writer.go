package ledger

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
)

// writer is one client. Others read its record only after it has ended.
type writer struct {
	session
	id int

	entries     []entry
	failed      int
	lastFailure error
	longestGap  Gap
	// missedLibrary tells that a server lacked the functions, if only for a moment.
	missedLibrary bool
	// exhausted says which bound ended the writer before it was stopped.
	exhausted error
}

// run writes until ctx ends or a bound is reached. It calls started after its first acknowledged write.
func (w *writer) run(ctx context.Context, started func()) {
	defer w.close()
	opts := &w.ledger.opts
	started = sync.OnceFunc(started)
	begin := time.Now()
	last := begin
	for attempt := 0; ; attempt++ {
		if attempt == opts.MaxAttempts || time.Since(begin) > opts.MaxDuration {
			w.exhausted = fmt.Errorf("writer %d ended early, after %d attempts in %s; raise MaxAttempts or MaxDuration",
				w.id, attempt, time.Since(begin).Round(time.Millisecond))
			break
		}
		// The slot moves on only with success, or healthy shards would hide the outage of another.
		next := entry{writer: w.id, attempt: attempt, slot: nthSlot(w.id*slotCount/opts.Writers + len(w.entries)), shape: w.ledger.nthShape(attempt), sent: time.Now()}
		pause := opts.Interval
		// A write in flight is never cancelled: the server may be about to acknowledge it.
		if err := w.write(context.WithoutCancel(ctx), next); err != nil {
			w.failed++
			w.lastFailure = err
			w.missedLibrary = w.missedLibrary || says(err, noSuchFunction)
			if _, answered := valkey.IsValkeyErr(err); !answered || !opts.Plain {
				w.close()
			}
			// Short outages are measured finely, and long ones do not eat the CPU that ends them.
			pause = min(max(time.Since(last)/20, 10*time.Millisecond), 250*time.Millisecond)
		} else {
			next.acknowledged = time.Now()
			w.noteGap(Gap{Start: last, Length: next.acknowledged.Sub(last)})
			w.entries = append(w.entries, next)
			w.ledger.acknowledged.Add(1)
			last = next.acknowledged
			started()
		}
		if !rest(ctx, pause) {
			break
		}
	}
	w.noteGap(Gap{Start: last, Length: time.Since(last), Open: true})
}

func (w *writer) noteGap(gap Gap) {
	// The time until the first write is spent connecting.
	if len(w.entries) > 0 && gap.Length > w.longestGap.Length {
		w.longestGap = gap
	}
}

func (w *writer) write(ctx context.Context, e entry) error {
	client, err := w.open(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	return refusal(client.DoMulti(ctx, build(client, e.record(w.ledger.run).writes)...))
}
