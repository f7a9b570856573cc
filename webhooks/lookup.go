package webhooks

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

// lookupTimeout leaves time to say what failed within the API server's 10 s.
const lookupTimeout = 7 * time.Second

// otherKindExists reports whether an object of the other owning kind has the name. A kind with no CRD has no objects.
func (v validator) otherKindExists(ctx context.Context, namespace, name string) (bool, error) {
	kind := validation.OtherKind(v.kind)
	if kind == "" || v.reader == nil || name == "" {
		return false, nil
	}
	err := v.get(ctx, kind, namespace, name, &metav1.PartialObjectMetadata{})
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// stored reads an object untyped, so that it is what an update of it would carry.
func (v validator) stored(ctx context.Context, namespace, name string) (conversion.Object, error) {
	if v.reader == nil {
		return nil, errors.New("the webhooks were registered with no Reader")
	}
	var object unstructured.Unstructured
	if err := v.get(ctx, v.kind, namespace, name, &object); err != nil {
		return nil, err
	}
	return conversion.From(&object)
}

func (v validator) get(ctx context.Context, kind, namespace, name string, into client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	into.GetObjectKind().SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind))
	return v.reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, into)
}
