package recovery

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
	"valkey.io/valkey-operator/controllers/topology"
)

// route is the files that make up one moment of a source.
type route struct {
	source
	// title names the moment for people.
	title  string
	shards []shardRoute
}

// shardRoute is a snapshot, and the frames that lead from it to the moment.
type shardRoute struct {
	slots    topology.Slots
	manifest format.Manifest
	snapshot format.Snapshot
	frames   []frameRef
}

// frameRef is a frame in a segment, of which the bytes from one offset up to another are wanted.
type frameRef struct {
	format.Frame
	segment  string
	at       int64
	from, to int64
	// doubtful is the first second that may need it.
	doubtful time.Time
}

// segment is a header, or why it cannot be read.
type segment struct {
	name string
	format.Header
	framesAt int64
	damage   error
}

func (r *route) size() (bytes int64) {
	for _, shard := range r.shards {
		bytes += shard.snapshot.Size
		for _, frame := range shard.frames {
			bytes += frame.Size
		}
	}
	return bytes
}

func (r *route) checkSlots() error {
	var all topology.Slots
	for _, shard := range r.shards {
		all = all.Union(shard.slots)
	}
	if !all.Equal(topology.AllSlots()) {
		return backup.ReasonFileDamaged.Errorf("%s is damaged: it lacks the slots %s", r.title, topology.AllSlots().Without(all))
	}
	return nil
}

// instead adds to the error of a file what could be recovered without it, given the first moment that needs it.
func (s source) instead(err error, doubtful time.Time) error {
	if !backup.ReasonFileDamaged.Is(err) && !backup.ReasonFileMissing.Is(err) {
		return err
	}
	return fmt.Errorf("%w; %s", err, suggest(s.Index.Windows, s.Backups(), doubtful))
}

func (s source) routeOf(m format.Manifest) *route {
	r := &route{source: s, title: fmt.Sprintf("the backup %s of %s", m.ID(), s.name)}
	for _, snapshot := range m.Snapshots {
		r.shards = append(r.shards, shardRoute{slots: snapshot.Slots.Slots, manifest: m, snapshot: snapshot})
	}
	return r
}

func (s source) routeTo(ctx context.Context, second time.Time) (*route, error) {
	point, last, err := s.findPoint(ctx, second)
	if err != nil {
		return nil, err
	}
	r, oldest := &route{source: s, title: fmt.Sprintf("%s as of %s", s.name, show(second))}, second
	var ends []format.Position
	for _, shard := range point.Shards {
		end := s.Index.History.Kept(shard.Position, second)
		next, found := s.baseOf(end, second)
		if !found {
			return nil, s.instead(cmp.Or(s.damage(""), backup.ReasonFileMissing.Errorf("the snapshot that the slots %s start from is missing", shard.Slots)), second)
		}
		if next.slots = shard.Slots.Slots; next.manifest.Start.Before(oldest) {
			oldest = next.manifest.Start
		}
		r.shards, ends = append(r.shards, next), append(ends, end)
	}
	var segments []segment
	if err := s.scan(ctx, oldest, func(next segment) bool {
		// Of the points only the last one's time is needed, and a day has 86,400.
		if n := len(next.Points); n > 0 {
			next.Points = []format.Point{{Time: next.Points[n-1].Time}}
		}
		segments = append(segments, next)
		return next.name < last
	}); err != nil {
		return nil, err
	}
	for i := range r.shards {
		if err := s.link(&r.shards[i], ends[i], segments); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// findPoint also names the segment that has it.
func (s source) findPoint(ctx context.Context, second time.Time) (point format.Point, name string, err error) {
	var earlier time.Time
	var damage error
	if err := s.scan(ctx, second, func(next segment) bool {
		damage = cmp.Or(damage, next.damage)
		for _, point = range next.Points {
			if name = next.name; !point.Time.Before(second) {
				return false
			}
			earlier, damage = point.Time, nil
		}
		return true
	}); err != nil || point.Time.Equal(second) {
		return point, name, err
	}
	if earlier.IsZero() {
		earlier = second.Add(-format.ClockSkew)
	}
	return point, "", s.instead(cmp.Or(damage, backup.ReasonFileMissing.Errorf("no segment in %s has the second %s", s.URL(format.StreamDir), show(second))), earlier.Add(time.Second))
}

// baseOf is the newest snapshot from which a position came about.
func (s source) baseOf(end format.Position, second time.Time) (shardRoute, bool) {
	for _, m := range slices.Backward(s.Manifests) {
		for _, snapshot := range m.Snapshots {
			if !snapshot.Time.After(second) && s.Index.History.Holds(end, snapshot.Position) {
				return shardRoute{manifest: m, snapshot: snapshot}, true
			}
		}
	}
	return shardRoute{}, false
}

// link finds the frames from a shard's snapshot to a position. They may overlap, where an archiver went on from an older index.
func (s source) link(shard *shardRoute, end format.Position, segments []segment) error {
	lineage, offset := s.Index.History.Lineage(end), shard.snapshot.Offset
	doubtful, sound := shard.snapshot.Time, shard.snapshot.Time
	var damage error
	for _, next := range segments {
		at := next.framesAt
		damage = cmp.Or(damage, next.damage)
		for _, frame := range next.Frames {
			if i := slices.IndexFunc(lineage, func(p format.Position) bool { return p.ID == frame.End.ID }); i >= 0 {
				if to := min(frame.End.Offset, lineage[i].Offset); frame.Start <= offset && offset < to {
					shard.frames = append(shard.frames, frameRef{Frame: frame, segment: next.name, at: at, from: offset, to: to, doubtful: doubtful})
					offset, damage, sound = to, nil, doubtful
				}
			}
			at += frame.Size
		}
		if len(next.Points) > 0 && next.Points[0].Time.After(shard.snapshot.Time) {
			doubtful = next.Points[0].Time.Add(time.Second)
		}
	}
	if offset < end.Offset {
		return s.instead(cmp.Or(damage, backup.ReasonFileMissing.Errorf("a segment is missing from %s, soon after %s", s.URL(format.StreamDir), show(sound))), sound)
	}
	return nil
}

// scan visits the headers of the segments that were sealed since a time, in order, for as long as visit returns true.
func (s source) scan(ctx context.Context, since time.Time, visit func(segment) bool) error {
	var batch []segment
	flush := func() (more bool, err error) {
		var reads errgroup.Group
		for i := range batch {
			reads.Go(func() error { return s.readHeader(ctx, &batch[i]) })
		}
		err = reads.Wait()
		more, batch = err == nil && !slices.ContainsFunc(batch, func(next segment) bool { return !visit(next) }), nil
		return more, err
	}
	for name, err := range s.Files(ctx, format.StreamDir, format.StreamDir+format.Stamp(since.Add(-format.ClockSkew))) {
		if err != nil {
			return err
		}
		if batch = append(batch, segment{name: name}); len(batch) == 4*store.AtOnce {
			if more, err := flush(); !more {
				return err
			}
		}
	}
	_, err := flush()
	return err
}

// readHeader keeps damage for later, since the moment may not need this segment.
func (s source) readHeader(ctx context.Context, into *segment) error {
	file, err := s.Get(ctx, into.name, 0, 0)
	if err == nil {
		defer func() { _ = file.Close() }()
		into.Header, into.framesAt, err = format.ReadHeader(s.URL(into.name), file)
	}
	if backup.ReasonFileDamaged.Is(err) || backup.ReasonFileMissing.Is(err) {
		into.Header, into.damage, err = format.Header{}, err, nil
	}
	return err
}
