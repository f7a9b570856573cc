package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The argument that stands for standard input, and its name in messages.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// Input is everything that a list of paths holds.
type Input struct {
	// Files are in the order given, each once.
	Files []*File
	// Problems say which paths, and what in the files, could not be read.
	Problems []Problem
	// Unvisited are the sub-directories that were left out because recursive was not set.
	Unvisited []string

	recursive bool
	seen      map[string]bool
	budget    budget
}

// Load reads files, directories and Stdin. From a directory it takes what kubectl does: .yaml, .yml and .json.
func Load(paths []string, recursive bool, stdin io.Reader) *Input {
	input := &Input{recursive: recursive, seen: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			input.read(StdinName, stdin)
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil && strings.Contains(path, "://"):
			input.fail(path, errors.New("URLs are not fetched; pipe the content to -f -"))
		case err == nil && info.IsDir():
			input.loadDirectory(path)
		default:
			input.loadFile(path)
		}
	}
	return input
}

// Documents lists the documents of all files.
func (in *Input) Documents() []*Document {
	var documents []*Document
	for _, file := range in.Files {
		documents = append(documents, file.Documents...)
	}
	return documents
}

func (in *Input) loadDirectory(directory string) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		in.fail(directory, err)
	}
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		switch {
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir() && in.recursive:
			in.loadDirectory(path)
		case entry.IsDir():
			in.Unvisited = append(in.Unvisited, path)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			in.loadFile(path)
		}
	}
}

func (in *Input) loadFile(path string) {
	if real, err := realPath(path); err == nil {
		if in.seen[real] {
			return
		}
		in.seen[real] = true
	}
	file, err := os.Open(path)
	if err != nil {
		in.fail(path, err)
		return
	}
	defer func() { _ = file.Close() }() // nothing was written
	in.read(path, file)
}

func realPath(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (in *Input) read(name string, reader io.Reader) {
	if in.budget.overrun() != "" {
		return // the file that passed the limit has said so
	}
	// Reading stops just past the limit, since a pipe may never end.
	data, err := io.ReadAll(io.LimitReader(reader, int64(maxInputBytes-in.budget.bytes)+1))
	if err != nil {
		in.fail(name, err)
		return
	}
	file := parse(name, data, &in.budget)
	in.Files, in.Problems = append(in.Files, file), append(in.Problems, file.Problems...)
}

func (in *Input) fail(name string, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	in.Problems = append(in.Problems, Problem{Position{File: name}, err.Error()})
}
