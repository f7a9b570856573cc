package decide

// Memory is the container's limit and what is left of it, in bytes.
type Memory struct{ Limit, Free int64 }

// Reserve is the memory that is kept between the server and its limit. It holds the page cache, with both programs' code.
func (m Memory) Reserve() int64 { return max(16<<20, m.Limit/32) }

// Tight means that a fork would need the agent's care from its start.
func (m Memory) Tight() bool { return m.Free < 2*m.Reserve() }

// Exhausted means that the kernel is about to kill the server.
func (m Memory) Exhausted() bool { return m.Free < m.Reserve()/4 }

// Pressure is one look at what takes memory beyond maxmemory.
type Pressure struct {
	Memory
	Forked bool
	// Progress is the part of its work that the fork has done, from 0 to 1; 1 with no fork.
	Progress float64
	// Buffered are the writes that wait for the end of a full sync or a migration. At BufferLimit the server gives that up.
	Buffered, BufferLimit int64
	// Stalled means that writes have waited for stallLimit with no progress.
	Stalled bool
}

// Relief is what to do about it.
type Relief int

// The reliefs, from the mildest.
const (
	ReliefNone Relief = iota
	ReliefPause
	ReliefLongPause
	ReliefAbandon
)

// Relief hands out the last of the memory and of the buffer in step with the fork's progress, so that writes slow down and do not stop.
func (p Pressure) Relief() Relief { //sim:relief
	tight := p.Forked && float64(p.Free) < float64(p.Reserve())*(2-p.Progress)
	switch {
	case tight && (p.Exhausted() || p.Stalled):
		return ReliefAbandon
	case tight && p.Free < p.Reserve():
		return ReliefLongPause
	case tight, !p.Stalled && p.BufferLimit > 0 && float64(p.Buffered) > float64(p.BufferLimit)*(0.5+0.25*p.Progress):
		return ReliefPause
	}
	return ReliefNone
}
