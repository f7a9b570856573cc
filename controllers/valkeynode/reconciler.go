// Package valkeynode reconciles a ValkeyNode: its workload, volume, live config and users.
package valkeynode

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/observer"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeynodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeynodes/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeynodes/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=statefulsets;deployments,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps;services,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const fieldManager = "valkey-operator-node"

// Options are what the reconciler shares with others.
type Options struct {
	Agent    render.Agent
	Secrets  *secrets.Store
	Pool     *servers.Pool
	Observer *observer.Observer
}

type reconciler struct {
	Options
	*owned.Writer
	events events.EventRecorder
	// applied maps a node's key to the liveState of its server.
	applied sync.Map
	// queries maps a node's key to the *query that a pass has stopped waiting for.
	queries  sync.Map
	refusals refusalEvents
	// imageVolumesWork is nil until the API server has been asked.
	imageVolumesWork atomic.Pointer[bool]
}

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts Options) error {
	r := &reconciler{
		Options: opts,
		Writer:  &owned.Writer{Client: client.WithFieldOwner(mgr.GetClient(), fieldManager), API: mgr.GetAPIReader()},
		events:  mgr.GetEventRecorder(fieldManager),
	}
	byInstance := handler.EnqueueRequestsFromMapFunc(nodeOfLabels)
	bySet, specChanged := handler.EnqueueRequestsFromMapFunc(r.nodesOfSet), builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha2.ValkeyNode{}, builder.WithPredicates(notStatus)).
		Owns(&appsv1.StatefulSet{}, builder.WithPredicates(notStatus)).
		Owns(&appsv1.Deployment{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Service{}).
		Watches(&corev1.Pod{}, byInstance).
		Watches(&corev1.PersistentVolumeClaim{}, byInstance).
		Watches(&v1alpha2.ValkeyCluster{}, bySet, specChanged).
		Watches(&v1alpha2.Valkey{}, bySet, specChanged).
		WatchesRawSource(opts.Observer.Nodes).
		WithOptions(owned.ControllerOptions()).
		Complete(r)
}

// pass is one reconcile of one node.
type pass struct {
	*reconciler
	key     types.NamespacedName
	node    *v1alpha2.ValkeyNode
	status  *v1alpha2.ValkeyNodeStatus
	secrets secrets.Reader

	// set is the cluster or Valkey of which the node is a member; nil if it is none's.
	set v1alpha2.NodeSet
	pod *corev1.Pod
	// workload is the live StatefulSet or Deployment; nil if there is none.
	workload client.Object
	// claim is nil without a volume, and server while it does not answer. health is for a bare node.
	claim    *corev1.PersistentVolumeClaim
	server   *server
	health   topology.Health
	rendered *render.Pod
	agent    render.Agent
	acl      render.ACL
	// filesRevision sums up the mounted files, as they should be.
	filesRevision []any

	// uncovered says which announced name the certificate lacks; empty if it lacks none.
	uncovered string
	// lacksSubdomain means that the certificate covers the pod's name, which the present pod does not have.
	lacksSubdomain bool
	// loss is why a bare node's inherited pod is left running; empty if it is not.
	loss string
	// obstacle is why the node cannot be brought to its spec, where the pod does not show it.
	obstacle podstate.Cause
	// serverFault is why a bare node's running server is not well.
	serverFault podstate.Cause
	retry       time.Duration
}

var (
	// errDone ends a pass early, with nothing wrong.
	errDone = errors.New("nothing more to do in this pass")
	// errUntried ends a pass with nothing to report, until an attempt to reach the server ends and wakes the node.
	errUntried = errors.New("the server has not been tried yet")
)

// Reconcile brings one node to its spec.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	p := &pass{reconciler: r, key: req.NamespacedName, node: &v1alpha2.ValkeyNode{}, retry: owned.Resync}
	p.secrets = r.Secrets.For(r.Observer.Nodes, p.key)
	if err := r.Client.Get(ctx, p.key, p.node); apierrors.IsNotFound(err) {
		p.release()
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if p.node.DeletionTimestamp != nil {
		return owned.Result(0, errors.Join(p.finalize(ctx), p.findPod(ctx)))
	}
	if err := r.CheckFresh(p.node); err != nil {
		return owned.Result(0, err)
	}
	p.status = p.node.Status.DeepCopy()
	defer func() {
		err = p.report(ctx, err)
		result, err = owned.Result(p.retry, err)
	}()

	for _, step := range []func(context.Context) error{
		p.findPod,
		p.findWorkload,
		p.checkMembership,
		p.awaitOwnSpec,
		p.render,
		p.chooseAgent,
		p.ensureSecrets,
		p.ensureClaim,
		p.tendInheritedPod,
		p.configureServer,
		p.watchOwnServer,
		p.ensureConfigMap,
		p.ensureWorkload,
		p.ensureService,
		p.refreshMounts,
	} {
		if err := step(ctx); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, nil
}

func (p *pass) release() {
	p.Observer.Forget(p.key)
	p.Forget(p.key)
	p.secrets.Release()
	p.applied.Delete(p.key)
	p.queries.Delete(p.key)
}

func (p *pass) retryWithin(limit time.Duration) { p.retry = min(p.retry, limit) }

func (p *pass) setCondition(kind string, holds bool, reason, message string) {
	owned.SetCondition(&p.status.Conditions, p.node.Generation, kind, holds, reason, message)
}

func (p *pass) render(context.Context) (err error) {
	if p.rendered, err = render.NodePod(p.node); err == nil {
		p.status.DesiredRevision = p.rendered.Revision
	}
	return err
}
