package importer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/source"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
)

// stopLimit is how long the source may refuse writes before a cut-over is given up.
const stopLimit = 10 * time.Second

// errCompared ends the followers after a cut-over.
var errCompared = errors.New("the cut-over is decided")

// cutOver always ends the attempt. Its last write decides it, and whatever fails before that is undone.
func (s *session) cutOver(ctx context.Context, shards source.Shards, generation int64) error {
	// The attempt's own connections know the replicas of when it began.
	t, err := s.dialTarget(ctx)
	if err == nil {
		err = t.importing()
	}
	if err != nil {
		return err
	}
	stops, err := s.source.PlanStops(ctx, shards)
	if err != nil {
		return s.failCutOver(generation, err)
	}
	if err := t.storeCutOver(cutOverRecord{Stops: stops}); err != nil {
		return err
	}
	began, timer := time.Now(), time.AfterFunc(stopLimit, s.stop)
	if err = s.source.StopWrites(ctx, stops); err == nil {
		err = s.drainAndCompare(ctx, t, shards)
	}
	if !timer.Stop() {
		err = fmt.Errorf("the two sides were not compared within %s", stopLimit)
	}
	if err == nil {
		// If this fails, the next attempt reads whether it was written.
		if err := t.storeCutOver(cutOverRecord{Stops: stops, Unstopped: shards.Silent(), Compared: true}); err != nil {
			return err
		}
		slog.Info("the source refuses writes, and the target equals it", "took", time.Since(began))
		s.target.cutOver = t.cutOver
		return errCompared
	}
	if left := s.source.ResumeWrites(ctx, stops); left != nil {
		return s.failCutOver(generation, fmt.Errorf("%w; %w", err, stillStopped(left)))
	}
	return s.failCutOver(generation, fmt.Errorf("%w; the source takes writes again", err))
}

func (im *Importer) failCutOver(generation int64, cause error) error {
	slog.Warn("the cut-over failed", "error", cause)
	im.update(func(report *backup.Report) {
		report.Import.CutOverProblem, report.Import.CutOverGeneration = backup.ProblemOf(cause), generation
	})
	if backup.ReasonSidesDiffer.Is(cause) {
		return fmt.Errorf("%w, since the sides differ", errCopyAgain)
	}
	return errAgain
}

// drainAndCompare ends each stream at an offset whose counts of keys are known. After it the source only deletes what expires or is evicted.
func (s *session) drainAndCompare(ctx context.Context, t *target, shards source.Shards) error {
	for i, f := range s.followers {
		// Under the lock the follower cannot pass the offset before it knows it.
		f.mu.Lock()
		err := s.source.ObservePrimary(ctx, &shards[i])
		f.limit = shards[i].Primary.StreamOffset()
		f.mu.Unlock()
		if err != nil {
			return err
		}
	}
	for slices.ContainsFunc(s.followers, func(f *follower) bool { return f.applied.Load() < f.limit }) {
		if !survey.Sleep(ctx, time.Millisecond) {
			return errors.New("the stream broke off before its end")
		}
	}
	if err := s.checkRoles(ctx, shards); err != nil {
		return err
	}
	if err := compareCounts(t, shards, servers.Info.Databases); err != nil {
		return err
	}
	for i, f := range s.followers {
		if err := s.compareSample(ctx, t, shards[i].Primary, len(shards), f.recent.keys[:]); err != nil {
			return err
		}
	}
	return t.replicateAll()
}

// checkRoles fails if a failover gave another server writes before it was stopped.
func (s *session) checkRoles(ctx context.Context, shards source.Shards) error {
	now, err := s.source.Locate(ctx)
	if err != nil {
		return err
	}
	moved := !slices.EqualFunc(now, shards, func(a, b source.Shard) bool { return a.Primary.Address == b.Primary.Address && a.Slots.Equal(b.Slots) })
	for i, shard := range shards {
		moved = moved || shard.Primary.ID() != *s.followers[i].id.Load()
		for _, replica := range shards[i : i+1].Servers()[1:] {
			if err := s.source.Ask(ctx, replica.Address, func(conn *resp.Conn) error {
				info, err := conn.Info("replication")
				moved = moved || info.Primary()
				return err
			}); err != nil {
				return err
			}
		}
	}
	if moved {
		return errors.New("the source failed over in the middle of the cut-over")
	}
	return nil
}

func stillStopped(stops []source.Stop) error {
	return backup.ReasonSourceUnreachable.Errorf("some of the source's servers may still refuse writes; to undo that, %s", source.Undo(stops))
}

// undoCutOver is for one that was begun and not decided, by this pod or an earlier one. It goes on without a server that is no primary, which may never answer again.
func (im *Importer) undoCutOver(ctx context.Context, t *target) error {
	if len(t.cutOver.Stops) == 0 {
		return nil
	}
	if left := im.source.ResumeWrites(ctx, t.cutOver.Stops); left != nil {
		shards, err := im.source.Locate(ctx)
		if err != nil || slices.ContainsFunc(left, func(stop source.Stop) bool {
			return slices.ContainsFunc(shards, func(shard source.Shard) bool { return shard.Primary.Address == stop.Address })
		}) {
			return stillStopped(left)
		}
		_ = im.failCutOver(im.lastRequest().Generation, stillStopped(left)) // this attempt can go on
	}
	return t.storeCutOver(cutOverRecord{})
}

func (im *Importer) reportCompared(t *target) error {
	if err := t.Replicate(); err != nil {
		return err
	}
	im.update(func(report *backup.Report) {
		progress := &report.Import
		report.Problem, progress.Copied, progress.Compared, progress.Undo, progress.Unstopped = nil, true, true, source.Undo(t.cutOver.Stops), t.cutOver.Unstopped
	})
	return nil
}
