package valkeybackup

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/render"
)

// refreshEvery spares the API server a write for each segment.
const refreshEvery = 15 * time.Second

func timeOf(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(metav1.NewTime(t).Rfc3339Copy())
}

// statusOf keeps what is known of the store while the archiver cannot say.
func statusOf(set v1alpha2.NodeSet, report backup.Report) *v1alpha2.BackupStatus {
	stored := cmp.Or(set.Summary().Backup, &v1alpha2.BackupStatus{})
	status := &v1alpha2.BackupStatus{Source: render.BackupOwner(set).Folder(), LastBackupTime: stored.LastBackupTime, Windows: stored.Windows}
	if problem := report.Problem; problem != nil {
		status.Reason, status.Message = string(problem.Reason), owned.Brief(problem.Message)
	}
	if !report.Started {
		return status
	}
	status.LastBackupTime, status.Windows = timeOf(report.NewestBackup), nil
	for _, window := range report.Windows {
		status.Windows = append(status.Windows, v1alpha2.RecoveryWindow{Start: metav1.NewTime(window.Start), End: metav1.NewTime(window.End)})
	}
	if n := len(status.Windows); n > 0 && n == len(stored.Windows) && status.Windows[n-1].Start.Equal(&stored.Windows[n-1].Start) {
		if before, end := stored.Windows[n-1].End, &status.Windows[n-1].End; !end.Before(&before) && time.Since(before.Time) < refreshEvery {
			*end = before
		}
	}
	return status
}

// storeStatus owns status.backup alone. With nil it removes that.
func (r *reconciler) storeStatus(ctx context.Context, set v1alpha2.NodeSet, status *v1alpha2.BackupStatus) error {
	if equality.Semantic.DeepEqual(status, set.Summary().Backup) {
		return nil
	}
	return r.ApplyStatus(ctx, set, &struct {
		Backup *v1alpha2.BackupStatus `json:"backup,omitempty"`
	}{status})
}

// record brings each ValkeyBackup's status up to date with the archiver's report.
func (r *reconciler) record(ctx context.Context, set v1alpha2.NodeSet, backups []*v1alpha2.ValkeyBackup, report backup.Report) error {
	var failures []error
	for _, stored := range backups {
		if stored.Status.State.Ended() && !expired(set, stored, report) {
			continue
		}
		next := stored.DeepCopy()
		if status := &next.Status; status.State.Ended() {
			status.State, status.Message, status.Recovery = v1alpha2.BackupExpired, "retention has removed it from the store", nil
		} else {
			advance(status, set, report.Backups[string(stored.UID)], report.Problem)
		}
		if setConditions(next); !equality.Semantic.DeepEqual(next.Status, stored.Status) {
			failures = append(failures, client.IgnoreNotFound(r.backups.ApplyStatus(ctx, next, &next.Status)))
			r.backups.Forget(client.ObjectKeyFromObject(next))
		}
	}
	return errors.Join(failures...)
}

// expired holds only of a backup in the folder that the archiver speaks for.
func expired(set v1alpha2.NodeSet, b *v1alpha2.ValkeyBackup, report backup.Report) bool {
	from := b.Status.Recovery
	if !report.Started || from == nil || b.Status.StartTime == nil || b.Status.StartTime.Unix() >= report.OldestBackup.Unix() {
		return false
	}
	then, now := from.Storage.S3, set.SharedSpec().Backup.Storage.S3
	return from.Source == render.BackupOwner(set).Folder() && then.Endpoint == now.Endpoint && then.Bucket == now.Bucket && then.Prefix == now.Prefix
}

// advance takes the backup's own progress or, before it has any, the problem that holds up all of the set's.
func advance(status *v1alpha2.ValkeyBackupStatus, set v1alpha2.NodeSet, progress backup.Progress, general *backup.Problem) {
	*status = v1alpha2.ValkeyBackupStatus{
		State: v1alpha2.BackupPending, Message: "waiting for its turn", Conditions: status.Conditions,
		Percent: int32(progress.Percent), StartTime: timeOf(progress.Start), CompletionTime: timeOf(progress.End),
	}
	if unit := map[bool]int64{false: 1 << 10, true: 1 << 20}[progress.Bytes >= 1<<20]; progress.Bytes > 0 {
		status.Size = resource.NewQuantity((progress.Bytes+unit-1)/unit*unit, resource.BinarySI)
	}
	switch problem := cmp.Or(progress.Problem, general); {
	case !progress.End.IsZero():
		status.State, status.Message = v1alpha2.BackupComplete, "it is in the store"
		status.Recovery = &v1alpha2.Recovery{Storage: set.SharedSpec().Backup.Storage, Source: render.BackupOwner(set).Folder(), Backup: progress.ID}
	case !progress.Start.IsZero():
		status.State, status.Message = v1alpha2.BackupRunning, "storing each shard's snapshot"
	case problem != nil:
		if status.Reason, status.Message = string(problem.Reason), owned.Brief(problem.Message); progress.Failed {
			status.State = v1alpha2.BackupFailed
		}
	}
}

// setConditions leaves an expired backup Complete, so that whatever waits for that goes on.
func setConditions(b *v1alpha2.ValkeyBackup) {
	status, failed := &b.Status, b.Status.State == v1alpha2.BackupFailed
	status.ObservedGeneration = b.Generation
	set := func(kind string, holds bool) {
		owned.SetCondition(&status.Conditions, b.Generation, kind, holds, cmp.Or(status.Reason, string(status.State)), status.Message)
	}
	set(v1alpha2.ConditionComplete, status.State.Ended() && !failed)
	set(v1alpha2.ConditionFailed, failed)
	set(v1alpha2.ConditionReady, status.State.Ended() && !failed)
	owned.SetProgress(&status.Conditions, failed)
}
