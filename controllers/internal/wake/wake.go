// Package wake lets code outside a controller's watches put objects on its queue.
package wake

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Source is a controller's source of requests. Its zero value is ready.
type Source struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start is called by the controller.
func (s *Source) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s.queue.Store(&queue)
	return nil
}

// Wake asks for a reconcile. Before the controller starts it does nothing, since everything is reconciled then.
func (s *Source) Wake(key types.NamespacedName) {
	if queue := s.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: key})
	}
}

// String names the source in the controller's log.
func (s *Source) String() string { return "wake-ups" }
