package command

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/overview"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

func restartCommand(cluster *connection) *cobra.Command {
	var flags waitFlags
	command := &cobra.Command{
		Use:   "restart [KIND/]NAME",
		Short: "Restart every pod, in order and with no loss",
		Long: `Ask the operator to roll every pod, as it does for a new image: replicas first, and each primary after
it has handed over. This sets the annotation valkey.io/restart.

Exit codes: 0 requested or, with --wait, done; 1 refused or not done in time; 2 bad usage or no access.`,
		Example: `  kubectl valkey restart shop
  kubectl valkey restart valkey/sessions --wait`,
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			s, set, err := cluster.findActive(command, args)
			if err != nil {
				return err
			}
			r, err := s.ask(command, set, v1alpha2.AnnotationRestart, "")
			if err != nil {
				return err
			}
			if err := say(command, "%s restart requested", live.Name(set)); err != nil || !flags.wait {
				return err
			}
			if _, err := flags.await(command, s, r, time.Second, restartProgress(s, r.value)); err != nil {
				return err
			}
			return say(command, "%s restarted", live.Name(set))
		},
	}
	flags.bind(command, false, 30*time.Minute)
	return command
}

// restartProgress looks at the pods. An annotation raises no generation, so Ready alone may date from before the request.
func restartProgress(s *session, value string) progress {
	return func(ctx context.Context, set v1alpha2.NodeSet) (bool, string, error) {
		members, err := overview.ReadMembers(ctx, s.Client, set)
		if err != nil {
			return false, "", err
		}
		restarted := 0
		for _, member := range members {
			if podstate.Ready(member.Pod) && member.Pod.Annotations[v1alpha2.AnnotationRestart] == value {
				restarted++
			}
		}
		text := fmt.Sprintf("%d of %s restarted", restarted, counted(len(members), "pod"))
		if doing := activity(set); doing != "" {
			text += "; " + doing
		}
		summary := set.Summary()
		ready := summary.State == v1alpha2.StateReady && summary.ObservedGeneration == set.GetGeneration()
		return ready && restarted > 0 && restarted == len(members), text, nil
	}
}
