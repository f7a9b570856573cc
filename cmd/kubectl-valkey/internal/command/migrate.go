package command

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/rewrite"
)

type migrateFlags struct {
	inputFlags
	inPlace bool
}

func migrateCommand() *cobra.Command {
	var flags migrateFlags
	command := &cobra.Command{
		Use:   "migrate -f FILE|DIR|-",
		Short: "Rewrite manifests to v1alpha2",
		Long: `Rewrite each v1alpha1 object to v1alpha2, and leave comments, order, formatting and other documents
as they are. The result is checked against the operator's own conversion. If any object cannot be
rewritten, nothing is printed or written.

Exit codes: 0 done, 1 an object cannot be rewritten, 2 unreadable input, a failed write or bad usage.`,
		Example: `  kubectl valkey migrate -f cluster.yaml | diff cluster.yaml -
  kubectl valkey migrate -R -f deploy --in-place`,
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.bind(command)
	command.Flags().BoolVarP(&flags.inPlace, "in-place", "i", false, "rewrite the files instead of printing the result")
	return command
}

func (f *migrateFlags) run(command *cobra.Command) error {
	if f.inPlace && slices.Contains(f.paths, manifest.Stdin) {
		return errors.New("--in-place needs files; leave it out to print what comes from standard input")
	}
	if err := checkStdin(f.paths); err != nil {
		return err
	}
	input := f.load(command)
	others, notes := passedOver(input)
	command.PrintErr(problemLines("error", input.Problems), problemLines("note", notes))

	var results []rewrite.Result
	var migrated, current, refusals int
	for _, file := range input.Files {
		result := rewrite.File(file)
		command.PrintErr(problemLines("error", result.Refusals), problemLines("warning", result.Warnings))
		results = append(results, result)
		migrated, current, refusals = migrated+result.Migrated, current+result.Current, refusals+len(result.Refusals)
	}
	if len(input.Problems)+refusals > 0 {
		command.PrintErrln("nothing was migrated")
		if len(input.Problems) > 0 {
			return exitUnusable
		}
		return exitRefused
	}
	if err := f.deliver(command, results); err != nil {
		return err
	}
	if migrated+current == 0 {
		command.PrintErrln(noValkeyObjects(others))
	} else {
		command.PrintErrf("%s migrated, %d already in v1alpha2\n", counted(migrated, "object"), current)
	}
	return nil
}

func (f *migrateFlags) deliver(command *cobra.Command, results []rewrite.Result) error {
	if !f.inPlace {
		stream, err := rewrite.Join(results)
		if err != nil {
			return err
		}
		_, err = io.WriteString(command.OutOrStdout(), stream)
		return err
	}
	var changed []manifest.Revision
	for _, result := range results {
		if result.Text != result.File.Text {
			changed = append(changed, result.Revision)
		}
	}
	if err := manifest.Save(changed); err != nil {
		return err
	}
	for _, revision := range changed {
		command.PrintErr(line("%s: rewritten", revision.File.Name))
	}
	return nil
}
