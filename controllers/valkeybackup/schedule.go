package valkeybackup

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

const (
	// retryAfter is how soon a scheduled backup that failed is followed by another, and failuresKept how many such stay to be read.
	retryAfter   = 15 * time.Minute
	failuresKept = 3
)

// schedule makes the ValkeyBackup that is due, and deletes those of its own that are of no more use.
// It counts from the newest backup in the store, so a time that was missed is made up for once.
func (r *reconciler) schedule(ctx context.Context, set v1alpha2.NodeSet, backups []*v1alpha2.ValkeyBackup, report backup.Report) error {
	var failures []error
	failed, blocked := 0, false
	for _, b := range slices.Backward(backups) {
		state := b.Status.State
		if blocked = blocked || !state.Ended(); b.Labels[v1alpha2.LabelScheduled] == "" {
			continue
		}
		if state == v1alpha2.BackupFailed {
			failed, blocked = failed+1, blocked || time.Since(b.CreationTimestamp.Time) < retryAfter
		}
		if state == v1alpha2.BackupExpired || (state == v1alpha2.BackupFailed && failed > failuresKept) {
			failures = append(failures, client.IgnoreNotFound(r.Client.Delete(ctx, b.DeepCopy(), client.Preconditions{UID: &b.UID})))
		}
	}
	now, due := time.Now().UTC(), render.BackupDue(set, report.NewestBackup)
	if set.SharedSpec().Backup.Schedule != "" && report.Started && !blocked && !due.IsZero() && !now.Before(due) {
		// The name holds the minute, so a stale cache makes no second one. It has no owner, since it still names its backup once the set is gone.
		failures = append(failures, client.IgnoreAlreadyExists(r.Client.Create(ctx, &v1alpha2.ValkeyBackup{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: set.GetNamespace(), Name: set.GetName() + now.Format("-20060102-1504"), Labels: map[string]string{v1alpha2.LabelScheduled: "true"},
			},
			Spec: v1alpha2.ValkeyBackupSpec{Target: v1alpha2.Target{Kind: set.KindName(), Name: set.GetName()}},
		})))
	}
	return errors.Join(failures...)
}
