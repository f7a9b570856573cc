package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/controllers/valkey"
)

// pod is the agent's surroundings: its flags and what is mounted for it.
type pod struct {
	root      string
	ip        string
	bindOwnIP bool
	grace     time.Duration

	settings            podfiles.Settings
	operatorPassword    string
	replicationPassword string
}

func (p *pod) path(parts ...string) string {
	return filepath.Join(append([]string{p.root}, parts...)...)
}

func (p *pod) read(parts ...string) (string, error) {
	content, err := os.ReadFile(p.path(parts...))
	return string(content), err
}

// load reads the settings and passwords.
func (p *pod) load() error {
	text, settingsErr := p.read(podfiles.ConfigDir, podfiles.SettingsFile)
	operator, operatorErr := p.read(podfiles.PasswordsDir, podfiles.OperatorUser)
	replication, replicationErr := p.read(podfiles.PasswordsDir, podfiles.ReplicationUser)
	if err := errors.Join(settingsErr, operatorErr, replicationErr); err != nil {
		return err
	}
	var settings podfiles.Settings
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		return fmt.Errorf("reading %s: %w", podfiles.SettingsFile, err)
	}
	p.settings, p.operatorPassword, p.replicationPassword = settings, operator, replication
	return nil
}

// tls is the mounted certificate, read anew each time since it is renewed in place.
func (p *pod) tls() (valkey.TLS, error) {
	if p.settings.TLSServerName == "" {
		return valkey.TLS{}, nil
	}
	ca, caErr := p.read(podfiles.TLSDir, podfiles.CAFile)
	cert, certErr := p.read(podfiles.TLSDir, podfiles.CertFile)
	key, keyErr := p.read(podfiles.TLSDir, podfiles.KeyFile)
	return valkey.TLS{ServerName: p.settings.TLSServerName, CA: ca, Cert: cert, Key: key}, errors.Join(caErr, certErr, keyErr)
}

// localEndpoint is the Unix socket, so that a bad certificate never cuts the agent from its server.
func (p *pod) localEndpoint() valkey.Endpoint {
	return valkey.Endpoint{
		Address:  p.path(podfiles.RunDir, podfiles.SocketFile),
		Unix:     true,
		Username: podfiles.OperatorUser,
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
