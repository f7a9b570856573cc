package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/live"
)

func backupCommand(cluster *connection) *cobra.Command {
	var flags waitFlags
	var name string
	command := &cobra.Command{
		Use:   "backup [KIND/]NAME",
		Short: "Take a backup now",
		Long: `Create a ValkeyBackup, and show its progress. It goes to the object's spec.backup.storage.

Exit codes: 0 complete or, with --wait=false, requested; 1 failed or not done in time; 2 bad usage or no access.`,
		Example:           "  kubectl valkey backup shop --name before-migration",
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			s, set, err := cluster.find(command, args)
			if err != nil {
				return err
			}
			if set.SharedSpec().Backup == nil {
				return refuse(command, "%s has no spec.backup.storage; add it first", live.Name(set))
			}
			created, err := s.Create(command.Context(), map[string]any{
				"apiVersion": v1alpha2.GroupVersion.String(), "kind": v1alpha2.KindValkeyBackup,
				"metadata": map[string]any{"namespace": s.namespace, "name": name, "generateName": set.GetName() + "-"},
				"spec":     map[string]any{"target": map[string]any{"kind": set.KindName(), "name": set.GetName()}},
			})
			if err != nil {
				return err
			}
			if err := say(command, "valkeybackup/%s created", created); err != nil || !flags.wait {
				return err
			}
			return flags.awaitBackup(command, s, set, created)
		},
	}
	command.Flags().StringVar(&name, "name", "", "the ValkeyBackup's name; by default one is generated")
	flags.bind(command, true, time.Hour)
	return command
}

func (f *waitFlags) awaitBackup(command *cobra.Command, s *session, set v1alpha2.NodeSet, name string) error {
	var status v1alpha2.ValkeyBackupStatus
	if _, err := f.await(command, s, request{set: set}, time.Second/2, func(ctx context.Context, _ v1alpha2.NodeSet) (bool, string, error) {
		backup, err := s.Backup(ctx, s.namespace, name)
		if status = backup.Status; status.State == v1alpha2.BackupRunning {
			return false, fmt.Sprintf("%d%%, %s stored", status.Percent, sizeOf(status)), err
		}
		return status.State.Ended(), status.Message, err
	}); err != nil {
		return err
	}
	if status.State == v1alpha2.BackupFailed {
		return refuse(command, "valkeybackup/%s failed: %s: %s", name, status.Reason, status.Message)
	}
	return say(command, "valkeybackup/%s complete, %s", name, sizeOf(status))
}

func sizeOf(status v1alpha2.ValkeyBackupStatus) *resource.Quantity {
	return cmp.Or(status.Size, &resource.Quantity{})
}

// recoverable is what Kubernetes knows of an object's backups.
type recoverable struct {
	// set is nil if the object is gone.
	set     v1alpha2.NodeSet
	Status  v1alpha2.BackupStatus   `json:"status"`
	Backups []v1alpha2.ValkeyBackup `json:"backups"`
}

// findRecoverable fails only where there is neither the object nor a ValkeyBackup of it.
func (c *connection) findRecoverable(command *cobra.Command, args []string) (*session, recoverable, error) {
	var found recoverable
	s, set, missing := c.find(command, args)
	if _, gone := errors.AsType[live.NotFoundError](missing); missing != nil && !gone {
		return nil, found, missing
	}
	ref, _ := live.ParseReference(args) // find has read it
	if found.set = set; set != nil {
		ref.Kind, found.Status = set.KindName(), ptr.Deref(set.Summary().Backup, v1alpha2.BackupStatus{})
	}
	var err error
	if found.Backups, err = s.Backups(command.Context(), s.namespace, ref); err == nil && len(found.Backups) == 0 {
		err = missing
	}
	return s, found, err
}

func backupsCommand(cluster *connection) *cobra.Command {
	var format outputFormat
	command := &cobra.Command{
		Use:               "backups [KIND/]NAME",
		Short:             "List the backups, and the seconds that can be recovered",
		Long:              "List an object's ValkeyBackups, which outlast it, and the windows of its archive. It reads Kubernetes, and not the store.",
		Example:           "  kubectl valkey backups shop",
		ValidArgsFunction: cluster.completeReference,
		RunE: func(command *cobra.Command, args []string) error {
			_, found, err := cluster.findRecoverable(command, args)
			if err != nil {
				return err
			}
			return format.write(command.OutOrStdout(), found, found.text())
		},
	}
	format.bind(command)
	return command
}

func (r recoverable) text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }
	utc := func(t *metav1.Time) string {
		if t == nil {
			return "-"
		}
		return t.UTC().Format(time.RFC3339)
	}
	if row("BACKUP\tSTATE\tSTARTED\tSIZE"); len(r.Backups) == 0 {
		row("(none)\t\t\t")
	}
	for _, backup := range r.Backups {
		row("%s\t%s\t%s\t%s", backup.Name, backup.Status.State, utc(backup.Status.StartTime), sizeOf(backup.Status))
	}
	if len(r.Status.Windows) > 0 {
		row("\nANY SECOND FROM\tTO")
	}
	for _, window := range r.Status.Windows {
		row("%s\t%s", utc(&window.Start), utc(&window.End))
	}
	_ = table.Flush() // a Builder never fails
	if r.Status.Reason != "" {
		text.WriteString("\n" + line("%s: %s", r.Status.Reason, r.Status.Message))
	}
	return text.String()
}
