// Package valkeycluster reconciles a ValkeyCluster.
package valkeycluster

import (
	"context"

	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/finalizers,verbs=update

type reconciler struct {
	*nodeset.Reconciler
	kept nodeset.Notes[notes]
}

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts nodeset.Options) error {
	shared := nodeset.New(mgr, nodeset.Kind{Empty: &v1alpha2.ValkeyCluster{}, FieldManager: "valkey-operator-cluster", Healthy: v1alpha2.ReasonClusterHealthy}, opts)
	return shared.Register(mgr, &reconciler{Reconciler: shared})
}

// pass is one reconcile of one cluster.
type pass struct {
	*nodeset.Pass
	*notes
	cluster *v1alpha2.ValkeyCluster
	// next is the plan, and servers the answers that it was made from.
	next    cluster.Plan
	servers map[string]*topology.ClusterServer
}

// notes are kept from pass to pass.
type notes struct {
	executor execute.Cluster
	views    agreedViews
}

// Reconcile takes one ValkeyCluster one step towards its spec.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	object := &v1alpha2.ValkeyCluster{}
	if gone, err := r.Read(ctx, req.NamespacedName, object); gone {
		r.kept.Forget(req.NamespacedName)
		return ctrl.Result{}, nil
	} else if err != nil {
		return owned.Result(0, err)
	}
	p := &pass{Pass: r.Begin(object), cluster: object, notes: r.kept.For(object)}
	p.executor.Clock = clock.RealClock{}
	if rest := p.Rest(); rest > 0 {
		return ctrl.Result{RequeueAfter: rest}, nil
	}
	defer func() { result, err = p.Report(ctx, err) }()

	for _, step := range []func(context.Context) error{
		p.ReadMembers,
		p.RetainVolumes,
		p.requireShards,
		p.EnsureOwned,
		p.observeAndPlan,
		p.confirmPlan,
		p.recordPlan,
		p.ensureServices,
		p.act,
		p.AnswerEvictions,
		p.Recover,
	} {
		if err := step(ctx); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, nil
}

// requireShards stalls an old stored cluster, for which the field was optional.
func (p *pass) requireShards(context.Context) error {
	if p.cluster.Spec.Shards < 1 {
		return &render.StalledError{Field: "spec.shards", Problem: "is missing; set it to the number of shards"}
	}
	return nil
}

func (p *pass) observeAndPlan(ctx context.Context) error {
	desired := cluster.Desired{Desired: p.Desired(), Shards: int(p.cluster.Spec.Shards), External: render.External(p.cluster) != nil}
	desired.MaxParallelShards, desired.FirstPodFirst = render.MaxParallelShards(p.cluster), render.SpreadsPrimaries(p.cluster, v1alpha2.SpreadRequired)
	desired.SpreadPrimaries = desired.FirstPodFirst || render.SpreadsPrimaries(p.cluster, v1alpha2.SpreadPreferred)
	desired.LastRequested = v1alpha2.FailoverTarget(p.cluster.Annotations[v1alpha2.AnnotationFailover])
	observed := cluster.Observed{AgreedView: p.views.view}
	observed.Observed, observed.Servers = nodeset.Observe(ctx, p.Pass, p.views.observe)
	p.next, p.servers = p.executor.Plan(desired, observed, memoryOf(&p.cluster.Status)), observed.Servers
	p.keepViews()
	return nil
}

// confirmPlan plans again from an uncached read, where a stale one could do harm or the servers no longer agree.
func (p *pass) confirmPlan(ctx context.Context) error {
	if !p.next.Disruptive() && !p.next.Inconclusive {
		return nil
	}
	p.views.forget()
	if err := p.ReadUncached(ctx); err != nil {
		return err
	}
	return p.observeAndPlan(ctx)
}
