package supervisor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"valkey.io/valkey-operator/api/agent"
)

// copySuffix marks a copy that is not in place yet.
const copySuffix = ".copy"

// ownData replaces the files that the server writes in place with copies of its own, where another user left them.
// Upstream's servers run as root, and not every volume heeds fsGroup. A snapshot is only ever read or renamed over.
func (p *pod) ownData() error {
	err := ownFile(p.path(agent.DataDir, nodesFile))
	if err == nil {
		err = ownFolder(p.path(agent.DataDir, aofDir))
	}
	if err == nil {
		err = checkWritable(p.path(agent.DataDir))
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("user %d may not write to the volume; chown its files, or set podSecurityContext.runAsUser to their owner: %w", os.Getuid(), err)
	} else if err != nil {
		return fmt.Errorf("copying the files that another user left on the volume: %w", err)
	}
	return nil
}

func ownFile(path string) error {
	if !foreign(path) {
		return nil
	}
	if err := copyFile(path, path+copySuffix); err != nil {
		return err
	}
	return os.Rename(path+copySuffix, path)
}

// ownFolder can be cut off at any step: the original stays whole until its copy is.
func ownFolder(dir string) error {
	copied := dir + copySuffix
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.Rename(copied, dir); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	} else if err != nil {
		return err
	}
	own := !errors.Is(checkWritable(dir), fs.ErrPermission)
	for _, entry := range entries {
		own = own && !foreign(filepath.Join(dir, entry.Name()))
	}
	if own {
		return nil
	}

	slog.Info("copying the append-only files, which belong to another user")
	if err := copyFolder(dir, entries, copied); err != nil {
		// Part of a copy would only keep the volume full.
		return errors.Join(err, os.RemoveAll(copied))
	}
	aside := dir + ".replaced-" + time.Now().UTC().Format("20060102T150405")
	if err := os.Rename(dir, aside); err != nil {
		return errors.Join(err, os.RemoveAll(copied))
	}
	if err := os.Rename(copied, dir); err != nil {
		return err
	}
	if err := syncFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if os.RemoveAll(aside) != nil {
		slog.Warn("the originals are no longer used, and only their owner can delete them", "folder", aside)
	}
	return nil
}

func copyFolder(dir string, entries []fs.DirEntry, copied string) error {
	if err := os.RemoveAll(copied); err != nil {
		return err
	}
	if err := os.Mkdir(copied, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			if err := copyFile(filepath.Join(dir, entry.Name()), filepath.Join(copied, entry.Name())); err != nil {
				return err
			}
		}
	}
	return syncFolder(copied)
}

// copyFile keeps the time of the last change, by which appendFileName tells the newest manifest.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(target, source)
	return errors.Join(copyErr, os.Chtimes(to, time.Time{}, info.ModTime()), target.Sync(), target.Close())
}

// foreign reports a file that exists, and that we may not write to.
func foreign(path string) bool {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

// checkWritable tries it, since a network volume may enforce other permissions than it shows. It reports only a lack of those.
func checkWritable(dir string) error {
	file, err := os.CreateTemp(dir, "temp-write-")
	if errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return nil //nolint:nilerr // a full volume is reported by the write that needs the room
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
