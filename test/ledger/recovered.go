package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Recovered is what other servers, which are meant to be as the ledger's were at one moment, have of its writes.
type Recovered struct {
	// Before is about the writes that were acknowledged before the moment.
	Before Report
	// After counts the acknowledged writes that were sent after it, and Extra holds how long after, for each that is there.
	After int
	Extra []time.Duration
}

// ReadRecovered stops the writers, and reads their writes from the servers that opts name.
func (l *Ledger) ReadRecovered(ctx context.Context, opts Options, moment time.Time) (found Recovered, err error) {
	l.Stop()
	other := &Ledger{run: l.run}
	if other.opts, err = opts.withDefaults(); err != nil {
		return found, err
	}
	other.SetCredentials(opts.Username, opts.Password)
	all := slices.Clone(l.preloaded)
	for _, w := range l.writers {
		all = append(all, w.entries...)
	}
	before := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !e.acknowledged.Before(moment) })
	after := slices.DeleteFunc(all, func(e entry) bool { return !e.sent.After(moment) })
	found.Before.Acknowledged, found.After = len(before), len(after)
	var later Report
	err = cmp.Or(other.readBack(ctx, before, &found.Before), other.readBack(ctx, after, &later))
	absent := map[string]bool{}
	for _, loss := range later.Lost {
		absent[loss.Key] = true
	}
	for _, e := range after {
		if !absent[e.key(l.run)] {
			found.Extra = append(found.Extra, e.sent.Sub(moment))
		}
	}
	return found, err
}
