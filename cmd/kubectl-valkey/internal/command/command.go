// Package command holds the verbs of kubectl-valkey.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// exitCode is the error of a command that has already said what is wrong.
type exitCode int

const (
	// exitRefused: the input was read, and an object or a request is refused, or did not finish in time.
	exitRefused exitCode = 1
	// exitUnusable: the input or the cluster could not be read or written, or the command line is wrong.
	exitUnusable exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// Run carries out a command line, which begins with the name of the program, and returns the exit code.
func Run(ctx context.Context, version string, argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:               "kubectl-valkey",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl valkey"},
		Short:             "See and operate Valkey on Kubernetes, and check its manifests",
		Version:           version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: checkOutput,
	}
	cluster := newConnection(root)
	root.AddCommand(
		statusCommand(cluster), cliCommand(cluster), connectCommand(cluster), failoverCommand(cluster), restartCommand(cluster), pauseCommand(cluster), resumeCommand(cluster),
		backupCommand(cluster), backupsCommand(cluster), restoreCommand(cluster), importCommand(cluster),
		preflightCommand(cluster), versionCommand(cluster), offline(validateCommand()), offline(migrateCommand()),
	)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.SetArgs(arguments(argv))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	explainPluginCompletion(root)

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
