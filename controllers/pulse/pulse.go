// Package pulse watches the servers in the background, since a failover leaves no trace in Kubernetes.
package pulse

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"valkey.io/valkey-operator/controllers/valkey"
	"valkey.io/valkey-operator/controllers/wake"
)

const interval = time.Second

// Observer wakes a node, and its cluster, when the node's server changes or stops answering.
type Observer struct {
	Pool     *valkey.Pool
	Nodes    *wake.Source
	Clusters *wake.Source

	mu      sync.Mutex
	watches map[types.NamespacedName]watch
}

// Target is a server to watch.
type Target struct {
	Endpoint valkey.Endpoint
	// Cluster is the name of the node's cluster; empty if it has none.
	Cluster string
}

type watch struct {
	Target
	stop context.CancelFunc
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
	o.watches[node] = watch{Target: target, stop: stop}
	go o.follow(ctx, node, target)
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

func (o *Observer) follow(ctx context.Context, node types.NamespacedName, target Target) {
	for last := ""; ; {
		if now := o.take(ctx, target.Endpoint); now != last && ctx.Err() == nil {
			last = now
			o.Nodes.Wake(node)
			if target.Cluster != "" {
				o.Clusters.Wake(types.NamespacedName{Namespace: node.Namespace, Name: target.Cluster})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}

// take is the server's pulse; empty if it does not answer.
func (o *Observer) take(ctx context.Context, endpoint valkey.Endpoint) string {
	conn, err := o.Pool.Get(ctx, endpoint)
	if err != nil {
		return ""
	}
	pulse, _ := conn.Pulse(ctx)
	return pulse
}
