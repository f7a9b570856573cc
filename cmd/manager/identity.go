package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// +kubebuilder:rbac:groups="",namespace=system,roleName=manager-local-role,resources=pods,verbs=get

const (
	namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	ownContainer  = "manager"
)

// identity is what the operator finds out about itself, so that no manifest has to repeat it.
type identity struct {
	namespace, username, agentImage string
}

func discoverIdentity(ctx context.Context, c client.Client, opts *options) (identity, error) {
	self := identity{namespace: cmp.Or(opts.namespace, os.Getenv("POD_NAMESPACE")), agentImage: opts.agentImage}
	if self.namespace == "" {
		name, err := os.ReadFile(namespaceFile)
		if err != nil {
			return self, fmt.Errorf("outside a pod, set --operator-namespace: %w", err)
		}
		self.namespace = strings.TrimSpace(string(name))
	}

	// The API server's answer is the very name that it will put in admission requests.
	review := &authenticationv1.SelfSubjectReview{}
	if err := c.Create(ctx, review); err != nil {
		return self, fmt.Errorf("ask the API server for the operator's username: %w", err)
	}
	self.username = review.Status.UserInfo.Username

	if self.agentImage == "" {
		image, err := ownImage(ctx, c, self.namespace)
		if err != nil {
			return self, fmt.Errorf("cannot find the operator's own image; set --agent-image: %w", err)
		}
		self.agentImage = image
	}
	return self, nil
}

func ownImage(ctx context.Context, c client.Reader, namespace string) (string, error) {
	name := os.Getenv("POD_NAME")
	if name == "" {
		return "", errors.New("POD_NAME is not set")
	}
	pod := &corev1.Pod{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: cmp.Or(os.Getenv("POD_NAMESPACE"), namespace), Name: name}, pod); err != nil {
		return "", err
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == ownContainer {
			return container.Image, nil
		}
	}
	return "", fmt.Errorf("pod %s has no container named %s", name, ownContainer)
}
