package loopback

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"
)

// TLSConfig makes a Server speak only TLS, with the files of NewCertificate.
const TLSConfig = "port 0\ntls-port 6379\ntls-cluster yes\ntls-replication yes\ntls-ca-cert-file ca.crt\ntls-cert-file tls.crt\ntls-key-file tls.key\n"

// NewCertificate returns ca.crt, tls.crt and tls.key for a name, under a new authority. The edits apply to the leaf.
func NewCertificate(name string, edits ...func(*x509.Certificate)) (map[string]string, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return nil, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	// OpenSSL finds an authority by its name, so two in one bundle need different ones.
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority " + rand.Text()}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "server"}, DNSNames: []string{name}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, edit := range edits {
		edit(leaf)
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	text := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return map[string]string{
		"ca.crt": text("CERTIFICATE", caDER), "tls.crt": text("CERTIFICATE", leafDER), "tls.key": text("PRIVATE KEY", keyDER),
	}, errors.Join(caErr, leafErr, keyErr)
}
