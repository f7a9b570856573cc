package valkey

import (
	"context"
	"errors"
	"fmt"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
)

// Perform carries out one action on a member's server.
func (p *pass) Perform(ctx context.Context, m *nodeset.Member, action plan.Action) error {
	switch action.Verb {
	case plan.SwitchOver:
		return p.switchOver(ctx, p.Member(action.ID), m, action)
	case plan.Promote:
		return promote(ctx, m, action)
	case plan.SetPrimaryConfig:
		return m.Conn.SetPrimaryConfig(ctx, action.Config)
	case plan.Follow:
		return m.Conn.Follow(ctx, action.IP, agent.ClientPort)
	case plan.Hold:
		return m.Conn.Hold(ctx)
	case plan.Disconnect:
		return m.Conn.DisconnectClients(ctx, agent.OperatorUser)
	default:
		return fmt.Errorf("the planner asked for the unknown action %q", action.Verb)
	}
}

func (p *pass) switchOver(ctx context.Context, primary, heir *nodeset.Member, action plan.Action) error {
	err := servers.SwitchOver(ctx, primary.Conn, heir.Conn, action.Config)
	if err != nil {
		p.clocks.switchFailure, p.clocks.switchFailedAt = errors.New(servers.Cause(err)), time.Now()
		p.clocks.switchFailures++
	}
	return err
}

// promote looks once more, since a connection dials again by itself and may reach a server that has just restarted.
func promote(ctx context.Context, m *nodeset.Member, action plan.Action) error {
	now, err := m.Conn.ObserveReplicated(ctx)
	if err != nil {
		return err
	}
	if now.RunID != m.Server.RunID || now.Replication.Data.Stopping {
		return errors.New("the server has restarted, or is stopping")
	}
	return m.Conn.Promote(ctx, action.Config)
}
