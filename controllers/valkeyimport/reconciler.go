// Package valkeyimport reconciles the ValkeyImports of a ValkeyCluster or a Valkey, one at a time. It runs and asks the importer,
// and never dials a source. The set's own reconciler closes and opens the set, by what this one has stored in the import's status.
package valkeyimport

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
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

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyimports,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyimports/status,verbs=patch

const fieldManager = "valkey-operator-import"

// How often the importer is asked: while nobody can write to either side, and otherwise. It takes a request as stale after five seconds.
const cutOverPoll, poll = 20 * time.Millisecond, time.Second

// The reasons for which a ValkeyImport waits before any importer is asked. GitOps applies in any order, so none is a failure.
const (
	reasonTargetMissing backup.Reason = "TargetMissing"
	reasonTargetBusy    backup.Reason = "TargetBusy"
)

type reconciler struct {
	*owned.Writer
	// imports is apart from the sets' writer, which keeps what it knows by name alone.
	imports *owned.Writer
	empty   v1alpha2.NodeSet
	image   string
	secrets *secrets.Store
	wake    wake.Source
	events  events.EventRecorder
}

// Setup adds the reconciler for the sets of one kind. image is the operator's.
func Setup(mgr ctrl.Manager, empty v1alpha2.NodeSet, store *secrets.Store, image string) error {
	writer := func() *owned.Writer {
		return &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), fieldManager), API: mgr.GetAPIReader()}
	}
	r := &reconciler{Writer: writer(), imports: writer(), empty: empty, image: image, secrets: store, events: mgr.GetEventRecorder(fieldManager)}
	return ctrl.NewControllerManagedBy(mgr).
		Named(strings.ToLower(empty.KindName())+"-imports").
		For(empty, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha2.ValkeyImport{}, backuppod.ByTarget(empty.KindName()),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, backuppod.PhaseChanged))).
		WatchesRawSource(&r.wake).
		WithOptions(owned.ControllerOptions()).
		Complete(r)
}

// Reconcile serves one set, which may not exist.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	set, reader := r.empty.DeepCopyObject().(v1alpha2.NodeSet), r.secrets.For(&r.wake, req.NamespacedName)
	active, all, err := backuppod.ImportsOf(ctx, r.Client, set.KindName(), req.NamespacedName)
	if err == nil {
		err = r.Client.Get(ctx, req.NamespacedName, set)
	}
	gone := apierrors.IsNotFound(err) || set.GetDeletionTimestamp() != nil
	if err != nil && !gone {
		return owned.Result(0, err)
	}
	var failures []error
	for _, stored := range all {
		switch {
		case gone:
			failures = append(failures, r.idle(ctx, stored, reasonTargetMissing.Errorf("this namespace has no %s called %s", set.KindName(), req.Name)))
		case stored != active:
			failures = append(failures, r.idle(ctx, stored, reasonTargetBusy.Errorf("another ValkeyImport has this target")))
		}
	}
	if gone || active == nil {
		r.Forget(req.NamespacedName)
		if reader.Release(); !gone {
			failures = append(failures, backuppod.Remove(ctx, r.Writer, set, render.RoleImporter))
		}
		return owned.Result(0, errors.Join(failures...))
	}
	next := active.DeepCopy()
	err = r.advance(ctx, reader, set, next)
	return owned.Result(nextLook(next, set), errors.Join(append(failures, err)...))
}

func nextLook(i *v1alpha2.ValkeyImport, set v1alpha2.NodeSet) time.Duration {
	underWay := i.Status.Reason == reasonCuttingOver && meta.IsStatusConditionTrue(i.Status.Conditions, v1alpha2.ConditionInSync)
	if state := set.Summary().State; (underWay && state == v1alpha2.StateReady) || (i.Status.Reason == string(v1alpha2.ImportOpening) && state != v1alpha2.StateDegraded && !paused(set)) {
		return cutOverPoll
	}
	return poll
}

// idle serves an import that has no importer.
func (r *reconciler) idle(ctx context.Context, stored *v1alpha2.ValkeyImport, why error) error {
	next := stored.DeepCopy()
	if state := next.Status.State; next.DeletionTimestamp != nil || state == v1alpha2.ImportComplete || (state == v1alpha2.ImportFailed && next.Status.StartTime == nil) {
		if err := r.keep(ctx, next, false); err != nil || next.DeletionTimestamp != nil {
			return err
		}
	}
	return r.record(ctx, next, nil, backup.Report{Problem: backup.ProblemOf(why)})
}

// advance takes the active import one step on.
func (r *reconciler) advance(ctx context.Context, reader secrets.Reader, set v1alpha2.NodeSet, i *v1alpha2.ValkeyImport) error {
	if err := r.imports.CheckFresh(i); err != nil {
		return err
	}
	report, err := r.ask(ctx, reader, set, i)
	if owned.Raced(err) {
		return err
	} else if err != nil {
		report = backup.Report{Problem: backup.ProblemOf(err)}
	}
	if i.DeletionTimestamp != nil && report.Import.Released {
		if undo := cmp.Or(report.Import.Undo, i.Status.Undo); undo != "" {
			r.events.Eventf(set, i, corev1.EventTypeWarning, "SourceStopped", "Release", "%s", owned.Brief("the source of the deleted ValkeyImport "+i.Name+" may refuse writes; to undo that, "+undo))
		}
		return r.keep(ctx, i, false)
	}
	// Before the status that closes the target.
	if report.Import.Checked && i.DeletionTimestamp == nil {
		if err := r.keep(ctx, i, true); err != nil {
			return err
		}
	}
	return r.record(ctx, i, set, report)
}

func (r *reconciler) ask(ctx context.Context, reader secrets.Reader, set v1alpha2.NodeSet, i *v1alpha2.ValkeyImport) (backup.Report, error) {
	summary := set.Summary()
	if render.Recovering(set) {
		return backup.Report{}, backup.ReasonWaitingForServers.Errorf("waiting for the target's recovery to complete")
	}
	passwords, err := reader.Require(ctx, render.SystemPasswordsName(set.GetName()), agent.OperatorUser)
	if err != nil {
		return backup.Report{}, backup.ReasonWaitingForServers.Errorf("waiting for the servers' passwords: %v", err)
	}
	pod, err := render.ImporterPod(set, i, passwords, r.image)
	if err == nil && !paused(set) {
		err = backuppod.Ensure(ctx, r.Writer, reader, set, pod)
	}
	if reason := owned.Stalled(err); reason != "" {
		err = backup.Reason(reason).Errorf("%v", err)
	}
	if err != nil {
		return backup.Report{}, err
	}
	settled := summary.State == v1alpha2.StateReady && (i.Status.StartTime == nil || closed(set)) && !paused(set)
	return backuppod.Ask(ctx, r.Client, set, pod, backup.Request{Step: stepOf(i), Settled: settled, Generation: i.Generation}), nil
}

func paused(set v1alpha2.NodeSet) bool { return ptr.Deref(set.SharedSpec().Paused, false) }

func closed(set v1alpha2.NodeSet) bool {
	return meta.IsStatusConditionTrue(set.Summary().Conditions, v1alpha2.ConditionImporting)
}

func stepOf(i *v1alpha2.ValkeyImport) backup.Step {
	switch {
	case i.DeletionTimestamp != nil || i.Status.State == v1alpha2.ImportOpening:
		return backup.StepRelease
	case i.Status.State == v1alpha2.ImportFailed:
		return backup.StepStop
	case i.Status.StartTime == nil:
		return backup.StepCheck
	case cuttingOver(i):
		return backup.StepCutOver
	}
	return backup.StepCopy
}

// cuttingOver is false once the cut-over of the present spec has failed.
func cuttingOver(i *v1alpha2.ValkeyImport) bool {
	failed := meta.FindStatusCondition(i.Status.Conditions, v1alpha2.ConditionCutOverFailed)
	return ptr.Deref(i.Spec.CutOver, false) && (failed == nil || failed.ObservedGeneration != i.Generation)
}

// keep adds or removes the finalizer.
func (r *reconciler) keep(ctx context.Context, i *v1alpha2.ValkeyImport, kept bool) error {
	patch, change := client.MergeFromWithOptions(i.DeepCopy(), client.MergeFromWithOptimisticLock{}), controllerutil.RemoveFinalizer
	if kept {
		change = controllerutil.AddFinalizer
	}
	if !change(i, v1alpha2.FinalizerImport) {
		return nil
	}
	return client.IgnoreNotFound(r.Client.Patch(ctx, i, patch))
}
