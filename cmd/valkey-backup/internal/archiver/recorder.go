package archiver

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	// A second counts only if the servers are asked within askWithin of its start, and answer within answerWithin.
	askWithin, answerWithin = 100 * time.Millisecond, 500 * time.Millisecond
	// stalledAfter is longer than a failover takes.
	stalledAfter = 30 * time.Second
	// partingSurveys lets the stream of a shard that has given up its slots deliver its last bytes.
	partingSurveys   = 3
	longestBaseDelay = 10 * time.Minute
)

// recorder follows each shard's replication stream, and notes where the primaries stand as each second begins.
// The stream has no times in it, and when its bytes arrive says little about when they were written.
type recorder struct {
	finder *survey.Finder

	mu      sync.Mutex
	encoder *zstd.Encoder
	history format.History
	streams []*stream
	// whole means that the last survey found a stream for every slot, as it last did at wholeAt. lacking is why it did not.
	whole   bool
	wholeAt time.Time
	lacking error
	// gapAt is when a stream last ended at a gap, and baseDelay how long the next waited for its base.
	gapAt     time.Time
	baseDelay time.Duration
	// pending are the points whose bytes or bases are not all there yet.
	pending []point
	segments
}

// stream is one shard's. It outlasts failovers, and ends at a gap.
type stream struct {
	format.Stream
	// baseStored is false while the Base is being uploaded.
	baseStored bool
	// raw is the bytes before End that are in no frame yet.
	raw []byte
	// baseAt is the earliest time for a base.
	baseAt time.Time
	// missed counts the surveys in which others had every slot.
	missed int
	ended  bool
	link   *link
}

// point is a format.Point with each shard's stream.
type point struct {
	format.Point
	streams []*stream
}

func (r *recorder) resume(index format.Index) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.encoder, r.history, r.promotionsSealed, r.sealed, r.wholeAt = newEncoder(nil), index.History, len(index.History), index.Sealed, time.Now()
	for _, stored := range index.Streams {
		if !r.history.Holds(stored.End.Onward(), stored.Base) {
			stored.Base = format.Position{} // retention has removed the promotions since
		}
		r.streams = append(r.streams, &stream{Stream: stored, baseStored: stored.Base.ID != ""})
	}
}

func (r *recorder) run(ctx context.Context) {
	for {
		second := time.Now().Truncate(time.Second).Add(time.Second)
		if !survey.Sleep(ctx, time.Until(second)) {
			break
		}
		punctual := time.Since(second) < askWithin
		found := r.finder.Survey(ctx, answerWithin)
		r.mu.Lock()
		if next := r.match(ctx, found, second.UTC()); r.whole && punctual && !r.full() {
			r.pending = append(r.pending, next)
		}
		for _, s := range r.streams {
			r.steer(ctx, s, found)
		}
		if time.Since(r.sealed) > sealEvery-time.Second/2 && !r.full() {
			r.seal()
		}
		r.mu.Unlock()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seal()
}

// match finds or begins the stream of each owner of slots, and ends the other streams.
func (r *recorder) match(ctx context.Context, found survey.Survey, second time.Time) (next point) {
	owners, whole := found.Owners()
	next.Time, r.whole = second, whole
	for _, owner := range owners {
		s := r.streamOf(ctx, owner, found)
		if s == nil {
			r.whole = false
			continue
		}
		next.Shards, next.streams = append(next.Shards, owner.Shard()), append(next.streams, s)
	}
	if _, r.lacking = found.Primaries(); r.whole {
		r.wholeAt = second
	}
	for _, s := range slices.Clone(r.streams) {
		if slices.Contains(next.streams, s) {
			s.missed = 0
		} else if s.missed += map[bool]int{true: 1}[r.whole]; s.missed > partingSurveys {
			r.end(s)
		}
	}
	return next
}

// streamOf is nil while a shard's stream cannot be followed.
func (r *recorder) streamOf(ctx context.Context, owner survey.Server, found survey.Survey) *stream {
	s := r.find(owner.Stream.ID)
	if former := r.find(owner.Stream.FormerID); s == nil && former != nil && owner.FormerOffset >= former.Start {
		s = former
		r.promote(s, owner)
	}
	r.reinstate(owner)
	sources := found.Replicas(owner.Stream.ID)
	if len(sources) == 0 || !owner.CountsFollowers {
		sources = append(sources, owner)
	}
	if s != nil && (s.link.alive() || slices.ContainsFunc(sources, func(source survey.Server) bool { return holdsNext(source, s) })) {
		return s
	}
	var baseAt time.Time
	if s != nil {
		baseAt = r.noteGap()
		slog.Warn("no server's backlog reaches back to the end of the archive, so a new window begins", "slots", owner.Slots.String())
		r.end(s)
	}
	if owner.Backlog < 0 {
		go r.makeBacklog(ctx, owner)
		return nil
	}
	s = &stream{Stream: format.Stream{Start: owner.Offset, End: owner.Position()}, baseAt: baseAt}
	r.streams = append(r.streams, s)
	return s
}

// reinstate notes a primary that has outlasted its successor, as when that was promoted by hand. Its writes count again from now on.
func (r *recorder) reinstate(primary survey.Server) {
	now, onward := time.Now().UTC(), primary.Position().Onward()
	succeeded := func(s *stream) bool {
		return s.End.ID != onward.ID && r.history.Holds(s.End.Onward(), format.Position{ID: onward.ID})
	}
	if r.history.Kept(onward, now) != onward && !slices.ContainsFunc(r.streams, succeeded) {
		r.history = append(r.history, format.Promotion{Former: onward, Time: now, ServerStart: now})
	}
}

func (r *recorder) find(id string) *stream {
	if i := slices.IndexFunc(r.streams, func(s *stream) bool { return s.End.ID == id }); i >= 0 {
		return r.streams[i]
	}
	return nil
}

// promote moves a stream to its new primary's ID, and back to where the two part.
func (r *recorder) promote(s *stream, primary survey.Server) {
	s.link.stop()
	r.frame(s)
	now := time.Now().UTC()
	r.history = append(r.history, format.Promotion{
		Former: format.Position{ID: s.End.ID, Offset: primary.FormerOffset}, ID: primary.Stream.ID, Time: now, ServerStart: now.Add(-primary.Uptime),
	})
	if s.End = (format.Position{ID: primary.Stream.ID, Offset: min(s.End.Offset, primary.FormerOffset)}); !r.history.Holds(s.End.Onward(), s.Base) {
		s.Base, s.baseStored = format.Position{}, false
	}
}

func (r *recorder) end(s *stream) {
	s.link.stop()
	r.frame(s)
	s.ended, r.streams = true, slices.DeleteFunc(r.streams, func(other *stream) bool { return other == s })
}

// ripe removes and returns the pending points that can be recovered, up to the first that yet may be.
func (r *recorder) ripe() (points []format.Point) {
	for ; len(r.pending) > 0; r.pending = r.pending[1:] {
		next, possible, there := r.pending[0], true, true
		for i, s := range next.streams {
			position := r.history.Kept(next.Shards[i].Position, next.Time)
			arrived := r.history.Holds(s.End, position)
			possible = possible && r.history.Holds(position, s.Base) && !s.BaseTime.After(next.Time) &&
				(arrived || (!s.ended && r.history.Holds(s.End.Onward(), position))) && (s.baseStored || !s.ended)
			there = there && arrived && s.baseStored
		}
		if possible && !there {
			break
		} else if possible {
			points = append(points, next.Point)
		}
	}
	return points
}

// stalled is why no second has been noted for a while; nil if one has.
func (r *recorder) stalled() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	behind := len(r.pending) > 0 && time.Since(r.pending[0].Time) > stalledAfter &&
		!slices.ContainsFunc(r.streams, func(s *stream) bool { return !s.baseStored })
	switch {
	case behind:
		return backup.ReasonWaitingForServers.Errorf("waiting for a server that can be followed; with min-replicas-to-write only a replica can")
	case r.wholeAt.IsZero() || time.Since(r.wholeAt) < stalledAfter:
		return nil
	}
	return r.lacking
}
