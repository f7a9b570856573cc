package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"time"
)

const (
	caCommonName = "valkey-operator-webhook-ca"
	// clockSkew backdates certificates for API servers whose clocks run behind.
	clockSkew = time.Hour
)

// keyPair is a certificate with its private key, both parsed and as PEM.
type keyPair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

// parseKeyPair returns nil for anything but a matching pair that is still valid.
func parseKeyPair(certPEM, keyPEM []byte, now time.Time) *keyPair {
	certificate, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil || now.After(certificate.Leaf.NotAfter) {
		return nil
	}
	return &keyPair{Certificate: certificate, certPEM: certPEM, keyPEM: keyPEM}
}

// due reports that less than a third of validity is left.
func (p *keyPair) due(validity time.Duration, now time.Time) bool {
	return p.Leaf.NotAfter.Sub(now) < validity/3
}

func newCA(validity time.Duration, now time.Time) (*keyPair, error) {
	return issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: caCommonName},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(validity),
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
		KeyUsage:              x509.KeyUsageCertSign,
	}, nil)
}

func newServingPair(ca *keyPair, dnsName string, validity time.Duration, now time.Time) (*keyPair, error) {
	return issue(&x509.Certificate{
		DNSNames:    []string{dnsName},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(min(validity, ca.Leaf.NotAfter.Sub(now))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca)
}

// issue makes a key and signs template for it: with ca, or with the key itself if ca is nil.
func issue(template *x509.Certificate, ca *keyPair) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generate a key: %w", err)
	}
	parent, signer := template, any(key)
	if ca != nil {
		parent, signer = ca.Leaf, ca.PrivateKey
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate: %w", err)
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("encode a key: %w", err)
	}
	pair := &keyPair{
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	pair.Certificate, err = tls.X509KeyPair(pair.certPEM, pair.keyPEM)
	return pair, err
}

// bundle is a list of trusted CAs.
type bundle []*x509.Certificate

// parseBundle passes over whatever is not a certificate.
func parseBundle(data []byte) bundle {
	var cas bundle
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if ca, err := x509.ParseCertificate(block.Bytes); err == nil {
			cas = append(cas, ca)
		}
	}
	return cas
}

func (b bundle) encode() []byte {
	var data []byte
	for _, ca := range b {
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})...)
	}
	return data
}

func (b bundle) has(ca *x509.Certificate) bool { return slices.ContainsFunc(b, ca.Equal) }

// with appends those of cas that b lacks.
func (b bundle) with(cas ...*x509.Certificate) bundle {
	b = slices.Clone(b)
	for _, ca := range cas {
		if !b.has(ca) {
			b = append(b, ca)
		}
	}
	return b
}

func (b bundle) unexpired(now time.Time) bundle {
	return slices.DeleteFunc(slices.Clone(b), func(ca *x509.Certificate) bool { return now.After(ca.NotAfter) })
}

func (b bundle) trusts(leaf *x509.Certificate, now time.Time) bool {
	roots := x509.NewCertPool()
	for _, ca := range b {
		roots.AddCert(ca)
	}
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	return err == nil
}
