package supervisor

import (
	"context"
	"log/slog"
	"time"

	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// makeRoom lets the operator and the replicas into a server that is at maxclients. Valkey keeps no place for them.
func (m *monitor) makeRoom(ctx context.Context, info servers.Info) error {
	if !info.ClientsFull() {
		return nil
	}
	wanted := 0
	if info.Primary() {
		// Each replica's agent asks the primary who it is, beside the replica's own connection.
		wanted = 2 * max(0, m.pod.settings.PeerCount-len(info.ReplicaIPs()))
	}
	if silence, err := m.conn.OperatorSilence(ctx); err != nil {
		return err
	} else if silence == topology.Never {
		wanted++
	}
	if wanted == 0 || time.Since(m.madeRoom) < mountsInterval {
		return nil
	}
	m.madeRoom = time.Now()
	slog.Warn("closing idle connections, since maxclients shuts out the operator or a replica; raise it", "count", wanted)
	return m.conn.CloseIdlest(ctx, wanted)
}
