// Command kubectl-valkey shows and operates the operator's objects, and checks and migrates their manifests.
// It runs alone, or as "kubectl valkey".
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
)

// version is stamped at build time.
var version = "dev"

// exitCode is the error of a command that has already said what is wrong.
type exitCode int

const (
	// exitRefused: the input was read, and an object or a request is refused, or did not finish in time.
	exitRefused exitCode = 1
	// exitUnusable: the input or the cluster could not be read or written, or the command line is wrong.
	exitUnusable exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// softMemoryLimit makes the collector work harder on large input, where it would let the heap double.
const softMemoryLimit = 128 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	// client-go logs some of the errors that it also returns.
	klog.SetLogger(logr.Discard())
	os.Exit(run(context.Background(), arguments(os.Args), os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "kubectl-valkey",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl valkey"},
		Short:         "See and operate Valkey on Kubernetes, and check its manifests",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cluster := newConnection(root)
	root.AddCommand(
		statusCommand(cluster), failoverCommand(cluster), restartCommand(cluster), pauseCommand(cluster), resumeCommand(cluster),
		preflightCommand(cluster), versionCommand(cluster), offline(validateCommand()), offline(migrateCommand()),
	)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.SetArgs(args)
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
