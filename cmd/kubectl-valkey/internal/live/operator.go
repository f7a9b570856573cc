package live

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/catalog"
)

const (
	operatorSelector = "app.kubernetes.io/name=valkey-operator"
	usualNamespace   = "valkey-operator-system"
	managerContainer = "manager"
	labelVersion     = "app.kubernetes.io/version"
)

// Operator is one installation of the operator.
type Operator struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Image     string `json:"image"`
	// Version is empty where neither the image's tag nor a label gives it.
	Version string `json:"version,omitempty"`
}

// Operators finds the operator's Deployments: anywhere or, for a user who may not look everywhere,
// in the given namespace and the usual one.
func (c *Client) Operators(ctx context.Context, namespace string) ([]Operator, error) {
	found, err := c.operatorsIn(ctx, metav1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return found, err
	}
	for _, name := range []string{namespace, usualNamespace} {
		if found, _ := c.operatorsIn(ctx, name); len(found) > 0 {
			return found, nil
		}
	}
	return nil, err
}

func (c *Client) operatorsIn(ctx context.Context, namespace string) ([]Operator, error) {
	list, err := c.Kubernetes.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{LabelSelector: operatorSelector})
	if err != nil {
		return nil, err
	}
	var found []Operator
	for _, deployment := range list.Items {
		containers := deployment.Spec.Template.Spec.Containers
		image := containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == managerContainer }))].Image
		found = append(found, Operator{deployment.Namespace, deployment.Name, image, cmp.Or(catalog.ImageTag(image), deployment.Labels[labelVersion])})
	}
	return found, nil
}
