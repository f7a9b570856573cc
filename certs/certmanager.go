package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type certManager struct{ *managed }

// NewCertManager has cert-manager issue the serving certificate and inject its CA.
// It creates the Issuers and Certificates itself, so no manifest has to spell out the namespace.
// The client must read from the API server, not from a cache.
func NewCertManager(c client.WithWatch, opts Options) Source {
	return &certManager{newManaged(c, opts)}
}

// servingName names the serving Certificate and its Secret.
func (m *certManager) servingName() string { return m.opts.Service + "-cert" }

// Run implements Source.
func (m *certManager) Run(ctx context.Context) {
	m.keepInSync(ctx, m.servingName(), func(ctx context.Context, callers []caller) error {
		// Each step runs whatever the others do: an issued certificate is served also while cert-manager is down.
		return errors.Join(m.load(ctx, callers), m.requestCertificate(ctx), m.edit(ctx, callers, m.requestInjection))
	})
}

func (m *certManager) load(ctx context.Context, callers []caller) error {
	secret := &corev1.Secret{}
	err := m.client.Get(ctx, client.ObjectKey{Namespace: m.opts.Namespace, Name: m.servingName()}, secret)
	if apierrors.IsNotFound(err) {
		log.FromContext(ctx).Info("Waiting for cert-manager to issue the serving certificate", "certificate", m.servingName())
		return nil
	}
	if err != nil {
		return fmt.Errorf("read Secret %s: %w", m.servingName(), err)
	}
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("load Secret %s: %w", m.servingName(), err)
	}
	now := time.Now()
	// After a change of CA, the old certificate works until the injector has caught up.
	if m.lapsed(now) || trustedByAll(callers, &certificate, now) {
		m.serve(ctx, &certificate)
	}
	return nil
}

func trustedByAll(callers []caller, certificate *tls.Certificate, now time.Time) bool {
	for _, c := range callers {
		for _, caBundle := range c.bundles {
			if !parseBundle(*caBundle).trusts(certificate.Leaf, now) {
				return false
			}
		}
	}
	return true
}

// requestCertificate puts a long-lived CA between the self-signed issuer and the serving certificate.
// A certificate that signed itself would be a new CA at each renewal, and fail requests until it was injected.
func (m *certManager) requestCertificate(ctx context.Context) error {
	root, ca := m.opts.Service+"-root", m.opts.Service+"-ca"
	err := m.ensureIssuer(ctx, root, cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}})
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("cert-manager is not installed; install it, or use --webhook-cert-mode=%s: %w", ModeSelfManaged, err)
	}
	return errors.Join(err,
		m.ensureCertificate(ctx, ca, root, cmapi.CertificateSpec{
			IsCA:       true,
			CommonName: caCommonName,
			Duration:   &metav1.Duration{Duration: m.opts.CAValidity},
			// With its key kept, a renewed CA and the old one vouch for the same certificates.
			PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm, RotationPolicy: cmapi.RotationPolicyNever},
		}),
		m.ensureIssuer(ctx, ca, cmapi.IssuerConfig{CA: &cmapi.CAIssuer{SecretName: ca}}),
		m.ensureCertificate(ctx, m.servingName(), ca, cmapi.CertificateSpec{
			DNSNames:   []string{m.opts.dnsName()},
			Duration:   &metav1.Duration{Duration: m.opts.Validity},
			Usages:     []cmapi.KeyUsage{cmapi.UsageDigitalSignature, cmapi.UsageServerAuth},
			PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm, RotationPolicy: cmapi.RotationPolicyAlways},
		}),
	)
}

func (m *certManager) ensureIssuer(ctx context.Context, name string, config cmapi.IssuerConfig) error {
	issuer := &cmapi.Issuer{}
	return m.ensure(ctx, name, issuer, func() { issuer.Spec.IssuerConfig = config })
}

func (m *certManager) ensureCertificate(ctx context.Context, name, issuer string, spec cmapi.CertificateSpec) error {
	spec.SecretName = name
	spec.IssuerRef = cmmeta.IssuerReference{Group: cmapi.SchemeGroupVersion.Group, Kind: cmapi.IssuerKind, Name: issuer}
	certificate := &cmapi.Certificate{}
	return m.ensure(ctx, name, certificate, func() { certificate.Spec = spec })
}

func (m *certManager) ensure(ctx context.Context, name string, object client.Object, setSpec func()) error {
	object.SetNamespace(m.opts.Namespace)
	object.SetName(name)
	object.SetLabels(m.opts.labels())
	_, err := controllerutil.CreateOrUpdate(ctx, client.WithFieldOwner(m.client, string(fieldOwner)), object, func() error {
		setSpec()
		return nil
	})
	if err != nil {
		return fmt.Errorf("write %T %s: %w", object, name, err)
	}
	return nil
}

func (m *certManager) requestInjection(c caller) {
	c.object.SetAnnotations(labels.Merge(c.object.GetAnnotations(), labels.Set{cmapi.WantInjectAnnotation: m.opts.Namespace + "/" + m.servingName()}))
}
