package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// drainTime lets a server that was frozen read what piled up meanwhile, such as a replica's goodbye.
const drainTime = 50 * time.Millisecond

var errFenced = errors.New("cut off from the operator and from every replica; refusing writes until the operator decides")

// followReplication is the agent's part in a Valkey, where only the operator promotes.
func (m *monitor) followReplication(ctx context.Context) (*topology.ReplicatedServer, error) {
	server, err := m.conn.ObserveOwn(ctx)
	if err != nil {
		return nil, err
	}
	// First, since it must not wait for the disk.
	if err := m.fenceIfCutOff(ctx, server); err != nil {
		return server, err
	}
	return server, errors.Join(m.keepPort(ctx, server), m.trackHistory(ctx, server))
}

func (m *monitor) fenceIfCutOff(ctx context.Context, server *topology.ReplicatedServer) error {
	now := time.Now()
	if !m.fence.Armed(now, server) {
		return nil
	}
	var followers []topology.Follower
	if !m.fence.Expired(now) { // or else every moment spent on asking may cost a write
		if m.fence.Thawed(now) {
			sleep(ctx, drainTime)
		}
		followers, _ = m.conn.Followers(ctx) // what cannot be told counts as silence
	}
	if !m.fence.Due(now, followers, func() time.Duration { silence, _ := m.conn.OperatorSilence(ctx); return silence }) {
		return nil
	}
	if err := m.conn.FollowNobody(ctx); err != nil {
		return err
	}
	m.candidacy.Joined = false
	m.health.notReady(errFenced.Error())
	return errors.Join(errFenced, m.conn.DisconnectClients(ctx))
}

// awaitSwitchOver tells the operator that the pod is stopping, and gives it time to move the primary's role.
// Promoting a replica from here would help nobody: only the operator can move the Service.
func (m *monitor) awaitSwitchOver(ctx context.Context) {
	m.history.Stopping = true
	for deadline := time.Now().Add(min(decide.SwitchOverWait, m.pod.GracePeriod/3)); time.Now().Before(deadline); {
		server, err := m.followReplication(ctx)
		followers, followersErr := m.conn.Followers(ctx)
		done := server != nil && followersErr == nil && !decide.AwaitsSwitchOver(server, followers)
		if done || errors.Is(err, servers.ErrLoading) || !sleep(ctx, 20*time.Millisecond) {
			return
		}
	}
	slog.Info("no replica took over; stopping as the primary")
}
