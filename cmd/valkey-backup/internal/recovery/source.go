package recovery

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/store"
)

// source is the folder of one object.
type source struct {
	store.Folder
	store.Catalog
	// name is what bootstrap.recovery.source would say to choose it.
	name string
}

// life is its owner, and the first and last moment of which it has anything.
func (s source) life() (owner backup.Owner, first, last time.Time) {
	var times []time.Time
	for _, m := range s.Backups() {
		owner, times = m.Source, append(times, m.Start, m.End)
	}
	for _, w := range s.Index.Windows {
		owner, times = s.Index.Source, append(times, w.Start, w.End)
	}
	if len(times) == 0 {
		return owner, first, last
	}
	return owner, slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

// findSources reads the folders that a name stands for, oldest first. Objects that replaced one another count as one.
func findSources(ctx context.Context, root store.Folder, name string) (sources []source, err error) {
	names := []string{name}
	if !strings.Contains(name, "/") {
		if names, err = folders(ctx, root, name+"/"); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		s := source{Folder: root.In(name), name: name}
		if s.Catalog, err = s.Folder.Catalog(ctx); err != nil {
			return nil, err
		}
		if _, first, _ := s.life(); !first.IsZero() {
			sources = append(sources, s)
		} else if err := s.damage(""); err != nil {
			return nil, err
		}
	}
	if len(sources) == 0 {
		others, _ := folders(ctx, root, "") // only a hint
		return nil, backup.ReasonBackupNotFound.Errorf("%s holds no backup; check source and s3.prefix, under which are: %s", root.In(name).URL(""), cmp.Or(strings.Join(others, ", "), "no folders"))
	}
	slices.SortFunc(sources, func(a, b source) int {
		_, first, _ := a.life()
		_, other, _ := b.life()
		return first.Compare(other)
	})
	return sources, checkOneObject(sources)
}

func folders(ctx context.Context, root store.Folder, dir string) (names []string, err error) {
	for name, err := range root.Folders(ctx, dir) {
		if err != nil {
			return nil, err
		}
		names = append(names, strings.TrimSuffix(name, "/"))
	}
	return names, nil
}

// checkOneObject keeps a recovery from taking the data of another object with the same name and prefix, as in staging.
func checkOneObject(sources []source) error {
	var choices []string
	var previous backup.Owner
	var previousEnd time.Time
	distinct := false
	for i, s := range sources {
		owner, first, last := s.life()
		distinct = distinct || (i > 0 && (owner.Namespace != previous.Namespace || first.Before(previousEnd)))
		choices = append(choices, fmt.Sprintf("%s (namespace %s, %s to %s)", s.name, owner.Namespace, show(first), show(last)))
		previous, previousEnd = owner, last
	}
	if distinct {
		return backup.ReasonSourceAmbiguous.Errorf("several objects have had that name; set source to one of: %s", strings.Join(choices, ", "))
	}
	return nil
}

// damage is the error of the first damaged file whose name sorts after one; nil if there is none. The index sorts last.
func (s source) damage(after string) error {
	for _, name := range slices.Sorted(maps.Keys(s.Damaged)) {
		if name > after && !strings.HasPrefix(name, format.BasesDir) {
			return s.Damaged[name]
		}
	}
	return nil
}

// resolve finds what the spec asks for.
func resolve(ctx context.Context, root store.Folder, wanted backup.Recovery) (*route, error) {
	sources, err := findSources(ctx, root, wanted.Source)
	switch {
	case err != nil:
		return nil, err
	case wanted.Backup != "":
		return namedBackup(sources, wanted.Backup)
	case wanted.TargetTime.IsZero():
		return sources[len(sources)-1].latest(ctx)
	}
	second := wanted.TargetTime.Truncate(time.Second)
	var windows []backup.Window
	var backups []format.Manifest
	for _, s := range sources {
		if slices.ContainsFunc(s.Index.Windows, func(w backup.Window) bool { return !second.Before(w.Start) && !second.After(w.End) }) {
			return s.routeTo(ctx, second)
		}
		if err := s.Damaged[format.IndexFile]; err != nil {
			return nil, fmt.Errorf("%w; %s", err, suggest(nil, s.Backups(), second))
		}
		windows, backups = append(windows, s.Index.Windows...), append(backups, s.Backups()...)
	}
	message := suggest(windows, backups, second)
	if i := slices.IndexFunc(windows, func(w backup.Window) bool { return w.Start.After(second) }); i >= 0 {
		message += "; the nearest later targetTime is " + show(windows[i].Start)
	}
	return nil, backup.ReasonTimeNotRecoverable.Errorf("%s is in no window of the archive; %s", show(second), message)
}

func namedBackup(sources []source, name string) (*route, error) {
	var found *route
	var matches, all []string
	for _, s := range sources {
		for _, m := range s.Backups() {
			if all = append(all, cmp.Or(m.Name, m.ID())); m.Name == name || m.ID() == name {
				found, matches = s.routeOf(m), append(matches, m.ID())
			}
		}
		for dir, err := range s.Damaged {
			if strings.HasSuffix(dir, "Z-"+name+"/") || dir == format.BackupsDir+name+"/" {
				return nil, fmt.Errorf("%w; %s", err, suggest(s.Index.Windows, s.Backups(), time.Now()))
			}
		}
	}
	switch slices.Reverse(all); {
	case len(matches) > 1:
		return nil, backup.ReasonSourceAmbiguous.Errorf("several backups are called %s; set backup to one of: %s", name, strings.Join(matches, ", "))
	case found == nil:
		return nil, backup.ReasonBackupNotFound.Errorf("the store has no complete backup called %s; newest first, it has: %s", name, cmp.Or(strings.Join(all, ", "), "none"))
	}
	return found, nil
}

// latest never settles for older data because a file that describes newer data is damaged or missing.
func (s source) latest(ctx context.Context) (*route, error) {
	var newest format.Manifest
	if backups := s.Backups(); len(backups) > 0 {
		newest = backups[len(backups)-1]
	}
	if windows := s.Index.Windows; len(windows) > 0 && windows[len(windows)-1].End.After(newest.Start) {
		return s.routeTo(ctx, windows[len(windows)-1].End)
	}
	err := s.damage(newest.Dir)
	if err == nil && s.Index.Version == 0 {
		for _, listErr := range s.Files(ctx, format.StreamDir, "") {
			err = cmp.Or(listErr, backup.ReasonFileMissing.Errorf("%s is missing, and without it the archive cannot be read", s.URL(format.IndexFile)))
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, suggest(nil, s.Backups(), time.Now()))
	}
	return s.routeOf(newest), nil
}

// suggest names the latest thing before a time that can be recovered.
func suggest(windows []backup.Window, backups []format.Manifest, before time.Time) string {
	var second time.Time
	for _, w := range windows {
		if w.Start.Before(before) {
			second = slices.MinFunc([]time.Time{w.End, before.Add(-1).Truncate(time.Second)}, time.Time.Compare)
		}
	}
	for _, m := range slices.Backward(backups) {
		if m.End.Before(before) && m.Start.After(second) {
			return fmt.Sprintf("the nearest earlier backup is %s, of %s", m.ID(), show(m.Start))
		}
	}
	if second.IsZero() {
		return "nothing earlier can be recovered"
	}
	return "the nearest earlier targetTime is " + show(second)
}

func show(t time.Time) string { return t.UTC().Format(time.RFC3339) }
