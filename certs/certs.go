// Package certs supplies the webhook server's TLS certificate and keeps the API
// server trusting it: through cert-manager, by itself, or from given files.
//
// A Source runs on every replica, outside the controller manager. The manager's
// caches need the conversion webhook, so nothing here may wait for them or for a leader.
package certs

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Mode says where the serving certificate comes from.
type Mode string

// The modes.
const (
	ModeCertManager Mode = "cert-manager"
	ModeSelfManaged Mode = "self-managed"
	ModeFiles       Mode = "files"
)

// Set implements flag.Value.
func (m *Mode) Set(text string) error {
	switch mode := Mode(text); mode {
	case ModeCertManager, ModeSelfManaged, ModeFiles:
		*m = mode
		return nil
	default:
		return fmt.Errorf("use %s, %s or %s", ModeCertManager, ModeSelfManaged, ModeFiles)
	}
}

// String implements flag.Value.
func (m *Mode) String() string { return string(*m) }

// Source keeps a serving certificate current.
type Source interface {
	// Run follows renewals until ctx ends. It logs and retries whatever fails.
	Run(ctx context.Context)
	// GetCertificate is for tls.Config. It fails until there is a first certificate.
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// Options describe an installation to the sources that issue certificates.
type Options struct {
	// Namespace and Service name the webhook Service. Secrets and cert-manager's objects are made beside it.
	Namespace, Service string
	// WebhookConfiguration names the ValidatingWebhookConfiguration that calls the Service.
	WebhookConfiguration string
	// CRDs name the CustomResourceDefinitions whose conversion calls the Service.
	CRDs []string

	// CAValidity is the life of a CA; ten years by default. It is renewed with a third left.
	CAValidity time.Duration
	// Validity is the life of a serving certificate; 90 days by default. It is renewed with a third left.
	Validity time.Duration
	// Overlap is how long a new self-managed CA is published before it is relied on; a minute by default.
	Overlap time.Duration
	// Interval is the longest time between two checks; 30 seconds by default. Changes are also watched.
	Interval time.Duration
}

func (o Options) withDefaults() Options {
	const day = 24 * time.Hour
	o.CAValidity = cmp.Or(o.CAValidity, 3650*day)
	o.Validity = cmp.Or(o.Validity, 90*day)
	o.Overlap = cmp.Or(o.Overlap, time.Minute)
	o.Interval = cmp.Or(o.Interval, 30*time.Second)
	return o
}

// dnsName is the name that the API server checks, whatever the cluster's domain.
func (o Options) dnsName() string { return o.Service + "." + o.Namespace + ".svc" }

func (o Options) labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": "valkey-operator", "app.kubernetes.io/component": "webhook"}
}

// served is the certificate that new connections get.
type served struct {
	current atomic.Pointer[tls.Certificate]
}

// GetCertificate implements Source.
func (s *served) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.current.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("no serving certificate has been issued yet")
}

func (s *served) serve(ctx context.Context, certificate *tls.Certificate) {
	if old := s.current.Swap(certificate); old == nil || !old.Leaf.Equal(certificate.Leaf) {
		log.FromContext(ctx).Info("Serving certificate loaded",
			"serial", certificate.Leaf.SerialNumber.Text(16), "notAfter", certificate.Leaf.NotAfter)
	}
}

// lapsed reports that there is no certificate worth holding on to.
func (s *served) lapsed(now time.Time) bool {
	certificate := s.current.Load()
	return certificate == nil || now.After(certificate.Leaf.NotAfter)
}
