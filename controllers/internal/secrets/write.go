package secrets

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/internal/owned"
)

// Write makes one of the owner's Secrets equal to desired, whose content came from this reader.
// If the Secret has changed since, the write fails, so that no password is ever replaced unseen.
func (r Reader) Write(ctx context.Context, writer *owned.Writer, owner client.Object, desired *corev1.Secret) error {
	return r.WriteLasting(ctx, writer, owner, desired, nil)
}

// WriteLasting is Write for passwords that applications hold. They last as long as the volumes with the applications' data.
func (r Reader) WriteLasting(ctx context.Context, writer *owned.Writer, owner client.Object, desired *corev1.Secret, volumes *v1alpha2.Persistence) error {
	secret, err := r.Get(ctx, desired.Name)
	if err != nil {
		return err
	}
	var live client.Object
	if secret != nil {
		live = secret
	}
	lifetime := owned.WithOwner
	if volumes != nil && volumes.ReclaimPolicy != v1alpha2.ReclaimDelete {
		lifetime = owned.BeyondOwner
	}
	changed, err := writer.WriteFor(ctx, lifetime, owner, live, desired)
	if changed || owned.Raced(err) {
		r.Changed(desired.Name)
	}
	return err
}
