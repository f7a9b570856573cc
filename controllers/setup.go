// Package controllers wires the reconcilers of Valkeys, clusters, nodes, backups and imports to a manager.
package controllers

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/observer"
	"valkey.io/valkey-operator/controllers/internal/secrets"
	"valkey.io/valkey-operator/controllers/internal/wake"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/valkey"
	"valkey.io/valkey-operator/controllers/valkeybackup"
	"valkey.io/valkey-operator/controllers/valkeycluster"
	"valkey.io/valkey-operator/controllers/valkeyimport"
	"valkey.io/valkey-operator/controllers/valkeynode"
)

// Options configure the reconcilers.
type Options struct {
	// AgentImage holds /valkey-agent, which new pods copy, and /valkey-backup.
	AgentImage string
	// AgentImageVolume has new pods mount that image instead.
	AgentImageVolume bool
	// Namespace is the operator's own, from which a NetworkPolicy admits it.
	Namespace string
	// WatchNamespaces limits the reconcilers to these namespaces; empty means all.
	WatchNamespaces []string
}

// CacheOptions keep other people's pods, workloads and the like out of the manager's cache.
func CacheOptions(namespaces []string) cache.Options {
	ours := cache.ByObject{
		Label:     labels.SelectorFromSet(labels.Set{render.LabelManagedBy: render.ManagedBy}),
		Transform: cache.TransformStripManagedFields(),
	}
	options := cache.Options{ByObject: map[client.Object]cache.ByObject{}}
	for _, kind := range []client.Object{
		&corev1.Pod{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.PersistentVolumeClaim{},
		&appsv1.StatefulSet{}, &appsv1.Deployment{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
	} {
		options.ByObject[kind] = ours
	}
	// A kind in ByObject is looked up at once, and the webhooks must serve before the CRDs are there.
	options.DefaultTransform = func(object any) (any, error) {
		if node, ok := object.(*v1alpha2.ValkeyNode); ok {
			node.ManagedFields = nil
		}
		return object, nil
	}
	for _, namespace := range namespaces {
		if options.DefaultNamespaces == nil {
			options.DefaultNamespaces = map[string]cache.Config{}
		}
		options.DefaultNamespaces[namespace] = cache.Config{}
	}
	return options
}

// Setup adds the reconcilers, and what they share, to the manager.
func Setup(mgr ctrl.Manager, opts Options) error {
	store, pool := &secrets.Store{API: mgr.GetAPIReader()}, &servers.Pool{}
	observer := &observer.Observer{Pool: pool, Nodes: &wake.Source{}, Sets: map[string]*wake.Source{v1alpha2.KindValkeyCluster: {}, v1alpha2.KindValkey: {}}}
	api, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	namespaces := opts.WatchNamespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			store.Follow(ctx, api, namespace)
			return nil
		})); err != nil {
			return err
		}
	}
	forKind := func(kind string) nodeset.Options {
		return nodeset.Options{Secrets: store, Pool: pool, Wake: observer.Sets[kind], Observer: observer, OperatorNamespace: opts.Namespace, Image: opts.AgentImage}
	}
	return errors.Join(
		mgr.Add(pool),
		valkeynode.Setup(mgr, valkeynode.Options{Agent: render.Agent{Image: opts.AgentImage, ImageVolume: opts.AgentImageVolume}, Secrets: store, Pool: pool, Observer: observer}),
		valkeycluster.Setup(mgr, forKind(v1alpha2.KindValkeyCluster)),
		valkey.Setup(mgr, forKind(v1alpha2.KindValkey)),
		valkeybackup.Setup(mgr, &v1alpha2.ValkeyCluster{}, store, opts.AgentImage),
		valkeybackup.Setup(mgr, &v1alpha2.Valkey{}, store, opts.AgentImage),
		valkeyimport.Setup(mgr, &v1alpha2.ValkeyCluster{}, store, opts.AgentImage),
		valkeyimport.Setup(mgr, &v1alpha2.Valkey{}, store, opts.AgentImage),
		metrics.Setup(mgr),
	)
}
