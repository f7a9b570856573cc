// Package valkey reconciles a Valkey. It holds what a Valkey does not share with a ValkeyCluster.
package valkey

import (
	"context"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeys,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeys/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeys/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=services,verbs=patch

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts nodeset.Options) error {
	return nodeset.Setup(mgr, nodeset.Kind{
		Empty:        &v1alpha2.Valkey{},
		FieldManager: "valkey-operator-instance",
		Healthy:      v1alpha2.ReasonHealthy,
		Begin: func(shared *nodeset.Pass) nodeset.Steps {
			instance, _ := shared.Set.(*v1alpha2.Valkey)
			return &pass{Pass: shared, instance: instance, clocks: nodeset.Notes[clocks](shared), storedPrimary: instance.Status.Primary}
		},
	}, opts)
}

// pass is one reconcile of one Valkey.
type pass struct {
	*nodeset.Pass
	instance      *v1alpha2.Valkey
	clocks        *clocks
	storedPrimary string
}

// clocks start again with the operator, which only makes it wait longer.
type clocks struct {
	members map[string]*contacts
	// routedTo is where the primary Service has pointed since routedAt.
	routedTo string
	routedAt time.Time
	// vacant runs while there is no primary.
	vacant nodeset.Stopwatch
	// switchFailure is why the last switchover failed, at switchFailedAt.
	switchFailure  error
	switchFailedAt time.Time
	// switchFailures counts them since the annotation took the value request.
	switchFailures int
	request        string
}

// contacts are a member's with the operator, and with whichever primary it follows.
type contacts struct {
	operator, primary topology.Contact
}

// Observe reads a server's place in the replication.
func (*pass) Observe(ctx context.Context, conn *servers.Conn) (*topology.Server, error) {
	return conn.ObserveReplicated(ctx)
}
