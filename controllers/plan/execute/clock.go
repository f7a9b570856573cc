// Package execute is what stands between a planner and the servers. It keeps the timers that a planner, which has
// no clock, takes as input, and turns its steps into commands. The reconcilers and the simulator both run it.
package execute

import "time"

// Clock is the real time, or the simulator's.
type Clock interface {
	Now() time.Time
	Sleep(time.Duration)
}

// stopwatch times how long something has held without a break.
type stopwatch struct{ since time.Time }

func (s *stopwatch) note(now time.Time, holds bool) {
	if !holds {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = now
	}
}

func (s *stopwatch) elapsed(now time.Time) time.Duration {
	if s.since.IsZero() {
		return 0
	}
	return now.Sub(s.since)
}
