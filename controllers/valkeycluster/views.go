package valkeycluster

import (
	"context"
	"strings"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// settledViews spare a cluster with nothing to do from reading every server's line about every other.
// They only ever confirm that: a plan with an action or a finding is made again from fresh views.
type settledViews struct {
	// servers is empty unless the last pass found that all agree.
	servers map[*servers.Conn]*topology.Server
	// turn picks the one server whose view is read anyway, since a stamp does not show every change.
	turn int
}

// Observe reads a server's view of the cluster.
func (p *pass) Observe(ctx context.Context, conn *servers.Conn) (*topology.Server, error) {
	if last := p.views.servers[conn]; last != nil {
		return conn.ObserveSince(ctx, last)
	}
	return conn.Observe(ctx)
}

func (p *pass) keepViews(observed plan.Observed, next plan.Plan) {
	reused := len(p.views.servers) > 0
	p.views.servers = nil
	// A stray is deleted on the strength of a plan that has no action.
	if len(next.Actions) > 0 || len(next.Findings) > 0 || len(observed.Strays) > 0 || len(p.Members) == 0 {
		p.Provisional = reused
		return
	}
	// The views agree, so one can stand for all: that of the server that was read for certain.
	witness := p.Members[p.views.turn%len(p.Members)].Server
	p.views.turn++
	p.views.servers = map[*servers.Conn]*topology.Server{}
	for i, m := range p.Members {
		if witness != nil && m.Server != nil && i != p.views.turn%len(p.Members) {
			peer := m.Server.Peer
			peer.ID, peer.IP, peer.PrimaryID = strings.Clone(peer.ID), strings.Clone(peer.IP), strings.Clone(peer.PrimaryID) // or each keeps its whole reply
			p.views.servers[m.Conn] = &topology.Server{Peer: peer, View: witness.View, ViewStamp: m.Server.ViewStamp}
		}
	}
}
