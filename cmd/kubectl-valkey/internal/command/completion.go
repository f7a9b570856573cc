package command

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
)

// completerName is the program that kubectl runs to complete this plugin's arguments.
const completerName = "kubectl_complete-valkey"

// arguments lets a link with the completer's name stand in for the script that plugins otherwise need.
func arguments(argv []string) []string {
	if strings.TrimSuffix(filepath.Base(argv[0]), ".exe") == completerName {
		return append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	}
	return argv[1:]
}

func explainPluginCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd("completion")
	completion, _, _ := root.Find([]string{"completion"})
	completion.Long = `Print a script that completes the command kubectl-valkey. Each shell's help says how to load it.

To complete "kubectl valkey", load kubectl's own completion and put a link on your PATH:

  ln -s kubectl-valkey "$(dirname "$(command -v kubectl-valkey)")/` + completerName + `"`
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	// It fails only for a flag that does not exist, or is registered twice.
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
}

// offer keeps the choices that begin with what was typed.
func offer(choices []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// offerFrom asks the cluster for choices. A failure gives none, since a prompt is no place for an error.
func (c *connection) offerFrom(command *cobra.Command, typed string, list func(context.Context, *session) []string) ([]string, cobra.ShellCompDirective) {
	s, err := c.open(command)
	if err != nil {
		return offer(nil, typed)
	}
	ctx, cancel := context.WithTimeout(command.Context(), lookupTimeout)
	defer cancel()
	return offer(list(ctx, s), typed)
}

func (c *connection) completeFlags(root *cobra.Command) {
	completeFlag(root, "namespace", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return c.offerFrom(command, typed, func(ctx context.Context, s *session) (names []string) {
			if namespaces, err := s.Kubernetes.CoreV1().Namespaces().List(ctx, metav1.ListOptions{}); err == nil {
				for _, namespace := range namespaces.Items {
					names = append(names, namespace.Name)
				}
			}
			return names
		})
	})
	for _, flag := range []string{"context", "cluster", "user"} {
		completeFlag(root, flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			raw, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
			return offer(map[string][]string{
				"context": slices.Sorted(maps.Keys(raw.Contexts)),
				"cluster": slices.Sorted(maps.Keys(raw.Clusters)),
				"user":    slices.Sorted(maps.Keys(raw.AuthInfos)),
			}[flag], typed)
		})
	}
}

// completeReference completes NAME, KIND/NAME and KIND NAME.
func (c *connection) completeReference(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	alias, _, qualified := strings.Cut(typed, "/")
	prefix := alias + "/"
	if !qualified {
		alias, prefix = strings.Join(args, " "), ""
	}
	kind, known := live.KindOf(alias)
	if alias != "" && !known || qualified && len(args) > 0 {
		return offer(nil, typed)
	}
	return c.offerFrom(command, typed, func(ctx context.Context, s *session) (choices []string) {
		sets, _ := s.Sets(ctx, s.namespace)
		for _, set := range sets {
			switch {
			case known && set.KindName() != kind:
			case !known && typed != "" && !strings.HasPrefix(set.GetName(), typed):
				choices = append(choices, live.Name(set))
			default:
				choices = append(choices, cobra.CompletionWithDesc(prefix+set.GetName(), set.KindName()))
			}
		}
		return choices
	})
}

func (c *connection) completeShard(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return c.offerMembers(command, args, typed, func(member overview.Member) string { return strconv.Itoa(member.Shard) })
}

func (c *connection) completeReplica(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	shard := command.Flag("shard")
	return c.offerMembers(command, args, typed, func(member overview.Member) string {
		if member.Node.Status.Role == v1alpha2.RolePrimary || shard.Changed && shard.Value.String() != strconv.Itoa(member.Shard) {
			return ""
		}
		return member.Node.Name
	})
}

// offerMembers offers a word, unless that is empty, for each member of the object that the arguments name.
func (c *connection) offerMembers(command *cobra.Command, args []string, typed string, word func(overview.Member) string) ([]string, cobra.ShellCompDirective) {
	return c.offerFrom(command, typed, func(ctx context.Context, s *session) (choices []string) {
		ref, err := live.ParseReference(args)
		if err != nil {
			return nil
		}
		set, err := s.Find(ctx, s.namespace, ref)
		if err != nil {
			return nil
		}
		members, _ := overview.ReadMembers(ctx, s.Client, set)
		for _, member := range members {
			if choice := word(member); choice != "" {
				choices = append(choices, choice)
			}
		}
		return slices.Compact(choices)
	})
}
