package command

import (
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

var pausedField = live.Field{"spec", "paused"}

func pauseCommand(cluster *connection) *cobra.Command {
	return &cobra.Command{
		Use:   "pause [KIND/]NAME",
		Short: "Stop the operator's changes and repairs",
		Long: `Set spec.paused. The servers keep serving and the status is still reported, but the operator changes and
repairs nothing, and fails nothing over. If a manifest sets spec.paused, its next apply can undo this.`,
		Example:           "  kubectl valkey pause shop",
		ValidArgsFunction: cluster.completeReference,
		RunE:              func(command *cobra.Command, args []string) error { return setPaused(command, cluster, args, true) },
	}
}

func resumeCommand(cluster *connection) *cobra.Command {
	return &cobra.Command{
		Use:               "resume [KIND/]NAME",
		Short:             "Let the operator make changes and repairs again",
		Long:              "Remove spec.paused. Changes that were made during the pause then take effect.",
		Example:           "  kubectl valkey resume shop",
		ValidArgsFunction: cluster.completeReference,
		RunE:              func(command *cobra.Command, args []string) error { return setPaused(command, cluster, args, false) },
	}
}

func isPaused(set v1alpha2.NodeSet) bool { return ptr.Deref(set.SharedSpec().Paused, false) }

func setPaused(command *cobra.Command, cluster *connection, args []string, paused bool) error {
	s, set, err := cluster.find(command, args)
	switch {
	case err != nil:
		return err
	case paused && isPaused(set):
		return say(command, "%s is already paused", live.Name(set))
	case paused:
		if err := s.Set(command.Context(), set, pausedField, true); err != nil {
			return err
		}
		warnOfAppliers(command, set, pausedField, true, "resume it")
		return say(command, "%s paused; the operator repairs nothing and fails nothing over until it is resumed", live.Name(set))
	case !isPaused(set):
		return say(command, "%s is not paused", live.Name(set))
	}
	// Writing false would leave this plugin owning a field that a manifest may want later.
	if err := s.Set(command.Context(), set, pausedField, nil); err != nil {
		return err
	}
	warnOfAppliers(command, set, pausedField, false, "pause it again")
	return say(command, "%s resumed", live.Name(set))
}

// warnOfAppliers says when a field that was just written also stands in a manifest.
func warnOfAppliers(command *cobra.Command, set v1alpha2.NodeSet, field live.Field, value any, effect string) {
	if appliers := field.Appliers(set, value); len(appliers) > 0 {
		remark(command, "warning: the manifest of %s also sets %s, so its next apply can %s; change the manifest too",
			strings.Join(appliers, " and "), field[len(field)-1], effect)
	}
}
