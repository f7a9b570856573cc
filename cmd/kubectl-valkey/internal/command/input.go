package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

// inputFlags name the manifests that a command reads.
type inputFlags struct {
	paths     []string
	recursive bool
}

func (f *inputFlags) bind(command *cobra.Command) {
	command.Flags().StringSliceVarP(&f.paths, "filename", "f", nil, "file or directory of manifests, or - for standard input; may be repeated")
	command.Flags().BoolVarP(&f.recursive, "recursive", "R", false, "also read the sub-directories of a directory")
	command.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return fmt.Errorf("unexpected argument %q; put -f before each file, or give their directory", args[0])
		case len(f.paths) == 0:
			return errors.New("no input; give -f FILE, -f DIR, or -f - for standard input")
		}
		return nil
	}
}

// checkStdin refuses to read standard input twice, which would give nothing the second time.
func checkStdin(paths ...[]string) error {
	if len(slices.DeleteFunc(slices.Concat(paths...), func(path string) bool { return path != manifest.Stdin })) > 1 {
		return errors.New("standard input can be read only once; give - once")
	}
	return nil
}

// load reads the manifests. No object at all is a problem, as for kubectl: a failed generator must not pass CI.
func (f *inputFlags) load(command *cobra.Command) *manifest.Input {
	input := manifest.Load(f.paths, f.recursive, command.InOrStdin())
	if len(input.Problems) == 0 && !slices.ContainsFunc(input.Documents(), holdsObject) {
		name := strings.Join(f.paths, ", ")
		if name == manifest.Stdin {
			name = manifest.StdinName
		}
		input.Problems = append(input.Problems, manifest.Problem{Position: manifest.Position{File: name}, Message: "no Kubernetes objects found; check the path, or the command that made the input"})
	}
	return input
}

func holdsObject(document *manifest.Document) bool {
	return len(document.Objects) > 0 || manifest.Keys("kind").In(document.Value) != nil
}

// passedOver counts the objects of other kinds, and notes what the user may have expected to be read.
func passedOver(input *manifest.Input) (count int, notes []manifest.Problem) {
	for _, directory := range input.Unvisited {
		notes = append(notes, manifest.Problem{Position: manifest.Position{File: directory}, Message: "sub-directory not read; -R includes it"})
	}
	for _, document := range input.Documents() {
		count += len(document.Others)
		for _, other := range document.Others {
			if other.Content.Kind() == "" {
				notes = append(notes, manifest.Problem{Position: other.Position(nil), Message: "passed over: it has no kind, so kubectl would refuse it"})
			} else if manifest.NamedLikeOurs(other.Content.Kind()) {
				notes = append(notes, manifest.Problem{Position: other.Position(manifest.Keys("apiVersion")), Message: fmt.Sprintf(
					"%s passed over: its apiVersion %q is not in the group valkey.io", other.Content.Kind(), other.Content.APIVersion())})
			}
		}
	}
	return count, notes
}

// noValkeyObjects is the summary of input that holds only other kinds.
func noValkeyObjects(others int) string {
	return "no Valkey objects found; passed over " + counted(others, "other object")
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
