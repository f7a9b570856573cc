package archiver

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
)

const (
	// sealEvery leaves half of the ten seconds that the archive may be behind for the upload.
	sealEvery              = 5 * time.Second
	frameSize, segmentSize = 512 << 10, 4 << 20
	// queueSize bounds the memory that a store which is down can cost.
	queueSize = 24 << 20
	// maxWindows bounds the index. The nearest two then merge, and a recovery finds the seconds that they lack in the segments.
	maxWindows = 200
)

// segments are the one that is being filled, and those that wait for the store.
type segments struct {
	header format.Header
	frames []byte
	queue  []*segment
	queued int
	// sealed is the time in the last one's name, and promotionsSealed the length of the history then.
	sealed           time.Time
	promotionsSealed int
}

type segment struct {
	sealed time.Time
	data   []byte
	// The rest is what it adds to the index.
	seconds    []time.Time
	promotions format.History
	streams    []format.Stream
}

func (s *segments) full() bool { return s.queued >= queueSize }

// frame compresses a stream's raw bytes. Each goes under the oldest replication ID that has it, where every later one finds it.
func (r *recorder) frame(s *stream) {
	raw, start := s.raw, s.End.Offset-int64(len(s.raw))
	for _, end := range slices.Backward(r.history.Lineage(s.End)) {
		if length := end.Offset - start; length > 0 {
			at := len(r.frames)
			r.frames = r.encoder.EncodeAll(raw[:length], r.frames)
			r.header.Frames = append(r.header.Frames, format.Frame{Start: start, End: end, Size: int64(len(r.frames) - at), SHA256: format.Checksum(r.frames[at:])})
			raw, start = raw[length:], end.Offset
		}
	}
	s.raw = s.raw[:0]
}

func (r *recorder) seal() {
	next := &segment{sealed: time.Now().UTC().Truncate(time.Millisecond), promotions: slices.Clone(r.history[r.promotionsSealed:])}
	for _, s := range r.streams {
		r.frame(s)
		stored := s.Stream
		if !s.baseStored {
			stored.Base, stored.BaseTime = format.Position{}, time.Time{}
		}
		next.streams = append(next.streams, stored)
	}
	if r.header.Points = r.ripe(); len(r.header.Points)+len(r.header.Frames) == 0 {
		return
	}
	for _, point := range r.header.Points {
		next.seconds = append(next.seconds, point.Time)
	}
	if !next.sealed.After(r.sealed) {
		next.sealed = r.sealed.Add(time.Millisecond) // names must sort in order, whatever the clock does
	}
	next.data = format.EncodeSegment(r.header, r.frames)
	r.segments = segments{frames: r.frames[:0], queue: append(r.queue, next), queued: r.queued + len(next.data), sealed: next.sealed, promotionsSealed: len(r.history)}
}

// oldest is the next segment to upload; nil if there is none.
func (r *recorder) oldest() *segment {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		return nil
	}
	return r.queue[0]
}

func (r *recorder) uploaded() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queued -= len(r.queue[0].data)
	r.queue = slices.Delete(r.queue, 0, 1)
}

func (s *segment) addTo(index *format.Index) {
	index.Sealed, index.Streams, index.History = s.sealed, s.streams, append(index.History, s.promotions...)
	for _, second := range s.seconds {
		switch last := len(index.Windows) - 1; {
		case last < 0 || second.Sub(index.Windows[last].End) > time.Second:
			index.Windows = append(index.Windows, backup.Window{Start: second, End: second})
		case second.After(index.Windows[last].End):
			index.Windows[last].End = second
		}
	}
	for len(index.Windows) > maxWindows {
		windows, nearest := index.Windows, 1
		for i := 2; i < len(windows); i++ {
			if windows[i].Start.Sub(windows[i-1].End) < windows[nearest].Start.Sub(windows[nearest-1].End) {
				nearest = i
			}
		}
		windows[nearest].Start = windows[nearest-1].Start
		index.Windows = slices.Delete(windows, nearest-1, nearest)
	}
}
