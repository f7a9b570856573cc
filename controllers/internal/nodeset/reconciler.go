// Package nodeset holds the steps that the reconcilers of a ValkeyCluster and of a Valkey both take.
// Each kind's Reconcile lists them among its own. Nothing here calls back into a kind.
package nodeset

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/backuppod"
	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/internal/observer"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/wake"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/servers"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeynodes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=cert-manager.io,resources=certificates,verbs=get;create;update;delete
// Setting an owner on an existing object takes the right to delete it.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=delete

// Options are what the reconciler shares with others.
type Options struct {
	Secrets *secrets.Store
	Pool    *servers.Pool
	// Wake carries the wake-ups that come from servers and Secrets.
	Wake *wake.Source
	// Observer tells which servers hang.
	Observer *observer.Observer
	// OperatorNamespace is where the operator's pods run.
	OperatorNamespace string
	// Image is the operator's.
	Image string
}

// Kind describes one kind of set.
type Kind struct {
	// Empty is an object of the kind.
	Empty        v1alpha2.NodeSet
	FieldManager string
	// Healthy is the reason of a Ready object.
	Healthy string
}

// Reconciler is the part of a kind's reconciler that both kinds have.
type Reconciler struct {
	Options
	*owned.Writer
	kind Kind
	// index finds the nodes that could be more than Unrelated to a set, by its name.
	index  string
	events events.EventRecorder
	notes  Notes[notes]
}

// New makes the shared part of a kind's reconciler.
func New(mgr ctrl.Manager, kind Kind, opts Options) *Reconciler {
	return &Reconciler{
		Options: opts, kind: kind,
		Writer: &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), kind.FieldManager), API: mgr.GetAPIReader()},
		index:  strings.ToLower(kind.Empty.KindName()),
		events: mgr.GetEventRecorder(kind.FieldManager),
	}
}

// Register adds a kind's whole reconciler to the manager, with its watches.
func (r *Reconciler) Register(mgr ctrl.Manager, whole reconcile.Reconciler) error {
	bySet := handler.EnqueueRequestsFromMapFunc(r.setsOf)
	backupFaultChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return backupFault(e.ObjectOld.(v1alpha2.NodeSet).Summary().Backup) != backupFault(e.ObjectNew.(v1alpha2.NodeSet).Summary().Backup)
	}}
	return ctrl.NewControllerManagedBy(mgr).
		For(r.kind.Empty, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}, backupFaultChanged))).
		Owns(&corev1.Service{}).
		Owns(&policyv1.PodDisruptionBudget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&networkingv1.NetworkPolicy{}).
		Watches(&v1alpha2.ValkeyNode{}, bySet).
		Watches(&corev1.Pod{}, bySet).
		Watches(&v1alpha2.ValkeyImport{}, backuppod.ByTarget(r.kind.Empty.KindName()), builder.WithPredicates(backuppod.PhaseChanged)).
		WatchesRawSource(r.Wake).
		// As a source, the index is made once this replica leads: a standby starts no informer, and needs no converter yet.
		WatchesRawSource(source.Func(func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			return r.indexNodes(ctx, mgr.GetCache())
		})).
		WithOptions(owned.ControllerOptions()).
		Complete(whole)
}

// indexNodes waits for the CRD as the watches do, since an error would stop the manager and its webhooks.
func (r *Reconciler) indexNodes(ctx context.Context, objects cache.Cache) error {
	if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := objects.GetInformer(ctx, &v1alpha2.ValkeyNode{}) // the watch of nodes logs the same error
		return err == nil, nil
	}); err != nil {
		return err
	}
	return objects.IndexField(ctx, &v1alpha2.ValkeyNode{}, r.index, func(node client.Object) []string {
		return membership.SetsOf(r.kind.Empty, node)
	})
}

func (r *Reconciler) setsOf(_ context.Context, object client.Object) []ctrl.Request {
	var requests []ctrl.Request
	for _, name := range membership.SetsOf(r.kind.Empty, object) {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}})
	}
	return requests
}

// Read fills in the set from the cache. If that is gone or going, it forgets what was kept for it.
func (r *Reconciler) Read(ctx context.Context, key types.NamespacedName, set v1alpha2.NodeSet) (gone bool, err error) {
	if err := r.Client.Get(ctx, key, set); apierrors.IsNotFound(err) || set.GetDeletionTimestamp() != nil {
		r.Forget(key)
		r.notes.Forget(key)
		r.Secrets.For(r.Wake, key).Release()
		metrics.Forget(r.kind.Empty.KindName(), key)
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, r.CheckFresh(set)
}

// Notes keeps a value for each set from pass to pass. Its zero value is ready.
type Notes[T any] struct{ bySet sync.Map }

type note[T any] struct {
	uid   types.UID
	value *T
}

// For returns the set's value. A set that has been re-created gets a new one.
func (n *Notes[T]) For(set v1alpha2.NodeSet) *T {
	stored, _ := n.bySet.Load(client.ObjectKeyFromObject(set))
	kept, _ := stored.(note[T])
	if kept.uid != set.GetUID() {
		kept = note[T]{uid: set.GetUID(), value: new(T)}
		n.bySet.Store(client.ObjectKeyFromObject(set), kept)
	}
	return kept.value
}

// Forget drops the value of a set that is gone.
func (n *Notes[T]) Forget(key types.NamespacedName) { n.bySet.Delete(key) }
