package servers

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
)

// TLS is the PEM material of a server certificate's Secret, and the name to verify.
type TLS struct {
	ServerName string
	CA         string
	Cert       string
	Key        string
}

// Check reports why servers with this material could not be verified, or could not form a cluster.
func (t TLS) Check() error {
	config, err := t.config()
	if err != nil || config == nil {
		return err
	}
	intermediates := x509.NewCertPool()
	intermediates.AppendCertsFromPEM([]byte(t.Cert))
	leaf := config.Certificates[0].Leaf
	options := x509.VerifyOptions{DNSName: t.ServerName, Roots: config.RootCAs, Intermediates: intermediates}
	if _, err := leaf.Verify(options); err != nil {
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
			return errors.New("it has expired, or is not valid yet")
		}
		return err
	}
	options.KeyUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	if _, err := leaf.Verify(options); err != nil {
		return errors.New("it must allow client authentication too, since servers show it to each other")
	}
	return nil
}

// Covers reports whether the certificate is valid for a host name.
func (t TLS) Covers(host string) bool {
	config, err := t.config()
	return err == nil && config != nil && config.Certificates[0].Leaf.VerifyHostname(host) == nil
}

func (t TLS) config() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil //nolint:nilnil // plaintext has no configuration
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(t.CA)) {
		return nil, errors.New("ca.crt holds no PEM certificate")
	}
	// The server's own pair doubles as the client's, for servers set to tls-auth-clients yes.
	pair, err := tls.X509KeyPair([]byte(t.Cert), []byte(t.Key))
	if err != nil {
		return nil, fmt.Errorf("tls.crt and tls.key: %w", err)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS12,
		ServerName:   t.ServerName,
		RootCAs:      roots,
		Certificates: []tls.Certificate{pair},
	}, nil
}

// ServesCertificate makes a new handshake and reports whether the server showed the endpoint's certificate.
func ServesCertificate(ctx context.Context, endpoint Endpoint) (bool, error) {
	config, err := endpoint.TLS.config()
	if err != nil || config == nil {
		return false, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: config}
	conn, err := dialer.DialContext(ctx, "tcp", endpoint.Address)
	if err != nil {
		return false, fmt.Errorf("handshake with %s: %w", endpoint.Address, err)
	}
	defer func() { _ = conn.Close() }()
	secured, ok := conn.(*tls.Conn)
	return ok && bytes.Equal(secured.ConnectionState().PeerCertificates[0].Raw, config.Certificates[0].Certificate[0]), nil
}
