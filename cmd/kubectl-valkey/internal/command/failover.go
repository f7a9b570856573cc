package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
)

type failoverFlags struct {
	waitFlags
	shard int
	to    string
}

func failoverCommand(cluster *connection) *cobra.Command {
	var flags failoverFlags
	command := &cobra.Command{
		Use:   "failover [KIND/]NAME [--shard N] [--to NODE]",
		Short: "Make a replica the primary",
		Long: `Ask the operator to hand a shard over to a replica, and wait for the outcome. Without --to, the best
replica that is in sync is picked. This sets the annotation valkey.io/failover.

Exit codes: 0 done, 1 refused or not done in time, 2 bad usage or no access.`,
		Example: `  kubectl valkey failover sessions
  kubectl valkey failover valkeycluster/shop --shard 2
  kubectl valkey failover shop --to shop-2-1 --timeout 30s`,
		ValidArgsFunction: cluster.completeReference,
		RunE:              func(command *cobra.Command, args []string) error { return flags.run(command, cluster, args) },
	}
	command.Flags().IntVar(&flags.shard, "shard", 0, "the shard's index; needed for a cluster of several, unless --to is given")
	command.Flags().StringVar(&flags.to, "to", "", "the ValkeyNode, or its pod, that is to become the primary")
	flags.bind(command, true, 2*time.Minute)
	completeFlag(command, "shard", cluster.completeShard)
	completeFlag(command, "to", cluster.completeReplica)
	return command
}

func (f *failoverFlags) run(command *cobra.Command, cluster *connection, args []string) error {
	// An unset variable in a script must not turn into a choice of ours.
	if command.Flags().Changed("to") && f.to == "" {
		return errors.New("--to is empty; name a ValkeyNode, or leave it out to have one picked")
	}
	s, set, err := cluster.findActive(command, args)
	if err != nil {
		return err
	}
	shard, node, err := f.locate(overview.NewReader(s.Client).Read(command.Context(), set), command.Flags().Changed("shard"))
	if err != nil {
		return err
	}
	subject := live.Name(set)
	if set.KindName() == v1alpha2.KindValkeyCluster {
		subject = fmt.Sprintf("shard %d of %s", shard.Index, subject)
	}
	pending := overview.PendingFailover(set)
	if node == nil {
		if node, err = shard.Successor(set); err != nil {
			return refuse(command, "%s: %v", subject, err)
		}
	} else if shard.IsPrimary(node) && pending == "" {
		return say(command, "%s is already the primary of %s", node.Name, subject)
	}

	r, err := s.ask(command, set, v1alpha2.AnnotationFailover, node.Name+"@")
	if err != nil {
		return err
	}
	if pending != "" {
		remark(command, "warning: this replaces a request for %s that was not done yet", v1alpha2.FailoverTarget(pending))
	}
	if err := say(command, "asked that %s become the primary of %s", node.Name, subject); err != nil || !f.wait {
		return err
	}
	set, err = f.await(command, s, r, 250*time.Millisecond, func(_ context.Context, set v1alpha2.NodeSet) (bool, string, error) {
		last := set.Summary().FailoverRequest
		return last != nil && last.Value == r.value, activity(set), nil
	})
	if err != nil {
		return err
	}
	if refusal := set.Summary().FailoverRequest.Refusal; refusal != "" {
		return refuse(command, "the operator refused: %s", refusal)
	}
	return say(command, "%s is now the primary of %s", node.Name, subject)
}

func (f *failoverFlags) locate(view *overview.Overview, shardGiven bool) (*overview.Shard, *overview.Node, error) {
	for _, gap := range view.Gaps {
		if gap.What == overview.GapNodes {
			return nil, nil, fmt.Errorf("the nodes of %s cannot be read: %s", view.Name, gap.Why)
		}
	}
	if shardGiven {
		return view.Locate(&f.shard, f.to)
	}
	return view.Locate(nil, f.to)
}
