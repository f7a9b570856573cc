// Package metrics exports what the controllers see and do.
//
// Series about an object are made at each scrape from the manager's cache, and only on the leader.
// So they vanish with the object, and two operator replicas never report it twice.
package metrics

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters;valkeynodes;valkeys,verbs=list;watch

const syncRetry = 5 * time.Second

// leading is the synced cache of this process's manager while that leads, and otherwise nil.
var leading atomic.Pointer[cache.Cache]

func init() {
	leader := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "valkey_operator_leader",
		Help: "1 on the replica that runs the controllers and reports the objects, 0 on the others.",
	}, func() float64 { return number(leading.Load() != nil) })
	ctrlmetrics.Registry.MustRegister(leader, objectCollector{}, operations)
}

// Setup reports the objects in the manager's cache for as long as the manager leads.
func Setup(mgr ctrl.Manager) error {
	// A plain Runnable starts only on the leader.
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		objects := mgr.GetCache()
		if awaitSync(ctx, objects) {
			leading.Store(&objects)
			defer leading.CompareAndSwap(&objects, nil)
			<-ctx.Done()
		}
		return nil
	}))
}

// awaitSync keeps scrapes from blocking on a cache, which would hide the webhooks' metrics
// just when a broken converter is the cause. It is false if ctx ends first.
func awaitSync(ctx context.Context, objects cache.Cache) bool {
	return wait.PollUntilContextCancel(ctx, syncRetry, true, func(ctx context.Context) (bool, error) {
		for _, kind := range []client.Object{&v1alpha2.ValkeyCluster{}, &v1alpha2.Valkey{}, &v1alpha2.ValkeyNode{}} {
			if _, err := objects.GetInformer(ctx, kind); err != nil {
				if ctx.Err() == nil {
					ctrl.Log.WithName("metrics").Error(err, "Cannot read the objects yet")
				}
				return false, nil
			}
		}
		return true, nil
	}) == nil
}

func number(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
