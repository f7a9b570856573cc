package archiver

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
)

// oldestKept is the backup before which everything may go, given all backups, oldest first.
// It is never later than the newest, or than the one from which the second of the cutoff is recovered.
func oldestKept(backups []format.Manifest, windows []backup.Window, cutoff time.Time) (kept format.Manifest, found bool) {
	i := slices.IndexFunc(backups, func(m format.Manifest) bool { return m.End.After(cutoff) })
	if i < 0 {
		i = len(backups) - 1
	} else if len(windows) > 0 && windows[len(windows)-1].End.After(cutoff) {
		i--
	}
	if i < 0 {
		return kept, false
	}
	return backups[i], true
}

// prune shortens the windows before it deletes, so that the index never promises what is gone.
func (a *Archiver) prune(ctx context.Context) error {
	var catalog store.Catalog
	a.locked(func() { catalog = a.catalog })
	now := time.Now()
	// A shard that went on from before a backup's snapshot is recovered from an earlier one.
	bases := slices.DeleteFunc(catalog.Backups(), func(m format.Manifest) bool {
		return slices.ContainsFunc(m.Snapshots, func(s format.Snapshot) bool { return catalog.Index.History.Kept(s.Position, now) != s.Position })
	})
	kept, found := oldestKept(bases, catalog.Index.Windows, now.Add(-a.settings.Retention))
	if a.settings.Retention == 0 || !found {
		return nil
	}
	// What others are deleted in favour of must still be there.
	for _, snapshot := range kept.Snapshots {
		if _, err := a.folder.Read(ctx, kept.Dir+snapshot.File, snapshot.Size-1, 1); err != nil {
			return err
		}
	}
	first, stream := kept.End.Truncate(time.Second).Add(time.Second), kept.Start.Add(-format.ClockSkew)
	if err := a.updateIndex(ctx, func(index *format.Index) {
		index.Windows = slices.DeleteFunc(index.Windows, func(w backup.Window) bool { return w.End.Before(first) })
		if len(index.Windows) > 0 && index.Windows[0].Start.Before(first) {
			index.Windows[0].Start = first
		}
		index.History = slices.DeleteFunc(index.History, func(p format.Promotion) bool { return p.Time.Before(stream) })
	}); err != nil {
		return err
	}
	a.locked(func() {
		a.catalog.Manifests = slices.DeleteFunc(slices.Clone(a.catalog.Manifests), func(m format.Manifest) bool { return m.Start.Before(kept.Start) })
	})
	for dir, before := range map[string]time.Time{format.BackupsDir: kept.Start, format.BasesDir: kept.Start, format.StreamDir: stream} {
		if err := a.remove(ctx, dir, format.Stamp(before)); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes the files of a folder whose names sort before one. A manifest sorts before its snapshots, and so goes first.
func (a *Archiver) remove(ctx context.Context, dir, before string) error {
	var deletes errgroup.Group
	if deletes.SetLimit(1); dir == format.StreamDir {
		deletes.SetLimit(store.AtOnce)
	}
	for name, err := range a.folder.Files(ctx, dir, "") {
		if err == nil && name >= dir+before {
			break
		}
		deletes.Go(func() error {
			if err != nil {
				return err
			}
			return a.folder.Delete(ctx, name)
		})
	}
	return deletes.Wait()
}
