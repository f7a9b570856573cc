package owned

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

const (
	// Resync bounds how long a change that no watch shows can go unnoticed.
	Resync = time.Minute
	// raceRetry is about the time that a cache needs to catch up.
	raceRetry = 50 * time.Millisecond
)

// ControllerOptions suit a reconciler that mostly waits for servers, and must not back off for long during a fault.
func ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: 16,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 10*time.Second),
	}
}

// Stalled returns the status reason of an error that a retry will not mend; empty for any other.
func Stalled(err error) string {
	var spec *render.StalledError
	var clash *ClashError
	switch {
	case errors.As(err, &spec), apierrors.IsInvalid(err):
		return v1alpha2.ReasonInvalidSpec
	case errors.As(err, &clash):
		return v1alpha2.ReasonOwnershipClash
	}
	return ""
}

// Result picks the retry for a pass by the kind of its error.
func Result(after time.Duration, err error) (reconcile.Result, error) {
	switch {
	case err == nil:
		return reconcile.Result{RequeueAfter: after}, nil
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		// The object is about to go too.
		return reconcile.Result{RequeueAfter: Resync}, nil
	case Raced(err):
		return reconcile.Result{RequeueAfter: raceRetry}, nil
	}
	return reconcile.Result{}, err
}
