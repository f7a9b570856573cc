package supervisor

import (
	"context"
	"errors"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// keepPort moves the client port between the server and the relay. The operator may have
// no other way to the server than the connection that it has, so only the agent gives the port back.
func (m *monitor) keepPort(ctx context.Context, server *topology.ReplicatedServer) (err error) {
	bind := agent.Bind
	if m.pod.BindOwnIP {
		bind = m.pod.IP
	}
	switch relays := m.listener.Relays(time.Now(), server); {
	case relays && m.relay == nil:
		if err = m.conn.Listen(ctx, ""); err == nil {
			m.splitter.release()
			m.relay, err = startRelay(ctx, m.pod.listenAddress(agent.ClientPort))
		}
	case relays && server.RelayTo != agent.RelayHold:
		m.relay.direct(server.RelayTo, m.pod.dialPeer)
	case !relays && (m.relay != nil || server.Closed || server.RelayTo != ""):
		if m.relay != nil {
			m.relay.end()
		}
		m.relay, err = nil, errors.Join(m.conn.Listen(ctx, bind), m.splitter.listen(ctx), m.conn.RelayTo(ctx, ""))
	}
	return err
}

// finishRelay follows the server's exit.
func (m *monitor) finishRelay() {
	if m.relay == nil {
		return
	}
	if m.relay.target != "" {
		time.Sleep(m.listener.Remaining(time.Now()))
	}
	m.relay.end()
	m.relay.connections.Wait()
}
