//go:build e2e

package testbed

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AdminUser declares the user admin in YAML's flow style, for specs that need what the default user may not do.
const AdminUser = `{name: admin, passwordSecret: {generate: true}, preset: Admin}`

// Connection reads the user and password that an object publishes for its applications.
func Connection(ctx context.Context, api client.Reader, namespace, name string) (Login, error) {
	var secret corev1.Secret
	err := api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name + "-connection"}, &secret)
	return Login{Username: string(secret.Data["username"]), Password: string(secret.Data["password"])}, err
}
