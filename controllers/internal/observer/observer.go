// Package observer watches the servers in the background, since a failover leaves no trace in Kubernetes.
package observer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/controllers/internal/wake"
	"valkey.io/valkey-operator/controllers/servers"
)

const interval = time.Second

// Observer wakes a node, and its cluster or Valkey, when the node's server changes or stops answering.
type Observer struct {
	Pool  *servers.Pool
	Nodes *wake.Source
	// Sets has a source for each kind of set.
	Sets map[string]*wake.Source

	mu      sync.Mutex
	watches map[types.NamespacedName]watch
}

// Target is a server to watch.
type Target struct {
	Endpoint servers.Endpoint
	// SetKind and SetName are those of the node's cluster or Valkey; empty if it has none.
	SetKind, SetName string
}

type watch struct {
	Target
	stop context.CancelFunc
	// tried is true once a probe has ended, and hung while the last one timed out.
	tried, hung *atomic.Bool
}

// Watch follows a node's server until Forget, or until ctx ends. Each server has its
// own goroutine, so that a hung one delays no other.
func (o *Observer) Watch(ctx context.Context, node types.NamespacedName, target Target) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if old, ok := o.watches[node]; ok {
		if old.Target == target {
			return
		}
		old.stop()
	}
	if o.watches == nil {
		o.watches = map[types.NamespacedName]watch{}
	}
	ctx, stop := context.WithCancel(ctx)
	o.watches[node] = watch{Target: target, stop: stop, tried: &atomic.Bool{}, hung: &atomic.Bool{}}
	go o.follow(ctx, node, o.watches[node])
}

// Hung reports whether the last probe of a node's server, at this endpoint, was awaited in vain.
func (o *Observer) Hung(node types.NamespacedName, endpoint servers.Endpoint) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	w, ok := o.watches[node]
	return ok && w.Endpoint == endpoint && w.hung.Load()
}

// Tried reports whether a node's server has been probed since Watch. The first one wakes the node, however it ends.
func (o *Observer) Tried(node types.NamespacedName) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	w, ok := o.watches[node]
	return ok && w.tried.Load()
}

// Forget stops following a node's server.
func (o *Observer) Forget(node types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if old, ok := o.watches[node]; ok {
		old.stop()
		delete(o.watches, node)
	}
}

func (o *Observer) follow(ctx context.Context, node types.NamespacedName, w watch) {
	for last := ""; ; {
		now, err := o.probe(ctx, w.Endpoint)
		w.hung.Store(servers.TimedOut(err))
		if first := !w.tried.Swap(true); (first || now != last) && ctx.Err() == nil {
			last = now
			o.Nodes.Wake(node)
			if w.SetName != "" {
				o.Sets[w.SetKind].Wake(types.NamespacedName{Namespace: node.Namespace, Name: w.SetName})
			}
		}
		pause := interval
		if w.hung.Load() {
			pause /= 10 // it has waited already, and passes skip the server until it answers here
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// probe returns the server's fingerprint; empty if it does not answer.
func (o *Observer) probe(ctx context.Context, endpoint servers.Endpoint) (string, error) {
	conn, err := o.Pool.Get(ctx, endpoint)
	if err != nil {
		return "", err
	}
	return conn.Fingerprint(ctx)
}
