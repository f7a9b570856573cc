package secrets

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/controllers/owned"
)

// Write makes one of the owner's Secrets equal to desired, whose content came from this reader.
// If the Secret has changed since, the write fails, so that no password is ever replaced unseen.
func (r Reader) Write(ctx context.Context, writer *owned.Writer, owner client.Object, desired *corev1.Secret) error {
	live, err := r.Get(ctx, desired.Name)
	if err != nil {
		return err
	}
	changed := true
	if live == nil {
		err = writer.Create(ctx, owner, desired)
	} else {
		changed, err = writer.Write(ctx, owner, live, desired)
	}
	if changed || owned.Raced(err) {
		r.Changed(desired.Name)
	}
	return err
}
