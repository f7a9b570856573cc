package supervisor

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
)

// A primary that is inside one slow command answers nobody, and acknowledges that command when it ends.
// A replica that took over meanwhile would discard the write, so the primary's agent asks its replicas' agents to wait.
const (
	// busyAfter is well below the default cluster-node-timeout.
	busyAfter = time.Second
	// busyLease is how long one request holds, and so the most that it delays the failover of a primary that then dies.
	busyLease = time.Second
	// Peers go on reporting a failure for twice cluster-node-timeout, which is below twice the silence that caused it.
	busyAftermath = 30 * time.Second
)

// busyWatch speaks for a primary that does not answer and has not stopped running.
type busyWatch struct {
	server int
	silent *time.Timer

	mu       sync.Mutex
	pod      pod
	replicas []string
	heard    time.Time
}

// hear notes an answer of the server. info is nil where that answer was an error.
func (w *busyWatch) hear(p *pod, info servers.Info) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pod, w.heard = *p, time.Now(); info != nil {
		w.replicas = info.ReplicaIPs()
	}
	w.silent.Reset(busyAfter)
}

func (w *busyWatch) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.silent.C:
			w.speak(ctx)
		}
	}
}

// speak returns once the server answers again and its peers have had time to see that.
func (w *busyWatch) speak(ctx context.Context) {
	var until time.Time
	for {
		w.mu.Lock()
		p, replicas, silence := w.pod, w.replicas, time.Since(w.heard)
		w.mu.Unlock()
		// A process that is stopped, or waits for a dead disk, is not running.
		state, _ := processStat(w.server)
		busy := silence >= busyAfter && state == "R"
		switch {
		case len(replicas) == 0, silence < busyAfter && time.Now().After(until):
			return
		case busy && until.IsZero():
			slog.Warn("the server is in a slow command; asking its replicas not to take over")
			fallthrough
		case busy:
			until = time.Now().Add(min(2*silence, busyAftermath))
		}
		if busy || silence < busyAfter {
			for _, ip := range replicas {
				go p.callPeer(ctx, http.MethodPost, ip, agent.BusyPath)
			}
		}
		if !sleep(ctx, busyLease/4) {
			return
		}
	}
}
