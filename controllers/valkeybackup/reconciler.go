// Package valkeybackup reconciles the backups of a ValkeyCluster or a Valkey: its archiver, its schedule, its ValkeyBackups and its status.backup.
// It is apart from the set's own reconciler, so that no wait for an archiver holds up a failover.
package valkeybackup

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/backuppod"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/wake"
	"valkey.io/valkey-operator/controllers/render"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeybackups,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=valkey.io,resources=valkeybackups/status,verbs=patch

// How often an archiver is asked while a backup waits, and otherwise.
const busyPoll, idlePoll = 500 * time.Millisecond, 5 * time.Second

// The reasons for which a ValkeyBackup waits before any archiver is asked. GitOps applies in any order, so none is a failure.
const (
	reasonTargetMissing backup.Reason = "TargetMissing"
	reasonNoStorage     backup.Reason = "NoStorage"
)

type reconciler struct {
	*owned.Writer
	// backups is apart from the sets' writer, which keeps what it knows by name alone.
	backups *owned.Writer
	empty   v1alpha2.NodeSet
	image   string
	secrets *secrets.Store
	wake    wake.Source
}

// Setup adds the reconciler for the sets of one kind. image is the operator's.
func Setup(mgr ctrl.Manager, empty v1alpha2.NodeSet, store *secrets.Store, image string) error {
	writer := func() *owned.Writer {
		return &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), "valkey-operator-backup"), API: mgr.GetAPIReader()}
	}
	r := &reconciler{Writer: writer(), backups: writer(), empty: empty, image: image, secrets: store}
	bySet := handler.EnqueueRequestsFromMapFunc(r.setOf)
	return ctrl.NewControllerManagedBy(mgr).
		Named(strings.ToLower(empty.KindName())+"-backups").
		For(empty, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.Deployment{}).
		Watches(&corev1.Pod{}, bySet).
		Watches(&v1alpha2.ValkeyBackup{}, bySet, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(&r.wake).
		WithOptions(owned.ControllerOptions()).
		Complete(r)
}

// setOf passes over the pods of a set that has no archiver to tell of them.
func (r *reconciler) setOf(ctx context.Context, object client.Object) []ctrl.Request {
	key, set := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetLabels()[render.SetLabel(r.empty)]}, r.newSet()
	if wanted, isBackup := object.(*v1alpha2.ValkeyBackup); isBackup && wanted.Spec.Target.Kind == r.empty.KindName() {
		key.Name = wanted.Spec.Target.Name
	} else if isBackup || key.Name == "" || r.Client.Get(ctx, key, set, client.UnsafeDisableDeepCopy) != nil || set.SharedSpec().Backup == nil {
		return nil
	}
	return []ctrl.Request{{NamespacedName: key}}
}

func (r *reconciler) newSet() v1alpha2.NodeSet { return r.empty.DeepCopyObject().(v1alpha2.NodeSet) }

// Reconcile serves one set, which may not exist.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set, reader := r.newSet(), r.secrets.For(&r.wake, req.NamespacedName)
	backups, err := r.backupsOf(ctx, req.NamespacedName)
	if err == nil {
		err = r.Client.Get(ctx, req.NamespacedName, set)
	}
	switch {
	case apierrors.IsNotFound(err) || set.GetDeletionTimestamp() != nil:
		r.Forget(req.NamespacedName)
		reader.Release()
		return owned.Result(0, r.record(ctx, set, backups, unasked(reasonTargetMissing.Errorf("this namespace has no %s called %s", set.KindName(), req.Name))))
	case err != nil:
		return owned.Result(0, err)
	case set.SharedSpec().Backup == nil:
		reader.Release()
		return owned.Result(0, errors.Join(
			backuppod.Remove(ctx, r.Writer, set, render.RoleArchiver), r.storeStatus(ctx, set, nil),
			r.record(ctx, set, backups, unasked(reasonNoStorage.Errorf("%s %s has no spec.backup.storage; add it", set.KindName(), req.Name))),
		))
	}

	request := backup.Request{Backups: waiting(backups)}
	report, err := r.askArchiver(ctx, reader, set, request)
	if owned.Raced(err) {
		return owned.Result(0, err)
	} else if err != nil {
		report = unasked(err)
	}
	err = errors.Join(r.record(ctx, set, backups, report), r.schedule(ctx, set, backups, report), r.storeStatus(ctx, set, statusOf(set, report)))
	if len(request.Backups) > 0 || (report.Problem != nil && report.Problem.Reason == backup.ReasonWaitingForPod) {
		return owned.Result(min(busyPoll+time.Since(lastChange(set, backups))/60, idlePoll), err)
	}
	return owned.Result(idlePoll, err)
}

// unasked is the report where there is no archiver to give one.
func unasked(why error) backup.Report { return backup.Report{Problem: backup.ProblemOf(why)} }

func lastChange(set v1alpha2.NodeSet, backups []*v1alpha2.ValkeyBackup) time.Time {
	if len(backups) == 0 {
		return set.GetCreationTimestamp().Time
	}
	return backups[len(backups)-1].CreationTimestamp.Time
}

// backupsOf lists a set's ValkeyBackups, oldest first. They are the cache's own, and must not be changed.
func (r *reconciler) backupsOf(ctx context.Context, set types.NamespacedName) (backups []*v1alpha2.ValkeyBackup, err error) {
	var all v1alpha2.ValkeyBackupList
	err = r.Client.List(ctx, &all, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy)
	for i, item := range all.Items {
		if item.Spec.Target == (v1alpha2.Target{Kind: r.empty.KindName(), Name: set.Name}) && item.DeletionTimestamp == nil {
			backups = append(backups, &all.Items[i])
		}
	}
	slices.SortStableFunc(backups, func(a, b *v1alpha2.ValkeyBackup) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return backups, err
}

func waiting(backups []*v1alpha2.ValkeyBackup) (wanted []backup.Wanted) {
	for _, b := range backups {
		if !b.Status.State.Ended() {
			wanted = append(wanted, backup.Wanted{Name: b.Name, UID: string(b.UID)})
		}
	}
	return wanted
}

// askArchiver starts none before a recovery is complete, since a part of the data would become the latest moment.
func (r *reconciler) askArchiver(ctx context.Context, reader secrets.Reader, set v1alpha2.NodeSet, request backup.Request) (backup.Report, error) {
	if render.Recovering(set) {
		return backup.Report{}, backup.ReasonWaitingForServers.Errorf("waiting for the recovery to complete")
	}
	passwords, err := reader.Require(ctx, render.SystemPasswordsName(set.GetName()), agent.OperatorUser)
	if err != nil {
		return backup.Report{}, backup.ReasonWaitingForServers.Errorf("waiting for the servers' passwords: %v", err)
	}
	pod, err := render.ArchiverPod(set, passwords, r.image)
	if err == nil && !ptr.Deref(set.SharedSpec().Paused, false) {
		err = backuppod.Ensure(ctx, r.Writer, reader, set, pod)
	}
	if reason := owned.Stalled(err); reason != "" {
		err = backup.Reason(reason).Errorf("%v", err)
	}
	if err != nil {
		return backup.Report{}, err
	}
	return backuppod.Ask(ctx, r.Client, set, pod, request), nil
}
