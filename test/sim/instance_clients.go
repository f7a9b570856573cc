package sim

import (
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan/replication"
)

// proxyLag is the longest that a machine's proxy takes to follow the Service's endpoints.
const proxyLag = 2 * second

// service is the primary Service and its users. No partition stops them, which is the worst case.
type service struct {
	selector string
	// endpoints are the ready pods behind the selector, for each of the last ticks.
	endpoints [proxyLag + 1]*pod
	clients   [3]client
	readers   []string
}

type client struct {
	lag int
	// keeps means that it holds on to its connection whatever the replies, as plain clients do.
	keeps  bool
	server *process
}

func (w *instance) serveClients() {
	copy(w.endpoints[1:], w.endpoints[:])
	w.endpoints[0] = nil
	if m := w.member(w.selector); m != nil && m.pod != nil && m.pod.ready && !m.pod.terminating {
		w.endpoints[0] = m.pod
	}
	for i := range w.clients {
		c := &w.clients[i]
		if c.server == nil || !c.keeps {
			c.server = w.connect(w.endpoints[c.lag])
		}
		if s := c.server; s != nil && w.writable(s) && w.chance(0.5) {
			w.acknowledge(s)
		} else if s != nil && !s.primary && w.troubleAt == 0 {
			w.fail(NoErrorReply, "%v answers READONLY", s)
		}
	}
}

func (w *instance) connect(endpoint *pod) *process {
	if endpoint == nil {
		return nil
	}
	s := w.processAt(endpoint.ip)
	if s != nil && s.pod.member.name != endpoint.member.name {
		w.excuse(excuseAddress, s)
		return nil
	}
	if s != nil && s.closed {
		return w.relay(s)
	}
	return s
}

// relay is the server that the agent passes a connection to; nil while it holds them.
func (w *instance) relay(s *process) *process {
	if s.relayTo == "" || s.relayTo == agent.RelayHold {
		return nil
	}
	target := w.processAt(parseAddress(s.relayTo))
	if target == nil || target.closed || !inTouch(s, target) {
		return nil
	}
	w.tally["relayed"]++
	return target
}

// excuseLastDisconnect is for the pass that ends a drain. No later one can tell that its Disconnect failed.
func (w *instance) excuseLastDisconnect(next replication.Plan) {
	for _, action := range next.Actions {
		s := w.conns[action.Member]
		if action.Verb() == "Disconnect" && !slices.Contains(next.Memory.Draining, action.Member) && w.troubledSince(w.readAt) &&
			slices.ContainsFunc(w.clients[:], func(c client) bool { return c.server == s && c.keeps }) {
			w.excuse(excuseDisconnect, s)
			w.disconnect(s)
		}
	}
}

func (w *instance) disconnect(s *process) {
	for i := range w.clients {
		if w.clients[i].server == s {
			w.clients[i].server = nil
		}
	}
}
