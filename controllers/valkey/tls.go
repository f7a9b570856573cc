package valkey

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

// Check reports why the material could not be used to connect.
func (t TLS) Check() error {
	_, err := t.config()
	return err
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
