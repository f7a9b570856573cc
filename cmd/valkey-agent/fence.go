package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// drainTime lets a server that was frozen read what piled up meanwhile, such as a replica's goodbye.
	drainTime = 50 * time.Millisecond
	// longFreeze is near enough to PromoteAfter that even a replica's word proves nothing: another may lead by now.
	longFreeze = agent.FenceAfter + 2*time.Second
	// switchOverWait is how long a stopping primary goes on serving, for the operator to move its role.
	switchOverWait = 5 * time.Second
)

var errFenced = errors.New("cut off from the operator and from every replica; refusing writes until the operator decides")

// followReplication is the agent's part in a Valkey, where only the operator promotes.
func (m *monitor) followReplication(ctx context.Context) (*topology.Server, error) {
	server, err := m.conn.ObserveOwn(ctx)
	if err != nil {
		return nil, err
	}
	// First, since it must not wait for the disk.
	if err := m.fenceIfCutOff(ctx, server); err != nil {
		return server, err
	}
	return server, m.trackLineage(ctx, server)
}

// fenceIfCutOff stops writes for good once the operator and every replica have been silent for FenceAfter.
// The operator promotes another server some time after that, and cannot reach this one to tell it.
func (m *monitor) fenceIfCutOff(ctx context.Context, server *topology.Server) error {
	now := time.Now()
	if !server.Primary || !server.Config.Fence {
		m.contact, m.checkedFence = topology.Contact{}, time.Time{}
		return nil
	}
	if m.checkedFence.IsZero() {
		m.contact.Touch(now)
		m.checkedFence = now
	}
	// After a freeze the operator may have moved on, and its old commands prove nothing.
	unchecked := now.Sub(m.checkedFence)
	if unchecked > longFreeze {
		return m.fence(ctx)
	}
	frozen := unchecked > agent.FenceAfter
	if frozen {
		sleep(ctx, drainTime)
	}
	silence, err := m.conn.MemberSilence(ctx)
	if err != nil {
		return err
	}
	if silence > time.Second && !frozen {
		operator, _ := m.conn.OperatorSilence(ctx) // what cannot be told counts as silence
		silence = min(silence, operator)
	}
	if silence != topology.Never {
		m.contact.Heard(now, silence)
	}
	if m.contact.Lost(now) < agent.FenceAfter {
		m.checkedFence = now
		return nil
	}
	return m.fence(ctx)
}

func (m *monitor) fence(ctx context.Context) error {
	if err := m.conn.Hold(ctx); err != nil {
		return err
	}
	m.joined = false
	m.health.notReady(errFenced.Error())
	return errors.Join(errFenced, m.conn.DisconnectClients(ctx))
}

// awaitSwitchOver tells the operator that the pod is stopping, and gives it time to move the primary's role.
// Promoting a replica from here would help nobody: only the operator can move the Service.
func (m *monitor) awaitSwitchOver(ctx context.Context) {
	m.stopping = true
	for deadline := time.Now().Add(min(switchOverWait, m.pod.grace/3)); time.Now().Before(deadline); {
		server, err := m.followReplication(ctx)
		silence, silenceErr := m.conn.MemberSilence(ctx)
		done := server != nil && (!server.Primary || (silenceErr == nil && silence > agent.StaleLink))
		if done || errors.Is(err, servers.ErrLoading) || !sleep(ctx, 20*time.Millisecond) {
			return
		}
	}
	slog.Info("no replica took over; stopping as the primary")
}
