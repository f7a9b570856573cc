// Package valkey reconciles a Valkey.
package valkey

import (
	"context"

	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/owned"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/servers"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeys,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeys/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeys/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=services,verbs=patch

type reconciler struct {
	*nodeset.Reconciler
	executors nodeset.Notes[execute.Replication]
}

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts nodeset.Options) error {
	shared := nodeset.New(mgr, nodeset.Kind{Empty: &v1alpha2.Valkey{}, FieldManager: "valkey-operator-instance", Healthy: v1alpha2.ReasonHealthy}, opts)
	return shared.Register(mgr, &reconciler{Reconciler: shared})
}

// pass is one reconcile of one Valkey.
type pass struct {
	*nodeset.Pass
	executor *execute.Replication
	valkey   *v1alpha2.Valkey
	next     replication.Plan
	// storedPrimary is the one in the status that the plan was made from.
	storedPrimary string
}

// Reconcile takes one Valkey one step towards its spec.
func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	valkey := &v1alpha2.Valkey{}
	if gone, err := r.Read(ctx, req.NamespacedName, valkey); gone {
		r.executors.Forget(req.NamespacedName)
		return ctrl.Result{}, nil
	} else if err != nil {
		return owned.Result(0, err)
	}
	p := &pass{Pass: r.Begin(valkey), valkey: valkey, executor: r.executors.For(valkey)}
	p.executor.Clock = clock.RealClock{}
	defer func() { result, err = p.Report(ctx, err) }()

	for _, step := range []func(context.Context) error{
		p.ReadMembers,
		p.RetainVolumes,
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

func (p *pass) observeAndPlan(ctx context.Context) error {
	desired := replication.Desired{
		Desired: p.Desired(), ManualFailover: ptr.Deref(p.valkey.Spec.Failover, v1alpha2.Failover{}).Mode == v1alpha2.FailoverNone,
	}
	var observed replication.Observed
	observed.Observed, observed.Servers = nodeset.Observe(ctx, p.Pass, (*servers.Conn).ObserveReplicated)
	probes := map[string]execute.Probe{}
	for _, m := range p.Members {
		probes[m.Node.Name] = m.Probe
	}
	p.next, p.storedPrimary = p.executor.Plan(desired, observed, probes, memoryOf(&p.valkey.Status)), p.valkey.Status.Primary
	return nil
}

// confirmPlan plans again from an uncached read, where a stale one could do harm.
func (p *pass) confirmPlan(ctx context.Context) error {
	if !p.next.Disruptive() {
		return nil
	}
	if err := p.ReadUncached(ctx); err != nil {
		return err
	}
	return p.observeAndPlan(ctx)
}
