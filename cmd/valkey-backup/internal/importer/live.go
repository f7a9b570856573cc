package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	watchEvery = 500 * time.Millisecond
	// inSyncLag is the most by which a target that is InSync is behind.
	inSyncLag = 5 * time.Second
)

// session is one attempt at following a source.
type session struct {
	*Importer
	target    *target
	followers []*follower
	// stop ends the attempt, and any wait on either side.
	stop context.CancelFunc
	// goal is the source's offsets as of goalTime. The target has every write from before caughtUp.
	goal               []int64
	goalTime, caughtUp time.Time
}

// copyAndFollow goes on from the stored positions if it can. It returns nil after a cut-over.
func (im *Importer) copyAndFollow(ctx context.Context, t *target, shards source.Shards) error {
	stored := t.storedPositions(shards)
	if stored == nil {
		if err := im.begin(ctx, t, shards, true); err != nil {
			return err
		}
		stored = make([][]position, len(shards))
	}
	following, stop := context.WithCancel(ctx)
	defer stop()
	s := &session{Importer: im, target: t, stop: stop}
	all, following := errgroup.WithContext(following)
	for i := range shards {
		f := im.newFollower(i, shards, stored[i])
		s.followers = append(s.followers, f)
		all.Go(func() error { return f.run(following, t.found) })
	}
	all.Go(func() error { return s.watch(following) })
	switch err := all.Wait(); {
	case errors.Is(err, errCompared):
		return im.reportCompared(t)
	case errors.Is(err, errCopyAgain):
		return errors.Join(err, t.spoil())
	default:
		return err
	}
}

// watch reports the progress, ends the attempt when either side changes, and cuts over when that is asked.
func (s *session) watch(ctx context.Context) error {
	for watched := (time.Time{}); survey.Sleep(ctx, 10*time.Millisecond); {
		loaded := !slices.ContainsFunc(s.followers, func(f *follower) bool { return f.applied.Load() < 0 })
		if time.Since(watched) < watchEvery && loaded == s.target.copied {
			continue
		}
		if watched = time.Now(); loaded && !s.target.copied {
			if err := s.target.onRecords("HSET", fieldCopied, "true"); err != nil {
				return err
			}
			s.target.copied = true
		}
		if err := s.unchanged(ctx, s.target); err != nil {
			return err
		}
		shards, err := s.source.Survey(ctx)
		if err != nil { // a server that is only slow must not cost a copy, and the link to one that is gone fails
			s.update(func(report *backup.Report) { report.Problem, report.Import.InSync = backup.ProblemOf(err), false })
			continue
		}
		if err := s.compareShape(shards, loaded); err != nil {
			return err
		}
		if request := s.lastRequest(); s.measure(ctx, shards, watched, loaded) && request.Step == backup.StepCutOver && request.Settled {
			return s.cutOver(ctx, shards, request.Generation)
		}
	}
	return ctx.Err()
}

// compareShape lets a snapshot be loaded to its end in spite of a failover, since the new primary may well continue it.
func (s *session) compareShape(shards source.Shards, loaded bool) error {
	if !slices.EqualFunc(shards, s.followers, func(shard source.Shard, f *follower) bool { return shard.Slots.Equal(f.shard.Slots) }) {
		return fmt.Errorf("%w, since the source has moved slots", errCopyAgain)
	}
	for i, f := range s.followers {
		servers := shards[i : i+1].Servers()
		followed := slices.IndexFunc(servers, func(server source.Server) bool { return server.Address == f.from.Address })
		if followed >= 0 && servers[followed].Info["shutdown_in_milliseconds"] != "" {
			f.confirms.Store(true)
		}
		if id := f.id.Load(); loaded && (followed < 0 || *id != shards[i].Primary.ID() || *id != servers[followed].ID() || (followed > 0 && !servers[followed].LinkUp())) {
			return errAgain
		}
	}
	return nil
}

// measure reports whether the target soon had all that the source had at the survey.
func (s *session) measure(ctx context.Context, shards source.Shards, surveyed time.Time, loaded bool) (current bool) {
	behind := func(offsets []int64) (bytes int64) {
		for i, offset := range offsets {
			bytes += max(0, offset-s.followers[i].applied.Load())
		}
		return bytes
	}
	var offsets []int64
	for _, shard := range shards {
		offsets = append(offsets, shard.Primary.StreamOffset())
	}
	lagBytes := behind(offsets)
	for loaded && behind(offsets) > 0 && time.Since(surveyed) < watchEvery/2 && survey.Sleep(ctx, time.Millisecond) {
	}
	if current = loaded && behind(offsets) == 0; current {
		s.goal, s.goalTime, s.fruitless = offsets, surveyed, 0
	}
	if s.goal == nil || behind(s.goal) == 0 {
		s.goal, s.goalTime, s.caughtUp = offsets, surveyed, cmp.Or(s.goalTime, surveyed)
	}
	s.update(func(report *backup.Report) {
		progress := &report.Import
		if report.Problem, progress.Copied = nil, loaded; loaded {
			progress.Lag, progress.LagBytes = time.Since(s.caughtUp), lagBytes
			progress.InSync = current || (progress.InSync && progress.Lag < inSyncLag)
			report.Summary = "following the source"
		}
		if slices.ContainsFunc(s.followers, func(f *follower) bool { return f.moduleData.Load() }) {
			progress.ModuleData = true
		}
	})
	return current
}
