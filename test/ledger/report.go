package ledger

import (
	"fmt"
	"strings"
	"time"
)

// Report is what became of a ledger's writes.
type Report struct {
	// Acknowledged counts the writes that were answered with no error, preloaded keys included.
	// The commands of one transaction, or those that build one value, count as one write.
	Acknowledged int
	// Lost holds the acknowledged writes whose key is gone or has another value, oldest first.
	Lost []Loss
	// Unverified counts the acknowledged writes that could not be read back. They are neither
	// lost nor safe, and Finish returns an error if there are any.
	Unverified int
	// Failed counts the writers' attempts that were not acknowledged. They may or may not have landed.
	Failed int
	// SampleFailure is the error of one writer's last failed attempt, or nil.
	SampleFailure error
	// LongestGap is the longest that any one writer went without an acknowledged write.
	LongestGap Gap
}

// Loss is an acknowledged write that did not survive.
type Loss struct {
	// Key is the name of the function library where a writer found that missing.
	Key string
	// Shape names what was written, such as "hash" or "transaction".
	Shape          string
	AcknowledgedAt time.Time
	// Preloaded tells that the key was written before the writers started.
	Preloaded bool
}

// Gap is the time from one acknowledged write of a writer to its next.
type Gap struct {
	Start  time.Time
	Length time.Duration
	// Open tells that the writer was stopped before a write ended the gap.
	Open bool
}

// LostSpan is the time from the first lost write to the last: after one crash, the length of the lost tail.
func (r Report) LostSpan() time.Duration {
	if len(r.Lost) == 0 {
		return 0
	}
	return r.Lost[len(r.Lost)-1].AcknowledgedAt.Sub(r.Lost[0].AcknowledgedAt)
}

// String sums the report up in one line.
func (r Report) String() string {
	text := fmt.Sprintf("%d acknowledged, %d lost", r.Acknowledged, len(r.Lost))
	if len(r.Lost) > 0 {
		shapes := map[string]int{}
		for _, loss := range r.Lost {
			shapes[loss.Shape]++
		}
		text += fmt.Sprintf(" over %s %s", r.LostSpan().Round(time.Millisecond), strings.TrimPrefix(fmt.Sprint(shapes), "map"))
	}
	if r.Unverified > 0 {
		text += fmt.Sprintf(", %d unverified", r.Unverified)
	}
	text += fmt.Sprintf(", %d failed attempts, longest gap %s", r.Failed, r.LongestGap.Length.Round(time.Millisecond))
	if r.LongestGap.Open {
		text += " (open at the end)"
	}
	return text
}
