package certs

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// pause spaces passes, so that a fight with another writer cannot flood the API server.
	pause        = 100 * time.Millisecond
	passTimeout  = 30 * time.Second
	rewatchDelay = 2 * time.Second
)

// managed is what the two sources that keep their certificate in a Secret have in common.
type managed struct {
	served
	client client.WithWatch
	opts   Options
	// lastRead keeps the callers from pass to pass, since a CRD is large and seldom changes.
	lastRead map[string]client.Object
}

func newManaged(c client.WithWatch, opts Options) *managed {
	return &managed{client: c, opts: opts.withDefaults(), lastRead: map[string]client.Object{}}
}

// keepInSync calls pass now, whenever the Secret or a caller changes, and every opts.Interval, until ctx ends.
func (m *managed) keepInSync(ctx context.Context, secret string, pass func(context.Context, []caller) error) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](pause, m.opts.Interval))
	context.AfterFunc(ctx, queue.ShutDown)
	var watches wait.Group
	defer watches.Wait()
	follow := func(kind schema.GroupVersionKind, key client.ObjectKey) {
		watches.Start(func() {
			wait.Until(func() { m.watch(ctx, kind, key, func() { queue.AddAfter(secret, pause) }) }, rewatchDelay, ctx.Done())
		})
	}
	follow(corev1.SchemeGroupVersion.WithKind("SecretList"), client.ObjectKey{Namespace: m.opts.Namespace, Name: secret})
	follow(admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfigurationList"), client.ObjectKey{Name: m.opts.WebhookConfiguration})
	for _, name := range m.opts.CRDs {
		follow(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"), client.ObjectKey{Name: name})
	}

	queue.Add(secret)
	for queue.Get(); ctx.Err() == nil; queue.Get() {
		passCtx, cancel := context.WithTimeout(ctx, passTimeout)
		// Callers are read before the Secret, so a slow replica never overwrites a bundle with an older one.
		callers, err := m.readCallers(passCtx)
		if err == nil {
			err = pass(passCtx, callers)
		}
		cancel()
		if err == nil {
			queue.Forget(secret)
			queue.AddAfter(secret, m.opts.Interval)
		} else {
			queue.AddRateLimited(secret)
		}
		queue.Done(secret)
		// A conflict only means that another replica wrote first.
		if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot bring the webhook certificate up to date; retrying")
		}
	}
}

// watch calls changed for each event of one object, until the watch ends. Selecting it by name is what RBAC's resourceNames allow.
func (m *managed) watch(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey, changed func()) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	// A watch from the newest version waits for the API server's cache, and can time out each time for a kind that seldom changes.
	anyVersion := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	watch, err := m.client.Watch(ctx, list, anyVersion, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name})
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot watch; relying on periodic checks", "name", key.Name, "error", err.Error())
		return
	}
	defer watch.Stop()
	for range watch.ResultChan() {
		changed()
	}
}
