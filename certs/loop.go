package certs

import (
	"context"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// pause spaces passes, so that a fight with another writer cannot flood the API server.
	pause        = 100 * time.Millisecond
	passTimeout  = 30 * time.Second
	rewatchDelay = 2 * time.Second
)

// keepInSync calls pass now, whenever the Secret or a caller changes, and every opts.Interval, until ctx ends.
func keepInSync(ctx context.Context, c client.WithWatch, opts Options, secret string, pass func(context.Context) error) {
	changed := make(chan struct{}, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	follow := func(kind schema.GroupVersionKind, key client.ObjectKey) {
		watches.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) { signalChanges(ctx, c, kind, key, changed) }, rewatchDelay)
		})
	}
	follow(corev1.SchemeGroupVersion.WithKind("SecretList"), client.ObjectKey{Namespace: opts.Namespace, Name: secret})
	follow(admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfigurationList"), client.ObjectKey{Name: opts.WebhookConfiguration})
	for _, name := range opts.CRDs {
		follow(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"), client.ObjectKey{Name: name})
	}

	retry := pause
	for ctx.Err() == nil {
		passCtx, cancel := context.WithTimeout(ctx, passTimeout)
		err := pass(passCtx)
		cancel()
		next := opts.Interval
		if err == nil {
			retry = pause
		} else {
			next, retry = retry, min(2*retry, opts.Interval)
			lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
			if !lostRace && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot bring the webhook certificate up to date; retrying")
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(next):
		case <-changed:
			time.Sleep(pause)
		}
	}
}

// signalChanges watches one object until the watch ends. Selecting it by name is what RBAC's resourceNames allow.
func signalChanges(ctx context.Context, c client.WithWatch, kind schema.GroupVersionKind, key client.ObjectKey, changed chan<- struct{}) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	// Any version will do. A watch from the newest can be refused again and again for a kind that seldom changes.
	anyVersion := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	watch, err := c.Watch(ctx, list, anyVersion, client.InNamespace(key.Namespace), client.MatchingFields{"metadata.name": key.Name})
	if err != nil {
		log.FromContext(ctx).V(1).Info("Cannot watch; relying on periodic checks", "name", key.Name, "error", err.Error())
		return
	}
	defer watch.Stop()
	for range watch.ResultChan() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
