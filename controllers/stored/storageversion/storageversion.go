// Package storageversion rewrites every stored object to v1alpha2 and then trims the
// CRDs' status.storedVersions.
//
// It keeps no state of its own. Rewriting an object twice changes nothing, and
// storedVersions is trimmed last, so after a crash it simply starts again.
package storageversion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters;valkeynodes,verbs=list;patch
// +kubebuilder:rbac:groups=valkey.io,resources=valkeyclusters/status;valkeynodes/status,verbs=patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=valkeyclusters.valkey.io;valkeynodes.valkey.io,verbs=get
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions/status,resourceNames=valkeyclusters.valkey.io;valkeynodes.valkey.io,verbs=patch

const pageSize = 100

// Options configures the migration.
type Options struct {
	// WatchNamespaces limits the rewrite to these namespaces. Objects elsewhere may then
	// still be stored as v1alpha1, so storedVersions is left alone.
	WatchNamespaces []string
}

// Setup adds the migration to mgr. It runs on the leader until it has succeeded once.
func Setup(mgr ctrl.Manager, opts Options) error {
	namespaces := opts.WatchNamespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	// Valkey has only ever had one version, so there is nothing to rewrite.
	for kind, crd := range map[string]string{
		v1alpha2.KindValkeyCluster: "valkeyclusters.valkey.io",
		v1alpha2.KindValkeyNode:    "valkeynodes.valkey.io",
	} {
		m := &migrator{reader: mgr.GetAPIReader(), writer: mgr.GetClient(), kind: kind, crd: crd, namespaces: namespaces}
		if err := mgr.Add(m); err != nil {
			return fmt.Errorf("add the migration of %s: %w", kind, err)
		}
	}
	return nil
}

// migrator migrates one kind.
type migrator struct {
	reader     client.Reader
	writer     client.Client
	kind, crd  string
	namespaces []string
}

// Start retries until a pass succeeds. Failures are usual at first: the API server
// cannot reach the converter until this pod is ready and its CA is injected.
func (m *migrator) Start(ctx context.Context) error {
	logger := log.FromContext(ctx).WithName("migration").WithValues("kind", m.kind)
	ctx = log.IntoContext(ctx, logger)
	delay := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 2 * time.Minute}.DelayFunc()
	for {
		err := m.pass(ctx)
		if err == nil {
			return nil
		}
		pause := delay()
		logger.Info("Storage migration is not complete", "cause", err.Error(), "retryIn", pause.String())
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

func (m *migrator) pass(ctx context.Context) error {
	storage := v1alpha2.GroupVersion.Version
	everywhere := slices.Contains(m.namespaces, metav1.NamespaceAll)

	var crd apiextensionsv1.CustomResourceDefinition
	switch err := m.reader.Get(ctx, client.ObjectKey{Name: m.crd}, &crd); {
	case apierrors.IsForbidden(err) && !everywhere:
		// An operator confined to namespaces need not be allowed to read CRDs.
	case err != nil:
		return fmt.Errorf("read CRD %s: %w", m.crd, err)
	case !slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Storage && v.Name == storage
	}):
		return fmt.Errorf("CRD %s does not store %s; install this release's CRDs", m.crd, storage)
	case slices.Equal(crd.Status.StoredVersions, []string{storage}):
		return nil
	}

	var failures []error
	for _, namespace := range m.namespaces {
		failures = append(failures, m.rewriteAll(ctx, namespace))
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if !everywhere {
		log.FromContext(ctx).Info("Rewrote the watched namespaces; storedVersions stays, since others were not covered")
		return nil
	}

	// The lock fails the patch if the CRD changed during the pass: its storage version might have.
	patch := client.MergeFromWithOptions(crd.DeepCopy(), client.MergeFromWithOptimisticLock{})
	crd.Status.StoredVersions = []string{storage}
	if err := m.writer.Status().Patch(ctx, &crd, patch); err != nil {
		return fmt.Errorf("trim storedVersions of %s: %w", m.crd, err)
	}
	log.FromContext(ctx).Info("Every object is stored as " + storage)
	return nil
}

// rewriteAll goes on past an object that fails, so that one does not hold up the rest.
func (m *migrator) rewriteAll(ctx context.Context, namespace string) error {
	var failures []error
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(m.kind + "List"))
		if err := m.reader.List(ctx, &page, client.InNamespace(namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return fmt.Errorf("list: %w", err)
		}
		for i := range page.Items {
			if err := m.rewrite(ctx, &page.Items[i]); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", client.ObjectKeyFromObject(&page.Items[i]), err))
			}
		}
		if next = page.Continue; next == "" {
			break
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d objects were not rewritten, the first being %w", len(failures), failures[0])
	}
	return nil
}

// rewrite patches the object rather than its status, so that the validating webhook stops it while
// the converter is unreachable. A write that got through then would wipe the object's managedFields.
func (m *migrator) rewrite(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	object.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(m.kind))
	empty := client.RawPatch(types.MergePatchType, []byte("{}"))
	err := m.writer.Patch(ctx, object, empty)
	if apierrors.IsInvalid(err) {
		// A policy, or a schema check that does not ratchet, refuses the stored spec. A status write skips those.
		err = m.writer.Status().Patch(ctx, object, empty)
	}
	return client.IgnoreNotFound(err)
}
