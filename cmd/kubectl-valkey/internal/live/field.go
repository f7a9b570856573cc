package live

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// fieldManager does not begin with "kubectl": Flux takes such managers' fields for drift and removes them,
// which would end a pause, and roll the pods a second time after a restart.
const fieldManager = "valkey-kubectl-plugin"

// Field is the path of one value in an object.
type Field []string

// Annotation is the field of one annotation.
func Annotation(key string) Field { return Field{"metadata", "annotations", key} }

// Set writes one field, or removes it if value is nil. A merge patch makes this plugin the owner of that
// field and no other, and of nothing once it is removed.
func (c *Client) Set(ctx context.Context, set v1alpha2.NodeSet, field Field, value any) error {
	// The UID keeps the write from a new object of the same name.
	patch := map[string]any{"metadata": map[string]any{"uid": string(set.GetUID())}}
	if err := unstructured.SetNestedField(patch, value, field...); err != nil {
		return err
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.dynamic.Resource(Resource(set.KindName())).Namespace(set.GetNamespace()).
		Patch(ctx, set.GetName(), types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager})
	return err
}

// Appliers names those whose manifests give the field a value other than the given one, and who will
// therefore set it back. It judges the object as it was before the write.
func (f Field) Appliers(object metav1.Object, value any) []string {
	var appliers []string
	if applied := valueAt([]byte(object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), f); applied != nil && applied != value {
		appliers = append(appliers, "kubectl apply")
	}
	owned := make([]string, len(f))
	for i, name := range f {
		owned[i] = "f:" + name
	}
	for _, entry := range object.GetManagedFields() {
		// An applier owns a field only while that has the applier's value.
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && valueAt(entry.FieldsV1.GetRawBytes(), owned) != nil {
			appliers = append(appliers, entry.Manager)
		}
	}
	return appliers
}

func valueAt(document []byte, path []string) any {
	var content map[string]any
	if json.Unmarshal(document, &content) != nil {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	return value
}
