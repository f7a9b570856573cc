package supervisor

import (
	"context"
	"io"
	"net"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

const (
	// tlsHandshake is the first byte that a TLS client sends. No command begins with it.
	tlsHandshake = 0x16
	// firstByteLimit bounds what a silent connection costs, which the server's maxclients does not count yet.
	firstByteLimit = 30 * time.Second
	// limitPerConnection is how much of the memory limit lets one more connection in, since each takes the agent's memory.
	limitPerConnection = 256 << 10
)

// splitter gives one port to clients with and without TLS, which a server cannot do. It passes each
// connection on unread, so TLS and logins are between the client and the server. Without AllowPlaintext it never listens.
type splitter struct {
	pod         *pod
	listener    net.Listener
	connections sync.WaitGroup
}

func (s *splitter) listen(ctx context.Context) error {
	if !s.pod.AllowPlaintext || s.listener != nil {
		return nil
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.pod.listenAddress(agent.ClientPort))
	if err != nil {
		return err
	}
	s.listener = listener
	accept(listener, &s.connections, s.serve)
	return nil
}

// release frees the port. The connections go on.
func (s *splitter) release() {
	if s.listener != nil {
		_, s.listener = s.listener.Close(), nil // nothing else closes it
	}
}

// finish follows the server's exit, and lets its last replies and writes reach clients and replicas.
func (s *splitter) finish() {
	s.release()
	passed, done := context.WithTimeout(context.Background(), lastReplies)
	go func() {
		s.connections.Wait()
		done()
	}()
	<-passed.Done()
}

// exceedsLimit reads the limit anew, since a resize changes it.
func (s *splitter) exceedsLimit(open int64) bool {
	if open <= relayedAtOnce {
		return false
	}
	memory, limited := s.pod.containerMemory()
	return limited && open > memory.Limit/limitPerConnection
}

// serve ignores errors, each of which means that one side has gone.
func (s *splitter) serve(client net.Conn, open int64) {
	if s.exceedsLimit(open) {
		return
	}
	first := make([]byte, 1)
	_ = client.SetReadDeadline(time.Now().Add(firstByteLimit))
	if _, err := io.ReadFull(client, first); err != nil {
		return
	}
	_ = client.SetReadDeadline(time.Time{})
	port := agent.InnerPlaintextPort
	if first[0] == tlsHandshake {
		port = agent.InnerTLSPort
	}
	server, err := (&net.Dialer{Timeout: peerTimeout}).DialContext(context.Background(), "tcp", servers.Address(s.pod.IP, port))
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	_, _ = server.Write(first)
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
}
