package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	batchSize    = 256
	batchTimeout = 5 * time.Second
	roundPause   = 100 * time.Millisecond
)

// job is the writes, or the reads, of many entries.
type job struct {
	commands func(record) []command
	// settle takes an entry's results. An error means that the entry, as settle leaves it, is to be tried again.
	settle func(*entry, record, []valkey.ValkeyResult) error
}

// runBatches works in rounds until every entry is settled or ctx ends,
// and returns the number of unsettled entries with the reason.
func (l *Ledger) runBatches(ctx context.Context, entries []entry, work job) (unsettled int, err error) {
	s := &session{ledger: l, timeout: batchTimeout}
	defer s.close()
	// In slot order, a shard that is gone spoils few batches of other shards.
	pending := slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return cmp.Compare(a.slot, b.slot) })
	var cause error
	for {
		var again []entry
		for batch := range slices.Chunk(pending, batchSize) {
			if ctx.Err() != nil {
				again = append(again, batch...)
				continue
			}
			failed, err := s.runBatch(ctx, batch, work)
			again = append(again, failed...)
			// The last batch may fail only because time is up, which would hide the real cause.
			if err != nil && (cause == nil || !errors.Is(err, context.DeadlineExceeded)) {
				cause = err
			}
		}
		if pending = again; len(pending) == 0 {
			return 0, nil
		}
		s.close()
		if !rest(ctx, roundPause) {
			return len(pending), errors.Join(cause, ctx.Err())
		}
	}
}

func (s *session) runBatch(ctx context.Context, batch []entry, work job) (failed []entry, err error) {
	client, err := s.open(ctx)
	if err != nil {
		return batch, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	send := func(entries ...entry) {
		records := make([]record, len(entries))
		var commands []valkey.Completed
		for i, e := range entries {
			records[i] = e.record(s.ledger.run)
			commands = append(commands, build(client, work.commands(records[i]))...)
		}
		results := client.DoMulti(ctx, commands...)
		for i, e := range entries {
			count := len(work.commands(records[i]))
			if fault := work.settle(&e, records[i], results[:count]); fault != nil {
				failed, err = append(failed, e), cmp.Or(err, fault)
			}
			results = results[count:]
		}
	}
	var together []entry
	for _, e := range batch {
		if e.shape.alone {
			send(e)
		} else {
			together = append(together, e)
		}
	}
	send(together...)
	return failed, err
}
