// Package source finds, observes and stops the servers that an import copies: one server, a Sentinel group or a cluster, of Redis or Valkey.
package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/controllers/servers"
)

// answerLimit bounds a connection's set-up, and each question about a server's state.
const answerLimit = 3 * time.Second

// Dial connects to one of the source's servers, and logs in. The connection ends with the context.
func (s *Source) Dial(ctx context.Context, address string) (*resp.Conn, error) {
	config, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: answerLimit}
	dial := dialer.DialContext
	if config != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext
	}
	raw, err := dial(ctx, "tcp", address)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, backup.ReasonSourceRefused.Errorf("%s: %v; check source.tls.caSecret and source.tls.serverName", address, err)
	} else if err != nil {
		return nil, Explain(address, err)
	}
	conn := resp.New(ctx, raw)
	defer time.AfterFunc(answerLimit, conn.Close).Stop()
	if err := s.logIn(conn, address); err != nil {
		conn.Close()
		return nil, Explain(address, err)
	}
	return conn, nil
}

// logIn tries each login that the spec gives, since one address does not tell a Sentinel from a server.
func (s *Source) logIn(conn *resp.Conn, address string) error {
	var refusal string
	for _, given := range []struct {
		dir string
		backup.Credentials
	}{{backup.SourceCredentialsDir, s.settings.Credentials}, {backup.SentinelCredentialsDir, s.settings.SentinelCredentials}} {
		if given.Secret == "" {
			continue
		}
		password, err := s.read(given.dir, given.Secret, given.PasswordKey)
		if err != nil {
			return err
		}
		user, _ := s.read(given.dir, given.Secret, backup.KeyUsername) // it is optional
		// Only the code is kept, since a reply may repeat the password.
		if _, err = conn.Do("AUTH", cmp.Or(user, agent.DefaultUser), password); !resp.Replied(err) {
			return err
		}
		refusal = resp.CodeOf(err)
	}
	info, err := conn.Info("server")
	switch {
	case refusal != "" && modeOf(info) != modeSentinel: // which often needs no login
		return backup.ReasonSourceRefused.Errorf("%s refuses the login with %s; check the Secret of source.credentialsSecret, or of source.sentinel.credentialsSecret", address, refusal)
	case resp.CodeOf(err) == "NOAUTH":
		return backup.ReasonSourceRefused.Errorf("%s needs a login; set source.credentialsSecret", address)
	}
	return err
}

// read leaves out the line end that a Secret has if it was made from a file.
func (s *Source) read(dir, secret, key string) (string, error) {
	content, err := os.ReadFile(filepath.Join(s.root, dir, key))
	if err != nil {
		return "", backup.ReasonSecretMissing.Errorf("Secret %s is missing, or has no key %s", secret, key)
	}
	return strings.TrimRight(string(content), "\r\n"), nil
}

// tlsConfig verifies every server against one name, since a cluster and a Sentinel give addresses.
func (s *Source) tlsConfig() (*tls.Config, error) {
	given := s.settings.TLS
	if given == nil {
		return nil, nil //nolint:nilnil // plaintext has no configuration
	}
	host, _, _ := net.SplitHostPort(s.settings.Address) // the dial reports a bad one
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: cmp.Or(given.ServerName, host)}
	if given.CASecret != "" {
		ca, err := s.read(backup.SourceCADir, given.CASecret, agent.CAFile)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, cmp.Or(err, backup.ReasonSecretMissing.Errorf("Secret %s has no PEM certificate under %s", given.CASecret, agent.CAFile))
		}
	}
	if given.CertificateSecret != "" {
		dir := filepath.Join(s.root, backup.SourceCertificateDir)
		pair, err := tls.LoadX509KeyPair(filepath.Join(dir, agent.CertFile), filepath.Join(dir, agent.KeyFile))
		if err != nil {
			return nil, backup.ReasonSecretMissing.Errorf("Secret %s is missing, or its %s and %s are no pair", given.CertificateSecret, agent.CertFile, agent.KeyFile)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Explain gives a reason to an error of the server at an address, unless it has one.
func Explain(address string, err error) error {
	_, explained := errors.AsType[*backup.Problem](err)
	switch code := resp.CodeOf(err); {
	case err == nil || explained:
		return err
	case code == "NOPERM" || code == "ERR" || code == "DENIED":
		return backup.ReasonSourceRefused.Errorf("%s refuses %v; the import's user needs the rights ~* +@read +@admin +@connection +@transaction +info +cluster", address, err)
	case code != "":
		return backup.ReasonSourceUnreachable.Errorf("%s answers %v", address, err)
	}
	return backup.ReasonSourceUnreachable.Errorf("%s does not answer as a server should: %s; if that lasts, check source.address and source.tls", address, servers.Cause(err))
}
