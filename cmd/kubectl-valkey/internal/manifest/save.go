package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Revision is a new text for a file.
type Revision struct {
	File *File
	Text string
}

// Save gives files their new texts, in the encoding that each had. It writes all of them beside
// their originals before it renames any into place, so a full disk or a crash leaves no file half-written.
func Save(revisions []Revision) error {
	var staged []stagedFile
	for _, revision := range revisions {
		file, err := stage(revision)
		if err != nil {
			return fmt.Errorf("%s: %w; no file was changed", revision.File.Name, err)
		}
		defer func() { _ = os.Remove(file.temporary) }() // it is gone if it was renamed
		staged = append(staged, file)
	}
	for done, file := range staged {
		if err := os.Rename(file.temporary, file.target); err != nil {
			return fmt.Errorf("%w; %d of %d files were changed, and another run does the rest", err, done, len(revisions))
		}
	}
	return nil
}

type stagedFile struct{ temporary, target string }

func stage(revision Revision) (stagedFile, error) {
	info, err := os.Stat(revision.File.Name)
	if err != nil {
		return stagedFile{}, err
	}
	if !info.Mode().IsRegular() {
		return stagedFile{}, errors.New("only a regular file can be rewritten in place")
	}
	// The link's target is replaced, so that a symbolic link stays one.
	target, err := realPath(revision.File.Name)
	if err != nil {
		return stagedFile{}, err
	}
	current, err := os.ReadFile(target)
	if err != nil {
		return stagedFile{}, err
	}
	if !bytes.Equal(current, revision.File.raw) {
		return stagedFile{}, errors.New("something else changed it meanwhile")
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), ".kubectl-valkey-*.tmp")
	if err != nil {
		return stagedFile{}, err
	}
	_, err = temporary.WriteString(revision.File.encoding.encode(revision.Text))
	keepOwner(temporary, info)
	if err = errors.Join(err, temporary.Chmod(info.Mode()), temporary.Sync(), temporary.Close()); err != nil {
		return stagedFile{}, errors.Join(err, os.Remove(temporary.Name()))
	}
	return stagedFile{temporary.Name(), target}, nil
}
