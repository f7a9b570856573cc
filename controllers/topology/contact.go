package topology

import "time"

// Contact is the latest moment at which two parties may have been in touch. Its zero value knows
// nothing, and so starts counting at the first look: whoever looked before may have seen more.
type Contact struct {
	last time.Time
	// ongoing means that the parties were, or may have been, in touch at the last look.
	ongoing bool
}

// Touch notes that the parties are, or may be, in touch now.
func (c *Contact) Touch(now time.Time) { c.last, c.ongoing = now, true }

// Heard notes that they were last in touch a known time ago.
func (c *Contact) Heard(now time.Time, ago time.Duration) {
	if at := now.Add(-ago); at.After(c.last) {
		c.last = at
	}
	c.ongoing = true
}

// Apart notes that they are not in touch now, and that nothing tells since when.
func (c *Contact) Apart(now time.Time) {
	if c.ongoing || c.last.IsZero() {
		c.last, c.ongoing = now, false
	}
}

// Lost is how long they are known to have been out of touch.
func (c *Contact) Lost(now time.Time) time.Duration { return now.Sub(c.last) }

// Follow notes what one look shows of a member's link to a primary. server is nil if it did
// not answer, and down then says whether it is known not to run.
func (c *Contact) Follow(now time.Time, server *ReplicatedServer, down bool) {
	switch {
	case server == nil && !down:
		c.Touch(now)
	case server != nil && !server.Primary && server.PrimarySilence != Never:
		c.Heard(now, server.PrimarySilence)
	default:
		c.Apart(now)
	}
}
