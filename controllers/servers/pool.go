package servers

import (
	"context"
	"sync"
	"time"
)

// idleLimit is longer than any reconciler's resync, so only connections to departed pods reach it.
const idleLimit = 2 * time.Minute

// poolClientName lets an agent tell the operator's connections from those of other agents.
const poolClientName = "valkey-operator"

// Pool keeps one connection to each endpoint in use. Its zero value is ready.
type Pool struct {
	mu    sync.Mutex
	conns map[Endpoint]*pooled
}

type pooled struct {
	conn *Conn
	used time.Time
}

// Get returns the endpoint's connection, which the caller must not close. A broken one dials again when used.
func (p *Pool) Get(ctx context.Context, endpoint Endpoint) (*Conn, error) {
	if conn := p.keep(endpoint, nil); conn != nil {
		return conn, nil
	}
	dialled, err := dial(ctx, endpoint, poolClientName)
	if err != nil {
		return nil, err
	}
	conn := p.keep(endpoint, dialled)
	if conn != dialled {
		dialled.Close()
	}
	return conn, nil
}

// Heard is when the endpoint last sent anything; zero if it never has.
func (p *Pool) Heard(endpoint Endpoint) time.Time {
	if conn := p.keep(endpoint, nil); conn != nil {
		return conn.Heard()
	}
	return time.Time{}
}

// keep returns the endpoint's connection, storing fresh as that if there is none.
func (p *Pool) keep(endpoint Endpoint, fresh *Conn) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry, ok := p.conns[endpoint]; ok {
		entry.used = time.Now()
		return entry.conn
	}
	if fresh != nil {
		if p.conns == nil {
			p.conns = map[Endpoint]*pooled{}
		}
		p.conns[endpoint] = &pooled{conn: fresh, used: time.Now()}
	}
	return fresh
}

// Start closes idle connections until ctx ends, and then all of them.
func (p *Pool) Start(ctx context.Context) error {
	ticks := time.Tick(idleLimit / 4)
	for {
		select {
		case now := <-ticks:
			p.closeUnusedSince(now.Add(-idleLimit))
		case <-ctx.Done():
			p.closeUnusedSince(time.Now())
			return nil
		}
	}
}

func (p *Pool) closeUnusedSince(cutoff time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for endpoint, entry := range p.conns {
		if !entry.used.After(cutoff) {
			delete(p.conns, endpoint)
			go entry.conn.Close() // may wait on a dead peer
		}
	}
}
