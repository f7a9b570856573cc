package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
)

const (
	// A server may block for a while on one command and be none the worse.
	readySilence = 5 * time.Second
	// A restart can cost data, so only a server that is plainly hung gets one.
	liveSilence = 2 * time.Minute
	// freshLookLimit is the most that a probe waits for the server.
	freshLookLimit = 200 * time.Millisecond
	// A new replica loads its first copy on the server's first full second, just after the kubelet's first probe.
	// So a probe in the server's youth is held for it, for less than the shortest timeout that a probe can have.
	youth, holdLimit, holdStep = 1500 * time.Millisecond, 700 * time.Millisecond, 20 * time.Millisecond
	// Each probe that fails costs the kubelet and the API server an event, which slows the start of many pods.
	// So the kubelet's are held for almost their timeout, until the server is first ready.
	kubeletHold, kubeletAgent = 2500 * time.Millisecond, "kube-probe/"
)

// health is the answer to the probes. The monitor keeps it current, so that a hung server holds up no probe.
type health struct {
	// asks has the monitor poll at once, and close the channel when it has.
	asks chan chan struct{}
	// served ends when the server is first ready.
	served     context.Context
	markServed context.CancelFunc

	mu     sync.Mutex
	ready  bool
	reason string
	// heard is the last answer of the server, and born its first; zero before that.
	heard, born time.Time
	// held is the former primary that is being held back; zero if there is none.
	held agent.HeldPrimary
	// state is as of described.
	state     agent.State
	described time.Time
	// busyUntil is the end of the last request to wait for a busy primary.
	busyUntil time.Time
	callers   callers
}

func newHealth() *health {
	h := &health{asks: make(chan chan struct{})}
	h.served, h.markServed = context.WithCancel(context.Background())
	return h
}

func (h *health) notReady(reason string) { h.set(false, reason) }

func (h *health) set(ready bool, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ready, h.reason = ready, reason; ready {
		h.markServed()
	}
}

func (h *health) hold(former agent.HeldPrimary) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = former
}

func (h *health) trust(p *pod) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.callers = callers{uid: p.settings.UID, password: p.operatorPassword}
}

func (h *health) primaryBusy() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.busyUntil)
}

func (h *health) hear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.heard = time.Now(); h.born.IsZero() {
		h.born = h.heard
	}
}

func (h *health) describe(state agent.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.state, h.described = state, time.Now()
}

// awaitJoining spares a server that is just joining the second until the kubelet asks again.
func (h *health) awaitJoining(ctx context.Context) {
	for began := time.Now(); ; {
		h.mu.Lock()
		needless, born := h.ready || h.born.IsZero(), h.born
		h.mu.Unlock()
		if needless {
			return
		}
		h.askForPoll()
		if time.Since(born) > youth || time.Since(began) > holdLimit || !sleep(ctx, holdStep) {
			return
		}
	}
}

func (h *health) askForPoll() {
	polled, limit := make(chan struct{}), time.After(freshLookLimit)
	select {
	case h.asks <- polled:
	case <-limit:
		return
	}
	select {
	case <-polled:
	case <-limit:
	}
}

func (h *health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == agent.ReadinessPath {
		began := time.Now()
		if h.awaitJoining(r.Context()); strings.HasPrefix(r.UserAgent(), kubeletAgent) {
			sleep(h.served, kubeletHold-time.Since(began))
		}
	}
	h.mu.Lock()
	ready, reason, heard, held := h.ready, h.reason, h.heard, h.held
	state, recent := h.state, time.Since(h.described) < readySilence
	fromPeer, fromReader := h.callers.isPeer(r), h.callers.readsNode(r)
	if r.URL.Path == agent.BusyPath && fromPeer {
		h.busyUntil = time.Now().Add(busyLease)
	}
	h.mu.Unlock()
	silentFor := func(limit time.Duration) bool { return !heard.IsZero() && time.Since(heard) > limit }
	switch {
	case (r.URL.Path == agent.HeldPath || r.URL.Path == agent.BusyPath) && !fromPeer, r.URL.Path == agent.StatePath && !fromReader:
		http.Error(w, "only the probes are public", http.StatusForbidden)
	case r.URL.Path == agent.BusyPath:
		h.askForPoll()
	case r.URL.Path == agent.HeldPath:
		_ = json.NewEncoder(w).Encode(held)
	case r.URL.Path == agent.StatePath && recent:
		state.NotReady = reason
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(state)
	case r.URL.Path == agent.StatePath:
		http.Error(w, cmp.Or(reason, "the server does not answer"), http.StatusServiceUnavailable)
	case r.URL.Path != agent.LivenessPath && r.URL.Path != agent.ReadinessPath:
		http.NotFound(w, r)
	case silentFor(liveSilence), r.URL.Path == agent.ReadinessPath && silentFor(readySilence):
		http.Error(w, "the server does not answer", http.StatusServiceUnavailable)
	case r.URL.Path == agent.ReadinessPath && !ready:
		http.Error(w, "not ready: "+reason, http.StatusServiceUnavailable)
	default:
		_, _ = fmt.Fprintln(w, "ok")
	}
}

func serveProbes(ctx context.Context, p *pod, h *health) (stop func(), err error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", p.listenAddress(agent.ProbePort))
	if err != nil {
		return nil, fmt.Errorf("serving probes: %w", err)
	}
	h.notReady("starting")
	h.trust(p)
	server := &http.Server{Handler: h, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}
