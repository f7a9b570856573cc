// Package valkeycluster reconciles a ValkeyCluster. It holds what a cluster does not share with a Valkey.
package valkeycluster

import (
	"sync"

	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/status,verbs=patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/finalizers,verbs=update

// Options are what the reconciler shares with others.
type Options = nodeset.Options

// Setup adds the reconciler to the manager.
func Setup(mgr ctrl.Manager, opts Options) error {
	return nodeset.Setup(mgr, nodeset.Kind{
		Empty:        &v1alpha2.ValkeyCluster{},
		FieldManager: "valkey-operator-cluster",
		Healthy:      v1alpha2.ReasonClusterHealthy,
		Begin: func(shared *nodeset.Pass) nodeset.Steps {
			cluster, _ := shared.Set.(*v1alpha2.ValkeyCluster)
			return &pass{Pass: shared, cluster: cluster, notes: nodeset.Notes[notes](shared)}
		},
	}, opts)
}

// pass is one reconcile of one cluster.
type pass struct {
	*nodeset.Pass
	cluster *v1alpha2.ValkeyCluster
	*notes
}

// notes are kept from pass to pass.
type notes struct {
	views          settledViews
	replicaIgnored nodeset.Stopwatch
	// askedToLead maps a member's name to the time of the last planned failover that it was asked for.
	askedToLead sync.Map
	// weighings maps a member's name to its last weighing.
	weighings sync.Map
}
