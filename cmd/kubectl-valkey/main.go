// Command kubectl-valkey checks and migrates the operator's manifests. It runs alone, or as "kubectl valkey".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// version is stamped at build time.
var version = "dev"

// exitCode is the error of a command that has already said what is wrong.
type exitCode int

const (
	// exitRefused: the input was read, and an object is refused or cannot be migrated.
	exitRefused exitCode = 1
	// exitUnusable: the input could not be read or written, or the command line is wrong.
	exitUnusable exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "kubectl-valkey",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl valkey"},
		Short:         "Check and migrate the manifests of the Valkey operator",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(validateCommand(), migrateCommand(), versionCommand())
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, reported := errors.AsType[exitCode](err); reported {
		return int(code)
	}
	root.PrintErrln("error:", err)
	return int(exitUnusable)
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, which is that of the operator whose rules are built in",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "kubectl valkey version", version)
			return err
		},
	}
}
