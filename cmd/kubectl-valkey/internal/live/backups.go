package live

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Create makes an object of one of the operator's kinds, and returns its name.
func (c *Client) Create(ctx context.Context, manifest map[string]any) (string, error) {
	object := &unstructured.Unstructured{Object: manifest}
	created, err := c.dynamic.Resource(Resource(object.GetKind())).Namespace(object.GetNamespace()).Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return "", err
	}
	return created.GetName(), nil
}

// Backup reads one ValkeyBackup.
func (c *Client) Backup(ctx context.Context, namespace, name string) (backup v1alpha2.ValkeyBackup, err error) {
	object, err := c.dynamic.Resource(Resource(v1alpha2.KindValkeyBackup)).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = decode(object, &backup)
	}
	return backup, err
}

// Backups lists the ValkeyBackups of an object, which may be gone, oldest first.
func (c *Client) Backups(ctx context.Context, namespace string, ref Reference) ([]v1alpha2.ValkeyBackup, error) {
	backups, err := listAs[v1alpha2.ValkeyBackup](ctx, c, v1alpha2.KindValkeyBackup, namespace, "")
	backups = slices.DeleteFunc(backups, func(b v1alpha2.ValkeyBackup) bool {
		return b.Spec.Target.Name != ref.Name || ref.Kind != "" && b.Spec.Target.Kind != ref.Kind
	})
	slices.SortStableFunc(backups, func(a, b v1alpha2.ValkeyBackup) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return backups, err
}
