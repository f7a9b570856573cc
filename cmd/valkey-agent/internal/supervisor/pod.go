package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// Options are the agent's flags, and its pod's address.
type Options struct {
	Root, IP                  string
	BindOwnIP, AllowPlaintext bool
	GracePeriod               time.Duration
}

// pod is the agent's surroundings: its options and what is mounted for it.
type pod struct {
	Options
	settings            agent.Settings
	operatorPassword    string
	replicationPassword string
}

func (p *pod) path(parts ...string) string {
	return filepath.Join(append([]string{p.Root}, parts...)...)
}

func (p *pod) read(parts ...string) (string, error) {
	content, err := os.ReadFile(p.path(parts...))
	return string(content), err
}

// load reads the settings and passwords.
func (p *pod) load() error {
	text, settingsErr := p.read(agent.ConfigDir, agent.SettingsFile)
	operator, operatorErr := p.read(agent.PasswordsDir, agent.OperatorUser)
	replication, replicationErr := p.read(agent.PasswordsDir, agent.ReplicationUser)
	if err := errors.Join(settingsErr, operatorErr, replicationErr); err != nil {
		return err
	}
	var settings agent.Settings
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		return fmt.Errorf("reading %s: %w", agent.SettingsFile, err)
	}
	p.settings, p.operatorPassword, p.replicationPassword = settings, operator, replication
	return nil
}

// tls is the mounted certificate, read anew each time since it is renewed in place.
func (p *pod) tls() (servers.TLS, error) {
	if p.settings.TLSServerName == "" {
		return servers.TLS{}, nil
	}
	ca, caErr := p.read(agent.TLSDir, agent.CAFile)
	cert, certErr := p.read(agent.TLSDir, agent.CertFile)
	key, keyErr := p.read(agent.TLSDir, agent.KeyFile)
	return servers.TLS{ServerName: p.settings.TLSServerName, CA: ca, Cert: cert, Key: key}, errors.Join(caErr, certErr, keyErr)
}

// trustedCAs is the file of the authorities that the server trusts. The settings may be ahead of the pod, so the mount decides.
func (p *pod) trustedCAs() string {
	if _, err := os.Stat(p.path(agent.TrustDir, agent.CAFile)); err == nil {
		return p.path(agent.TrustDir, agent.CAFile)
	}
	return p.path(agent.TLSDir, agent.CAFile)
}

// serverTLS is what the server would load now.
func (p *pod) serverTLS() (servers.TLS, error) {
	files, err := p.tls()
	if err != nil || files.ServerName == "" {
		return files, err
	}
	trusted, err := os.ReadFile(p.trustedCAs())
	files.CA = string(trusted)
	return files, err
}

// listenAddress is where the agent listens on a port: its own, or the server's when it stands in for that.
func (p *pod) listenAddress(port int) string {
	if p.BindOwnIP {
		return servers.Address(p.IP, port)
	}
	return servers.Address("", port)
}

// localEndpoint is the Unix socket, so that a bad certificate never cuts the agent from its server.
func (p *pod) localEndpoint() servers.Endpoint {
	return servers.Endpoint{
		Address:  p.path(agent.RunDir, agent.SocketFile),
		Unix:     true,
		Username: agent.OperatorUser,
		Password: p.operatorPassword,
	}
}

// replaceFile writes a file whole or not at all, also across a power cut.
func replaceFile(path string, content []byte, mode os.FileMode) error {
	temporary := path + ".new"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, writeErr := file.Write(content)
	if err := errors.Join(writeErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
