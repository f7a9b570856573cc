package valkeycluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/controllers/internal/metrics"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

func (p *pass) act(ctx context.Context) error { return p.Act(ctx, p.send) }

// send carries out a step on a member's server, and announces those that a user would ask about.
func (p *pass) send(ctx context.Context, action plan.Action) (err error) {
	m := p.Member(action.Member)
	if move, ok := action.Step.(cluster.Migrate); ok {
		err = p.copyFunctions(ctx, m, p.Member(move.To))
	}
	if err == nil {
		err = p.executor.Perform(ctx, memberConn{m.Conn, m}, action)
	}
	switch step := action.Step.(type) {
	case cluster.Migrate, cluster.Weigh:
		if servers.Refused(err) {
			p.Fault(cluster.ReasonMigrationFailed, action.Member+" refused to migrate slots: "+err.Error())
		} else if move, ok := step.(cluster.Migrate); ok && err == nil {
			metrics.CountMigrationBatch(p.Set)
			p.Event(corev1.EventTypeNormal, cluster.ReasonMigratingSlots, action, "Migrating slots %s from %s", move.Slots, action.Member)
		}
	case cluster.Failover:
		if err == nil {
			p.announceFailover(action, step.Mode)
		}
	}
	return err
}

func (p *pass) announceFailover(action plan.Action, mode topology.FailoverMode) {
	server := p.servers[action.Member]
	p.CountFailover(action.Member, cluster.Process{ID: server.PrimaryID, Epoch: server.View[server.PrimaryID].Epoch}, mode == topology.FailoverPlanned)
	if mode == topology.FailoverPlanned {
		p.Event(corev1.EventTypeNormal, "PlannedFailover", action, "Handing over to %s", action.Member)
	} else {
		p.Event(corev1.EventTypeWarning, "Failover", action, "Promoting %s (%s), since its primary is dead or has stopped by itself", action.Member, mode)
	}
}

// copyFunctions goes ahead of a migration, which moves only keys.
func (p *pass) copyFunctions(ctx context.Context, source, target *nodeset.Member) error {
	libraries, err := source.Conn.Libraries(ctx)
	if err != nil && !deniedForGood(source, err) {
		return err
	}
	// A target with slots has clients of its own, which may rely on its version of a library.
	if err := target.Conn.LoadLibraries(ctx, libraries, p.servers[target.Node.Name].Slots.Empty()); err != nil {
		return fmt.Errorf("copying its functions to %s: %w", target.Node.Name, err)
	}
	return nil
}

// memberConn does without weights where the server will never give them.
type memberConn struct {
	*servers.Conn
	member *nodeset.Member
}

func (c memberConn) WeighSlots(ctx context.Context, usualKey int64) (map[int]int64, error) {
	bytes, err := c.Conn.WeighSlots(ctx, usualKey)
	if deniedForGood(c.member, err) {
		return bytes, nil
	}
	return bytes, err
}

// deniedForGood reports a refusal by a server that upstream's operator started.
// Its rights cannot be widened, and it does not roll if its shard is leaving.
func deniedForGood(m *nodeset.Member, err error) bool {
	return servers.Refused(err) && takeover.Is(m.Pod)
}
