package certs

import (
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=valkey-operator-validating-webhook-configuration,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=valkeyclusters.valkey.io;valkeynodes.valkey.io,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",namespace=system,roleName=manager-local-role,resources=secrets,verbs=get;list;watch;create;update

const fieldOwner = client.FieldOwner("valkey-operator-certs")

// caller is an object that makes the API server call the webhook Service.
type caller struct {
	object client.Object
	// bundles point at each caBundle in object that applies to the Service.
	bundles []*[]byte
}

// readCallers passes over objects that do not exist yet, and over those that
// call another Service, so that two installations never fight over one.
func (m *managed) readCallers(ctx context.Context) ([]caller, error) {
	objects := []client.Object{&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: m.opts.WebhookConfiguration}}}
	for _, name := range m.opts.CRDs {
		objects = append(objects, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	var callers []caller
	for _, empty := range objects {
		object, err := m.readCaller(ctx, empty)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("read %s: %w", empty.GetName(), err)
		}
		if bundles := bundlesFor(object, m.opts); len(bundles) > 0 {
			callers = append(callers, caller{object: object, bundles: bundles})
		}
	}
	return callers, nil
}

// readCaller returns a copy of the object as it is now, less a CRD's schemas. It reads the whole only after a change.
func (m *managed) readCaller(ctx context.Context, object client.Object) (client.Object, error) {
	kind, err := m.client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	key, head := client.ObjectKeyFromObject(object), &metav1.PartialObjectMetadata{}
	head.SetGroupVersionKind(kind)
	if err := m.client.Get(ctx, key, head); err != nil {
		return nil, err
	}
	if last := m.lastRead[key.Name]; last == nil || last.GetResourceVersion() != head.ResourceVersion {
		if err := m.client.Get(ctx, key, object); err != nil {
			return nil, err
		}
		object.SetManagedFields(nil)
		if crd, ok := object.(*apiextensionsv1.CustomResourceDefinition); ok {
			crd.Spec.Versions = nil
		}
		m.lastRead[key.Name] = object
	}
	return m.lastRead[key.Name].DeepCopyObject().(client.Object), nil
}

func bundlesFor(object client.Object, opts Options) []*[]byte {
	var bundles []*[]byte
	switch object := object.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range object.Webhooks {
			config := &object.Webhooks[i].ClientConfig
			if s := config.Service; s != nil && s.Namespace == opts.Namespace && s.Name == opts.Service {
				bundles = append(bundles, &config.CABundle)
			}
		}
	case *apiextensionsv1.CustomResourceDefinition:
		if c := object.Spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil {
			config := c.Webhook.ClientConfig
			if s := config.Service; s != nil && s.Namespace == opts.Namespace && s.Name == opts.Service {
				bundles = append(bundles, &config.CABundle)
			}
		}
	}
	return bundles
}

// edit writes what change does to each caller, if that is anything and the object is still as it was read.
func (m *managed) edit(ctx context.Context, callers []caller, change func(caller)) error {
	var errs []error
	for _, c := range callers {
		before := c.object.DeepCopyObject().(client.Object)
		change(c)
		if equality.Semantic.DeepEqual(before, c.object) {
			continue
		}
		// Patch a copy: decoding the answer into object would leave bundles pointing at old memory.
		after := c.object.DeepCopyObject().(client.Object)
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		if err := m.client.Patch(ctx, after, patch, fieldOwner); err != nil {
			errs = append(errs, fmt.Errorf("patch %s: %w", c.object.GetName(), err))
		}
	}
	return errors.Join(errs...)
}
