package valkeynode

import (
	"context"
	"time"

	"valkey.io/valkey-operator/controllers/servers"
)

// workerPatience is how long a worker waits for a server that may have hung since its last pulse.
const workerPatience = 50 * time.Millisecond

// server is a server that has just answered.
type server struct {
	*servers.Conn
	endpoint servers.Endpoint
	info     servers.Info
}

// greeting is a first question to a server. Its answer is set when done closes.
type greeting struct {
	endpoint servers.Endpoint
	done     chan struct{}
	server   *server
	err      error
}

// greet asks a server for its state. If that takes long it returns errUntried, and wakes the node when it knows.
func (p *pass) greet(ctx context.Context, endpoint servers.Endpoint) (*server, error) {
	kept, _ := p.greetings.Load(p.key)
	if g, _ := kept.(*greeting); g != nil && g.endpoint == endpoint {
		select {
		case <-g.done:
		default:
			return nil, errUntried
		}
		if p.greetings.Delete(p.key); g.err != nil {
			return nil, g.err
		}
		// It is slow and alive, and its answer may be old by now.
		return p.ask(ctx, endpoint)
	}

	g := &greeting{endpoint: endpoint, done: make(chan struct{})}
	go func() {
		defer close(g.done)
		g.server, g.err = p.ask(context.WithoutCancel(ctx), endpoint)
	}()
	select {
	case <-g.done:
		p.greetings.Delete(p.key)
		return g.server, g.err
	case <-time.After(workerPatience):
	}
	p.greetings.Store(p.key, g)
	go func() {
		<-g.done
		p.Observer.Nodes.Wake(p.key)
	}()
	return nil, errUntried
}

func (r *reconciler) ask(ctx context.Context, endpoint servers.Endpoint) (s *server, err error) {
	s = &server{endpoint: endpoint}
	if s.Conn, err = r.Pool.Get(ctx, endpoint); err == nil {
		s.info, err = s.Info(ctx, "server", "replication", "persistence", "memory")
	}
	return s, err
}
