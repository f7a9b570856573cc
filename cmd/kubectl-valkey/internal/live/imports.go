package live

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Imports lists the ValkeyImports of an object, oldest first.
func (c *Client) Imports(ctx context.Context, set v1alpha2.NodeSet) ([]v1alpha2.ValkeyImport, error) {
	target := v1alpha2.Target{Kind: set.KindName(), Name: set.GetName()}
	imports, err := listAs[v1alpha2.ValkeyImport](ctx, c, v1alpha2.KindValkeyImport, set.GetNamespace(), "")
	imports = slices.DeleteFunc(imports, func(i v1alpha2.ValkeyImport) bool { return i.Spec.Target != target })
	slices.SortStableFunc(imports, func(a, b v1alpha2.ValkeyImport) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return imports, err
}

// SetCutOver writes spec.cutOver, and updates the object.
func (c *Client) SetCutOver(ctx context.Context, i *v1alpha2.ValkeyImport, value bool) error {
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"cutOver": %t}}`, i.UID, value)
	patched, err := c.dynamic.Resource(Resource(v1alpha2.KindValkeyImport)).Namespace(i.Namespace).
		Patch(ctx, i.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}
	return decode(patched, i)
}
