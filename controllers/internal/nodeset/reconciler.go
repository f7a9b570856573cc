// Package nodeset is the reconciler that a ValkeyCluster and a Valkey share: observe, plan, act, report.
// Each kind supplies the few steps in which they differ.
package nodeset

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/internal/observer"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/wake"
	"valkey.io/valkey-operator/controllers/member/membership"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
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
	// Observer tells which servers hang. It may be nil.
	Observer *observer.Observer
}

// Kind describes one kind of set.
type Kind struct {
	// Empty is an object of the kind.
	Empty        v1alpha2.NodeSet
	FieldManager string
	// Healthy is the reason of a Ready object.
	Healthy string
	// Begin returns the kind's own steps for one pass.
	Begin func(*Pass) Steps
}

type reconciler struct {
	Options
	*owned.Writer
	empty   v1alpha2.NodeSet
	healthy string
	begin   func(*Pass) Steps
	// index finds the nodes that could be more than Unrelated to a set, by its name.
	index  string
	events events.EventRecorder
	// kept maps a set's key to its *notes.
	kept sync.Map
}

// Setup adds a reconciler for the kind to the manager.
func Setup(mgr ctrl.Manager, kind Kind, opts Options) error {
	r := &reconciler{
		Options: opts, empty: kind.Empty, healthy: kind.Healthy, begin: kind.Begin,
		Writer: &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), kind.FieldManager), API: mgr.GetAPIReader()},
		index:  strings.ToLower(kind.Empty.KindName()),
		events: mgr.GetEventRecorder(kind.FieldManager),
	}
	bySet := handler.EnqueueRequestsFromMapFunc(r.setsOf)
	return ctrl.NewControllerManagedBy(mgr).
		For(kind.Empty, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Owns(&corev1.Service{}).
		Owns(&policyv1.PodDisruptionBudget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha2.ValkeyNode{}, bySet).
		Watches(&corev1.Pod{}, bySet).
		WatchesRawSource(opts.Wake).
		// As a source, the index is made once this replica leads: a standby starts no informer, and needs no converter yet.
		WatchesRawSource(source.Func(func(ctx context.Context, _ workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			return r.indexNodes(ctx, mgr.GetCache())
		})).
		WithOptions(owned.ControllerOptions()).
		Complete(r)
}

// indexNodes waits for the CRD as the watches do, since an error would stop the manager and its webhooks.
func (r *reconciler) indexNodes(ctx context.Context, objects cache.Cache) error {
	if err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := objects.GetInformer(ctx, &v1alpha2.ValkeyNode{}) // the watch of nodes logs the same error
		return err == nil, nil
	}); err != nil {
		return err
	}
	return objects.IndexField(ctx, &v1alpha2.ValkeyNode{}, r.index, func(node client.Object) []string {
		return membership.SetsOf(r.empty, node)
	})
}

func (r *reconciler) setsOf(_ context.Context, object client.Object) []ctrl.Request {
	var requests []ctrl.Request
	for _, name := range membership.SetsOf(r.empty, object) {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}})
	}
	return requests
}

// Reconcile takes one set one step towards its spec.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	result, err := r.reconcile(ctx, req.NamespacedName, r.Client)
	if errors.Is(err, errReadAgain) {
		return r.reconcile(ctx, req.NamespacedName, r.API)
	}
	return result, err
}

// errReadAgain means that the plan must not rest on a cache: it would disrupt a server, or is provisional.
var errReadAgain = errors.New("plan again from an uncached read")

func (r *reconciler) reconcile(ctx context.Context, key types.NamespacedName, reader client.Reader) (result ctrl.Result, err error) {
	p := &Pass{reconciler: r, Set: copyOf(r.empty), secrets: r.Secrets.For(r.Wake, key)}
	if err := reader.Get(ctx, key, p.Set); apierrors.IsNotFound(err) || p.Set.GetDeletionTimestamp() != nil {
		r.Forget(key)
		r.kept.Delete(key)
		p.secrets.Release()
		metrics.Forget(r.empty.KindName(), key)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.CheckFresh(p.Set); err != nil {
		return owned.Result(0, err)
	}
	p.start(key)
	if rest := time.Until(p.notes.pace.restUntil); rest > 0 {
		return ctrl.Result{RequeueAfter: rest}, nil
	}
	defer func() {
		if !errors.Is(err, errReadAgain) {
			err = p.report(ctx, err)
			result, err = owned.Result(p.nextLook(), err)
		}
	}()

	if err := p.readRoster(ctx, reader); err != nil {
		return ctrl.Result{}, err
	}
	if err := p.retainVolumes(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if p.spec.Shards < 1 {
		return ctrl.Result{}, &render.StalledError{Field: "spec.shards", Problem: "is missing; set it to the number of shards"}
	}
	var upkeep error
	if !p.Paused() {
		upkeep = p.keepUp(ctx)
	}
	p.makePlan(p.observe(ctx))
	switch {
	case p.Provisional:
		return ctrl.Result{}, errReadAgain
	case reader != r.API && p.admitsEviction():
		return ctrl.Result{}, errReadAgain
	case p.Paused():
		return ctrl.Result{}, p.answerEvictions(ctx)
	case reader != r.API && slices.ContainsFunc(p.Plan.Actions, plan.Action.Disruptive):
		return ctrl.Result{}, errReadAgain
	}
	return ctrl.Result{}, errors.Join(upkeep, p.act(ctx), p.answerEvictions(ctx), p.removeSpentStrays(ctx))
}
