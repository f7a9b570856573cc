package command

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/controllers/render"
)

// Arguments reach the audit log, and a terminal echoes its input, so the password goes ahead in a file that is read once.
// The dot keeps the shell from dropping a line break at its end.
const (
	storePassword = `umask 077; read -r p && echo "$p" >"$0"`
	runCLI        = `p=$(base64 -d "$0"; echo .); rm -f "$0"; export VALKEYCLI_AUTH="${p%.}" REDISCLI_AUTH="${p%.}"; exec valkey-cli "$@"`
)

func cliCommand(cluster *connection) *cobra.Command {
	var login, node string
	command := &cobra.Command{
		Use:   "cli [KIND/]NAME [-- ARGUMENT...]",
		Short: "Open valkey-cli on a server, logged in",
		Long: `Run valkey-cli in the primary's pod, with TLS where that is on. In a cluster it starts at the first shard, and follows
redirects. It logs in as the user default or, if that is off, as the first other user. Arguments after -- go to valkey-cli.
It needs the rights to read that user's Secret, and to exec in the pod.`,
		Example: `  kubectl valkey cli shop
  kubectl valkey cli shop --login admin -- CONFIG GET maxmemory`,
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			var rest []string
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				args, rest = args[:dash], args[dash:]
			}
			s, set, err := cluster.find(command, args)
			if err != nil {
				return err
			}
			return s.runCLI(command, set, login, node, rest)
		},
	}
	command.Flags().StringVar(&login, "login", "", "the Valkey user to log in as")
	command.Flags().StringVar(&node, "node", "", "the ValkeyNode to connect to, in place of the primary")
	return command
}

func (s *session) runCLI(command *cobra.Command, set v1alpha2.NodeSet, login, node string, rest []string) error {
	ctx := command.Context()
	pod, err := s.serverPod(command, set, node)
	if err != nil {
		return err
	}
	user, password, err := s.Login(ctx, set, login)
	if err != nil {
		return err
	}
	file := path.Join(agent.RunDir, "cli-"+rand.Text())
	// A container runtime can drop input that ends at once, so this one stays open.
	open, end := io.Pipe()
	defer func() { _ = end.Close() }()
	if err := s.Exec(ctx, s.namespace, pod, []string{"sh", "-c", storePassword, file}, remotecommand.StreamOptions{
		Stdin: io.MultiReader(strings.NewReader(base64.StdEncoding.EncodeToString(password)+"\n"), open), Stderr: command.ErrOrStderr(),
	}); err != nil {
		return fmt.Errorf("pod %s: %w", pod, err)
	}

	streams := remotecommand.StreamOptions{Stdin: command.InOrStdin(), Stdout: command.OutOrStdout(), Stderr: command.ErrOrStderr()}
	in, _ := streams.Stdin.(*os.File)
	out, _ := streams.Stdout.(*os.File)
	if term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd())) {
		before, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(in.Fd()), before) }()
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, &firstSize{terminal: out}
	}
	err = s.Exec(ctx, s.namespace, pod, slices.Concat([]string{"sh", "-c", runCLI, file}, cliFlags(set, user), rest), streams)
	if _, ran := errors.AsType[utilexec.CodeExitError](err); ran {
		return exitRefused
	}
	return err
}

func cliFlags(set v1alpha2.NodeSet, user string) []string {
	// With -e, an error reply to a command in the arguments ends in a failure.
	flags := []string{"-e", "--user", user}
	if render.ModeOfSet(set) == agent.ModeCluster {
		flags = append(flags, "-c")
	}
	if render.ClientsUseTLS(set) {
		file := func(name string) string { return path.Join(agent.TLSDir, name) }
		flags = append(flags, "--tls", "--cacert", file(agent.CAFile), "--cert", file(agent.CertFile), "--key", file(agent.KeyFile))
	}
	return flags
}

// serverPod is the pod of the named member, or else of a primary.
func (s *session) serverPod(command *cobra.Command, set v1alpha2.NodeSet, node string) (string, error) {
	switch set := set.(type) {
	case *v1alpha2.Valkey:
		node = cmp.Or(node, set.Status.Primary)
	case *v1alpha2.ValkeyCluster:
		for _, shard := range set.Status.Topology {
			node = cmp.Or(node, shard.Primary)
		}
	}
	if node == "" {
		return "", refuse(command, "%s has no primary yet; see kubectl valkey status, or choose a server with --node", live.Name(set))
	}
	nodes, err := s.Nodes(command.Context(), set)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(nodes, func(member v1alpha2.ValkeyNode) bool { return member.Name == node })
	if i < 0 || nodes[i].Status.PodName == "" {
		return "", refuse(command, "%s has no ValkeyNode %s with a pod; kubectl valkey status lists them", live.Name(set), node)
	}
	return nodes[i].Status.PodName, nil
}

// firstSize tells the pod once how large the terminal is.
type firstSize struct {
	terminal *os.File
	told     bool
}

func (f *firstSize) Next() *remotecommand.TerminalSize {
	width, height, err := term.GetSize(int(f.terminal.Fd()))
	if f.told || err != nil {
		return nil
	}
	f.told = true
	return &remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}
}
