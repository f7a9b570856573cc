package nodeset

import "time"

// Stopwatch tells the planner, which has no clock, how long one of its findings has held without a break.
type Stopwatch struct{ since time.Time }

// Note takes one pass's answer.
func (s *Stopwatch) Note(holds bool) {
	if !holds {
		s.since = time.Time{}
	} else if s.since.IsZero() {
		s.since = time.Now()
	}
}

// Elapsed is zero unless the last answer was true.
func (s *Stopwatch) Elapsed() time.Duration {
	if s.since.IsZero() {
		return 0
	}
	return time.Since(s.since)
}
