package secrets

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
)

// MissingError means that a Secret, or a usable key of it, does not exist yet. Its arrival wakes the reader.
type MissingError struct {
	Secret  string
	Problem string
}

func (e *MissingError) Error() string { return fmt.Sprintf("Secret %s %s", e.Secret, e.Problem) }

// Require returns a Secret's data, or a MissingError unless it has all these keys.
func (r Reader) Require(ctx context.Context, name string, keys ...string) (map[string][]byte, error) {
	secret, err := r.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	return dataOf(secret, name, keys...)
}

func dataOf(secret *corev1.Secret, name string, keys ...string) (map[string][]byte, error) {
	if secret == nil {
		return nil, &MissingError{Secret: name, Problem: "does not exist"}
	}
	for _, key := range keys {
		if len(secret.Data[key]) == 0 {
			return nil, &MissingError{Secret: name, Problem: "has nothing under the key " + key}
		}
	}
	return secret.Data, nil
}

// Endpoint says how to reach the server in a node's pod. A running server outlives its Secrets,
// so their last known content serves while they are missing.
func (r Reader) Endpoint(ctx context.Context, node *v1alpha2.ValkeyNode, pod *corev1.Pod) (servers.Endpoint, error) {
	passwords, err := r.lastKnown(ctx, render.PasswordsSecretOf(node), agent.OperatorUser)
	if err != nil {
		return servers.Endpoint{}, err
	}
	endpoint := servers.Endpoint{
		Address:  servers.Address(pod.Status.PodIP, agent.ClientPort),
		Username: agent.OperatorUser,
		Password: string(passwords[agent.OperatorUser]),
	}
	// Until it rolls, a pod shows the certificate that it was started with, or none. Upstream's pods do not say which.
	serverName := pod.Annotations[render.AnnotationTLSServerName]
	if podstate.Revision(pod) == "" {
		serverName = render.TLSServerName(node)
	}
	if serverName == "" {
		return endpoint, nil
	}
	name := ptr.Deref(node.Spec.TLS, v1alpha2.NodeTLS{}).Certificates.Server.SecretName
	for _, volume := range pod.Spec.Volumes {
		if volume.Name == render.TLSVolume && volume.Secret != nil {
			name = volume.Secret.SecretName
		}
	}
	files, err := r.lastKnown(ctx, name, agent.CAFile, agent.CertFile, agent.KeyFile)
	if _, missing := errors.AsType[*MissingError](err); missing && render.PodAllowsPlaintext(pod) {
		return endpoint, nil // as when the Secret was removed together with tls
	}
	endpoint.TLS = tlsOf(files, serverName)
	return endpoint, err
}

// Certificate returns a MissingError unless a Secret holds a certificate that a server can start with.
func (r Reader) Certificate(ctx context.Context, name, serverName string) (servers.TLS, error) {
	files, err := r.Require(ctx, name, agent.CAFile, agent.CertFile, agent.KeyFile)
	if err != nil {
		return servers.TLS{}, err
	}
	certificate := tlsOf(files, serverName)
	if err := certificate.Check(); err != nil {
		return servers.TLS{}, &MissingError{Secret: name, Problem: "holds no usable certificate: " + err.Error()}
	}
	return certificate, nil
}

func tlsOf(files map[string][]byte, serverName string) servers.TLS {
	return servers.TLS{
		ServerName: serverName,
		CA:         string(files[agent.CAFile]),
		Cert:       string(files[agent.CertFile]),
		Key:        string(files[agent.KeyFile]),
	}
}

func (r Reader) lastKnown(ctx context.Context, name string, keys ...string) (map[string][]byte, error) {
	secret, _, err := r.read(ctx, name)
	if err != nil {
		return nil, err
	}
	return dataOf(secret, name, keys...)
}

// SystemPasswords returns the system passwords for a Secret that the operator keeps. Those that exist
// never change, a deleted Secret's come back if they are still known, and the rest are new.
func (r Reader) SystemPasswords(ctx context.Context, name string) (map[string][]byte, error) {
	last, _, err := r.read(ctx, name)
	if err != nil {
		return nil, err
	}
	passwords := map[string][]byte{}
	if cli := valueOf(last, agent.DefaultUser); len(cli) > 0 {
		passwords[agent.DefaultUser] = cli
	}
	for _, user := range render.SystemUsers {
		if passwords[user] = valueOf(last, user); len(passwords[user]) == 0 {
			passwords[user] = NewPassword()
		}
	}
	return passwords, nil
}

// NewPassword is 52 random letters and digits, which need no quoting anywhere.
func NewPassword() []byte { return []byte(rand.Text() + rand.Text()) }
