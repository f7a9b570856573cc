package command

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

var errNoCluster = errors.New("no cluster is configured; set KUBECONFIG or --kubeconfig, and choose a context")

// connection is kubectl's flags, and the way to the cluster that they name.
type connection struct {
	flags *genericclioptions.ConfigFlags
}

// session is an open connection.
type session struct {
	*live.Client
	namespace string
}

func newConnection(root *cobra.Command) *connection {
	c := &connection{flags: genericclioptions.NewConfigFlags(true)}
	c.flags.AddFlags(root.PersistentFlags())
	c.completeFlags(root)
	return c
}

// open makes no request. The API server's warnings, such as those of admission, go to standard error.
func (c *connection) open(command *cobra.Command) (*session, error) {
	loader := c.flags.ToRawKubeConfigLoader()
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && c.isFallback(config.Host) {
		return nil, errNoCluster
	} else if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-valkey/" + command.Root().Version
	config.WarningHandler = rest.NewWarningWriter(command.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})
	s := &session{}
	if s.namespace, _, err = loader.Namespace(); err != nil {
		return nil, err
	}
	s.Client, err = live.NewClient(config)
	return s, err
}

// isFallback reports whether a host is only client-go's guess, localhost:8080, where anything may be listening.
func (c *connection) isFallback(host string) bool {
	if host != clientcmd.ClusterDefaults.Server || *c.flags.APIServer != "" || os.Getenv("KUBERNETES_MASTER") != "" {
		return false
	}
	raw, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
	for _, cluster := range raw.Clusters {
		if cluster.Server == host {
			return false
		}
	}
	return true
}

// find opens the connection, and reads the object that the arguments name.
func (c *connection) find(command *cobra.Command, args []string) (*session, v1alpha2.NodeSet, error) {
	ref, err := live.ParseReference(args)
	if err != nil {
		return nil, nil, err
	}
	s, err := c.open(command)
	if err != nil {
		return nil, nil, err
	}
	set, err := s.Find(command.Context(), s.namespace, ref)
	return s, set, err
}

// offline keeps kubectl's flags from a command that reads no cluster, where they would seem to have an effect.
func offline(command *cobra.Command) *cobra.Command {
	command.SetUsageTemplate(strings.ReplaceAll(command.UsageTemplate(), ".HasAvailableInheritedFlags", "false"))
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		command.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("%s reads no cluster; leave out --%s", command.Name(), flag.Name)
			}
		})
		return err
	}
	return command
}
