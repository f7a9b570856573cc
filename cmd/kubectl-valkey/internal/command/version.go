package command

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

// lookupTimeout bounds what is asked of a cluster in passing, where no answer is no failure.
const lookupTimeout = 5 * time.Second

// versions is the result of version. Its JSON form is an interface: add to it, but rename nothing.
type versions struct {
	Client    string          `json:"client"`
	Operators []live.Operator `json:"operators"`
}

func versionCommand(cluster *connection) *cobra.Command {
	var clientOnly bool
	var output outputFormat
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this plugin, and of the operator if it can be found",
		Long: `Print the plugin's version, which is that of the operator whose rules are built in, and the version of
the operator in the cluster. It succeeds whether or not there is a cluster.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			result := versions{Client: command.Root().Version, Operators: []live.Operator{}}
			if !clientOnly {
				found, err := findOperators(command, cluster)
				result.Operators = append(result.Operators, found...)
				if err != nil && !errors.Is(err, errNoCluster) {
					defer remark(command, "note: the operator's version is unknown: %v", err)
				}
			}
			return output.write(command.OutOrStdout(), result, result.text())
		},
	}
	command.Flags().BoolVar(&clientOnly, "client", false, "print only the plugin's version, and ask no cluster")
	output.bind(command)
	return command
}

func findOperators(command *cobra.Command, cluster *connection) ([]live.Operator, error) {
	s, err := cluster.open(command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(command.Context(), lookupTimeout)
	defer cancel()
	found, err := s.Operators(ctx, s.namespace)
	if err == nil && len(found) == 0 {
		err = errors.New("this cluster has no Deployment of it")
	}
	return found, err
}

func (v versions) text() string {
	text := line("kubectl valkey version %s", v.Client)
	for _, operator := range v.Operators {
		text += line("operator version %s (%s/%s, image %s)", cmp.Or(operator.Version, "unknown"), operator.Namespace, operator.Name, operator.Image)
	}
	return text
}
