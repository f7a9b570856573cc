package supervisor

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

const (
	// relayedAtOnce bounds the agent's memory, which counts against its server's limit. A further client is disconnected, and tries again.
	relayedAtOnce = 512
	// A connection that has been quiet for quietTime after a reply most likely has no command under way. partingLimit bounds the wait for that.
	quietTime, partingLimit = 3 * time.Millisecond, 500 * time.Millisecond
	// lastReplies bounds the time to pass on the last commands, and their replies.
	lastReplies = 2 * time.Second
)

// relay passes TCP connections on unread, so TLS and logins are between the client and the primary.
type relay struct {
	listener net.Listener
	// target and own, the agent's connection to it, are set before directed is closed.
	target           string
	own              func() (*servers.Conn, error)
	directed, ending chan struct{}
	connections      sync.WaitGroup
}

func startRelay(ctx context.Context, address string) (*relay, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, directed: make(chan struct{}), ending: make(chan struct{})}
	accept(listener, &r.connections, r.serve)
	return r, nil
}

// accept serves each connection until the listener is closed, and tells serve how many are open.
func accept(listener net.Listener, connections *sync.WaitGroup, serve func(client net.Conn, open int64)) {
	var open atomic.Int64
	connections.Go(func() {
		for {
			client, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(pollInterval) // as when it has run out of files
				continue
			}
			count := open.Add(1)
			connections.Go(func() {
				serve(client, count)
				_ = client.Close()
				open.Add(-1)
			})
		}
	})
}

// direct ends the wait of the connections. Only its first call counts.
func (r *relay) direct(ip string, dial func(context.Context, string) (*servers.Conn, error)) {
	if r.target == "" {
		r.target = servers.Address(ip, agent.ClientPort)
		r.own = sync.OnceValues(func() (*servers.Conn, error) { return dial(context.Background(), ip) })
		go func() {
			own, err := r.own()
			if r.connections.Wait(); err == nil {
				own.Close()
			}
		}()
		close(r.directed)
	}
}

// end frees the port at once. The clients are disconnected soon after, and reconnect through the Service.
func (r *relay) end() {
	_ = r.listener.Close() // nothing else closes it
	close(r.ending)
}

func (r *relay) serve(client net.Conn, open int64) {
	if open > relayedAtOnce {
		return
	}
	select {
	case <-r.directed:
	case <-r.ending:
		return
	}
	server, err := (&net.Dialer{Timeout: peerTimeout}).DialContext(context.Background(), "tcp", r.target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var requested, replied atomic.Int64
	requestsEnded, repliesEnded := pass(server, client, &requested), pass(client, server, &replied)
	select {
	case <-repliesEnded:
		return
	case <-requestsEnded:
	case <-r.ending:
	}
	own, err := r.own()
	quiet := func() bool { return time.Since(time.Unix(0, replied.Load())) >= quietTime }
	await(partingLimit, func() bool { return replied.Load() >= requested.Load() && quiet() })

	// No further command is passed on, so one that the client sends again runs once. These calls fail only on a connection that has ended.
	_, _ = client.SetReadDeadline(time.Now()), server.SetWriteDeadline(time.Now().Add(lastReplies))
	<-requestsEnded
	// The server has answered those commands once it answers a later one. A half-close would
	// show that too, but draws a TLS alert, which clients report as an error.
	if err == nil && own.Ping(context.Background()) == nil {
		replied.Store(time.Now().UnixNano())
	}
	await(lastReplies, quiet)
	// Unlike a deadline, this lets what has arrived be read, however late the reader runs.
	_, _ = server.(*net.TCPConn).CloseRead(), client.SetWriteDeadline(time.Now().Add(lastReplies))
	<-repliesEnded
}

func await(limit time.Duration, holds func() bool) {
	for deadline := time.Now().Add(limit); !holds() && time.Now().Before(deadline); {
		time.Sleep(quietTime / 3)
	}
}

// pass copies until either side fails, and notes the time of each piece.
func pass(to, from net.Conn, at *atomic.Int64) (ended <-chan struct{}) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for buffer := make([]byte, 4<<10); ; {
			n, readErr := from.Read(buffer)
			at.Store(time.Now().UnixNano())
			if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
				return
			}
		}
	}()
	return done
}
