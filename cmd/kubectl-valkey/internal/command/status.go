package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
)

const (
	minInterval = 100 * time.Millisecond
	// roundTimeout keeps a watch from hanging, with an old picture, on a connection that has gone silent.
	roundTimeout = time.Minute
	clearScreen  = "\x1b[H\x1b[2J"
)

type statusFlags struct {
	allNamespaces bool
	watch         bool
	interval      time.Duration
	output        outputFormat
}

func statusCommand(cluster *connection) *cobra.Command {
	var flags statusFlags
	command := &cobra.Command{
		Use:   "status [[KIND/]NAME]",
		Short: "Show shards, roles, lag, memory, placement and what blocks progress",
		Long: `Show a ValkeyCluster or a Valkey as a tree, or all of them if none is named. Lag and memory come from
each pod's agent, through the API server. What cannot be read shows as "?", and the cause is given below.

Exit codes: 0 shown, whatever the state; 2 bad usage or no access.`,
		Example: `  kubectl valkey status shop
  kubectl valkey status valkey/sessions --watch
  kubectl valkey status -A -o json`,
		ValidArgsFunction: cluster.completeReference,
		RunE:              func(command *cobra.Command, args []string) error { return flags.run(command, cluster, args) },
	}
	command.Flags().BoolVarP(&flags.allNamespaces, "all-namespaces", "A", false, "show the objects of all namespaces")
	command.Flags().BoolVarP(&flags.watch, "watch", "w", false, "keep reading, and show each change")
	command.Flags().DurationVar(&flags.interval, "interval", 2*time.Second, "time between two readings of --watch")
	flags.output.bind(command)
	return command
}

// statusRound reads once, and writes what it could read even if it fails.
type statusRound func(context.Context, io.Writer) error

func (f *statusFlags) run(command *cobra.Command, cluster *connection, args []string) error {
	var ref live.Reference
	var err error
	switch {
	case f.interval < minInterval:
		err = fmt.Errorf("--interval is %s; give %s or more", f.interval, minInterval)
	case !f.watch && command.Flags().Changed("interval"):
		err = errors.New("--interval has no effect alone; add --watch")
	case len(args) > 0 && f.allNamespaces:
		err = errors.New("a name cannot be looked up in all namespaces; leave out the name, or use -n")
	case len(args) > 0:
		ref, err = live.ParseReference(args)
	}
	if err != nil {
		return err
	}
	s, err := cluster.open(command)
	if err != nil {
		return err
	}
	reader := overview.NewReader(s.Client)
	round := func(ctx context.Context, out io.Writer) error {
		if len(args) == 0 {
			return f.list(ctx, s, reader, out)
		}
		set, err := s.Find(ctx, s.namespace, ref)
		if err != nil {
			return err
		}
		ref.Kind = set.KindName()
		view := reader.Read(ctx, set)
		return f.output.write(out, view, statusText(view))
	}
	if f.watch {
		return f.follow(command, round)
	}
	return round(command.Context(), command.OutOrStdout())
}

func (f *statusFlags) list(ctx context.Context, s *session, reader *overview.Reader, out io.Writer) error {
	namespace, scope := s.namespace, fmt.Sprintf("namespace %q", s.namespace)
	if f.allNamespaces {
		namespace, scope = "", "any namespace"
	}
	sets, err := s.Sets(ctx, namespace)
	if err != nil && len(sets) == 0 {
		return err
	}
	views := reader.ReadAll(ctx, sets)
	text := cmp.Or(statusText(views...), line("no ValkeyCluster or Valkey in %s", scope))
	return errors.Join(err, f.output.write(out, map[string]any{"items": views}, text))
}

// follow polls, since no watch tells of lag or memory. Only a failure of the first round ends it.
func (f *statusFlags) follow(command *cobra.Command, round statusRound) error {
	out := command.OutOrStdout()
	var shown, complaint string
	for first := true; ; first = false {
		var frame strings.Builder
		ctx, cancel := context.WithTimeout(command.Context(), roundTimeout)
		err := round(ctx, &frame)
		cancel()
		if first && frame.Len() == 0 {
			return err
		}
		if frame.Len() > 0 && frame.String() != shown {
			complaint = ""
			if _, err := io.WriteString(out, f.frameStart(out, first)+frame.String()); err != nil {
				return err
			}
		}
		shown = frame.String()
		if err != nil && err.Error() != complaint {
			complaint = err.Error()
			remark(command, "error: %s; still trying", complaint)
		}
		if !sleep(command.Context(), f.interval) {
			return nil
		}
	}
}

// frameStart redraws a terminal, and in a log sets each frame off with its time. JSON is a plain stream.
func (f *statusFlags) frameStart(out io.Writer, first bool) string {
	if f.output == formatJSON {
		return ""
	}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return clearScreen
	}
	heading := line("--- %s", time.Now().Format(time.RFC3339))
	if first {
		return heading
	}
	return "\n" + heading
}
