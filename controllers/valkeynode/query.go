package valkeynode

import (
	"context"
	"time"

	"valkey.io/valkey-operator/controllers/servers"
)

// workerPatience is how long a worker waits for a server that may have hung since its last probe.
const workerPatience = 50 * time.Millisecond

// server is a server that has just answered.
type server struct {
	*servers.Conn
	endpoint servers.Endpoint
	info     servers.Info
}

// query is a first question to a server. Its answer is set when done closes.
type query struct {
	endpoint servers.Endpoint
	done     chan struct{}
	server   *server
	err      error
}

// queryServer asks a server for its state. If that takes long it returns errUntried, and wakes the node when it knows.
func (p *pass) queryServer(ctx context.Context, endpoint servers.Endpoint) (*server, error) {
	kept, _ := p.queries.Load(p.key)
	if q, _ := kept.(*query); q != nil && q.endpoint == endpoint {
		select {
		case <-q.done:
		default:
			return nil, errUntried
		}
		if p.queries.Delete(p.key); q.err != nil {
			return nil, q.err
		}
		// It is slow and alive, and its answer may be old by now.
		return p.ask(ctx, endpoint)
	}

	q := &query{endpoint: endpoint, done: make(chan struct{})}
	go func() {
		defer close(q.done)
		q.server, q.err = p.ask(context.WithoutCancel(ctx), endpoint)
	}()
	select {
	case <-q.done:
		p.queries.Delete(p.key)
		return q.server, q.err
	case <-time.After(workerPatience):
	}
	p.queries.Store(p.key, q)
	go func() {
		<-q.done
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
