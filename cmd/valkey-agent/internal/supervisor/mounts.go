package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
)

const mountsInterval = time.Second

// followMounts applies the changes that would lock the operator or a replica out, and so cannot wait for the wire.
func (m *monitor) followMounts(ctx context.Context) error {
	if time.Since(m.checkedMounts) < mountsInterval {
		return nil
	}
	m.checkedMounts = time.Now()
	return errors.Join(m.reloadCertificate(ctx), m.restoreSystemUsers(ctx), m.acceptPasswords(ctx))
}

// reloadCertificate loads a renewal. The server reads the files only when told to.
func (m *monitor) reloadCertificate(ctx context.Context) error {
	mounted, err := m.pod.serverTLS()
	if err != nil || mounted == m.loadedTLS {
		return err
	}
	if err := m.conn.SetConfig(ctx, m.pod.certificateConfig()); err != nil {
		return err
	}
	m.loadedTLS = mounted
	slog.Info("loaded the renewed certificate")
	return nil
}

// acceptPasswords adds changed system passwords. The operator, once it can log in, removes the old ones.
func (m *monitor) acceptPasswords(ctx context.Context) error {
	next := *m.pod
	if err := next.load(); err != nil {
		return err
	}
	if next.operatorPassword != m.pod.operatorPassword || next.replicationPassword != m.pod.replicationPassword {
		err := errors.Join(
			m.conn.AddPassword(ctx, agent.OperatorUser, next.operatorPassword),
			m.conn.AddPassword(ctx, agent.ReplicationUser, next.replicationPassword),
			m.conn.AddPassword(ctx, agent.RescueUser, next.operatorPassword),
		)
		if err == nil && next.settings.Mode() != agent.ModeStandalone {
			err = m.conn.SetConfig(ctx, map[string]string{"primaryauth": next.replicationPassword})
		}
		if err != nil {
			return err
		}
		slog.Info("took on the new system passwords")
		// The connection would log in with the old one if it ever had to dial again.
		disconnect(&m.conn)
	}
	m.pod.operatorPassword, m.pod.replicationPassword = next.operatorPassword, next.replicationPassword
	m.pod.settings.PeerCount, m.pod.settings.UID = next.settings.PeerCount, next.settings.UID
	m.pod.settings.PlaintextPeers = next.settings.PlaintextPeers
	m.health.trust(m.pod)
	m.memory.pod.Store(new(*m.pod))
	return nil
}
