package valkeycluster

import (
	"context"
	"strings"

	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// agreedViews spare a cluster with nothing to do from reading every server's line about every other.
type agreedViews struct {
	// view is the one that all agreed on in the last pass; nil if they did not.
	view topology.View
	// unread are the servers whose views are read only if their stamps change.
	unread map[*servers.Conn]*topology.ClusterServer
	// turn picks the one server whose view is read anyway, since a stamp does not show every change.
	turn int
}

func (v *agreedViews) forget() { v.view, v.unread = nil, nil }

func (v *agreedViews) observe(conn *servers.Conn, ctx context.Context) (*topology.ClusterServer, error) { //nolint:revive // the shape of a method expression
	if last := v.unread[conn]; last != nil {
		return conn.ObserveSince(ctx, last)
	}
	return conn.Observe(ctx)
}

func (p *pass) keepViews() {
	p.views.forget()
	p.Views = nodeset.Views{}
	for _, server := range p.servers {
		p.Views.Lines, p.Views.Jobs = p.Views.Lines+len(server.View), p.Views.Jobs+len(server.Migrations)+plan.OneIf(!server.Migrating())
		p.Views.Owners += plan.OneIf(server.TakesWrites())
		for _, peer := range server.View {
			p.Views.Known += plan.OneIf(!peer.Handshake)
		}
	}
	if !p.next.Settled || len(p.servers) != len(p.Members) || len(p.Members) == 0 {
		return
	}
	// The views agree, so any that was read can stand for all.
	p.views.view = p.servers[p.Members[p.views.turn%len(p.Members)].Node.Name].View
	if p.views.turn++; p.views.view == nil {
		return
	}
	p.views.unread = map[*servers.Conn]*topology.ClusterServer{}
	for i, m := range p.Members {
		if server := p.servers[m.Node.Name]; i != p.views.turn%len(p.Members) {
			role := server.Role()
			role.ID, role.PrimaryID = strings.Clone(role.ID), strings.Clone(role.PrimaryID) // or each keeps its whole reply
			role.Port, role.Hostname = strings.Clone(role.Port), strings.Clone(role.Hostname)
			p.views.unread[m.Conn] = &topology.ClusterServer{ViewStamp: server.ViewStamp}
			p.views.unread[m.Conn].SetRole(role)
		}
	}
}
