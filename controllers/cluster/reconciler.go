// Package cluster reconciles a ValkeyCluster: observe, plan, act, report.
package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/membership"
	"valkey.io/valkey-operator/controllers/owned"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/secrets"
	"valkey.io/valkey-operator/controllers/valkey"
	"valkey.io/valkey-operator/controllers/wake"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/finalizers,verbs=update
// +kubebuilder:rbac:groups=valkey.io,resources=valkeynodes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=cert-manager.io,resources=certificates,verbs=get;create;update;delete
// Setting an owner on an existing object takes the right to delete it.
// +kubebuilder:rbac:groups="",resources=secrets,verbs=delete

const fieldManager = "valkey-operator-cluster"

// Options are what the reconciler shares with others.
type Options struct {
	Secrets *secrets.Store
	Pool    *valkey.Pool
	// Wake carries the wake-ups that come from servers and Secrets.
	Wake *wake.Source
}

type reconciler struct {
	Options
	*owned.Writer
	events events.EventRecorder
	// notes maps a cluster's key to its *notes.
	notes sync.Map
}

// notes only pace the work. Anything that safety depends on is in the status.
type notes struct {
	certificate        string
	certificateChecked time.Time
	findings           string
	findingsSince      time.Time
}

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts Options) error {
	r := &reconciler{
		Options: opts,
		Writer:  &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), fieldManager), API: mgr.GetAPIReader()},
		events:  mgr.GetEventRecorder(fieldManager),
	}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha2.ValkeyCluster{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Owns(&corev1.Service{}).
		Owns(&policyv1.PodDisruptionBudget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha2.ValkeyNode{}, handler.EnqueueRequestsFromMapFunc(clustersOf)).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(clustersOf)).
		WatchesRawSource(opts.Wake).
		WithOptions(owned.ControllerOptions()).
		Complete(r)
}

func clustersOf(_ context.Context, object client.Object) []ctrl.Request {
	var requests []ctrl.Request
	for _, name := range membership.ClustersOf(object) {
		requests = append(requests, ctrl.Request{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace(), Name: name}})
	}
	return requests
}

// pass is one reconcile of one cluster.
type pass struct {
	*reconciler
	cluster *v1alpha2.ValkeyCluster
	// status is being built; stored is what the API server has.
	status  *v1alpha2.ValkeyClusterStatus
	stored  *v1alpha2.ValkeyClusterStatus
	secrets secrets.Reader
	notes   *notes

	roster
	// aclRevision is what every server must confirm; empty if no ACL file could be rendered.
	aclRevision string
	// plan is nil until the servers have been observed.
	plan *plan.Plan
	// stalls are what only a person can mend, and findings what else the planner does not see.
	stalls   []plan.Finding
	findings []plan.Finding
}

// Reconcile takes one cluster one step towards its spec.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	result, err := r.reconcile(ctx, req.NamespacedName, r.Client)
	if errors.Is(err, errReadAgain) {
		return r.reconcile(ctx, req.NamespacedName, r.API)
	}
	return result, err
}

// errReadAgain means that the plan would disrupt a server, and so must not rest on a cache.
var errReadAgain = errors.New("plan again from an uncached read")

func (r *reconciler) reconcile(ctx context.Context, key types.NamespacedName, reader client.Reader) (result ctrl.Result, err error) {
	p := &pass{reconciler: r, cluster: &v1alpha2.ValkeyCluster{}, secrets: r.Secrets.For(r.Wake, key)}
	if err := reader.Get(ctx, key, p.cluster); apierrors.IsNotFound(err) || p.cluster.DeletionTimestamp != nil {
		r.Forget(key)
		r.notes.Delete(key)
		p.secrets.Release()
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.CheckFresh(p.cluster); err != nil {
		return owned.Result(0, err)
	}
	kept, _ := r.notes.LoadOrStore(key, &notes{})
	p.notes, _ = kept.(*notes)
	p.status, p.stored = p.cluster.Status.DeepCopy(), p.cluster.Status.DeepCopy()
	defer func() {
		if !errors.Is(err, errReadAgain) {
			err = p.report(ctx, err)
			result, err = owned.Result(p.nextLook(), err)
		}
	}()

	if err := p.takeRoll(ctx, reader); err != nil {
		return ctrl.Result{}, err
	}
	if err := p.retainVolumes(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if p.cluster.Spec.Shards < 1 {
		return ctrl.Result{}, &render.StalledError{Field: "spec.shards", Problem: "is missing; set it to the number of shards"}
	}
	paused := ptr.Deref(p.cluster.Spec.Paused, false)
	var upkeep error
	if !paused {
		upkeep = p.keepUp(ctx)
	}
	p.makePlan(p.observe(ctx))
	switch {
	case paused:
		return ctrl.Result{}, nil
	case reader != r.API && slices.ContainsFunc(p.plan.Actions, plan.Action.Disruptive):
		return ctrl.Result{}, errReadAgain
	}
	return ctrl.Result{}, errors.Join(upkeep, p.act(ctx), p.removeSpentStrays(ctx))
}

// keepUp writes what the cluster owns besides its servers' state. No step's failure holds up another, or a repair.
func (p *pass) keepUp(ctx context.Context) error {
	var failures []error
	for _, step := range []func(context.Context) error{
		p.ensureUsers,
		p.ensureCertificate,
		p.ensureServices,
		p.ensureBudget,
		p.updateMembers,
	} {
		failures = append(failures, p.noteStall(step(ctx)))
	}
	return errors.Join(failures...)
}

// noteStall records an error that no retry will mend, and returns any other.
func (p *pass) noteStall(err error) error {
	reason := owned.Stalled(err)
	if reason == "" {
		return err
	}
	p.stalls = append(p.stalls, plan.Finding{Reason: reason, Message: err.Error(), Fault: true})
	return nil
}

// nextLook is short while things move, and grows while one wait lasts.
func (p *pass) nextLook() time.Duration {
	if p.status.State == v1alpha2.StateReady {
		p.notes.findings = ""
		return owned.Resync
	}
	if p.notes.findings != p.status.Message {
		p.notes.findings, p.notes.findingsSince = p.status.Message, time.Now()
	}
	return min(max(time.Since(p.notes.findingsSince)/8, 200*time.Millisecond), 5*time.Second)
}
