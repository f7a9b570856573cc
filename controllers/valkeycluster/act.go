package valkeycluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// handOverTime is left to a planned failover before it is asked for again, which starts it over.
const handOverTime = 250 * time.Millisecond

// Perform sends one command to a member's server.
func (p *pass) Perform(ctx context.Context, m *nodeset.Member, action plan.Action) error {
	switch action.Verb {
	case plan.Meet:
		return m.Conn.Meet(ctx, action.IP, agent.ClientPort, agent.BusPort)
	case plan.Forget:
		return m.Conn.Forget(ctx, action.ID)
	case plan.Replicate:
		return m.Conn.Replicate(ctx, action.ID)
	case plan.Detach:
		return m.Conn.Detach(ctx)
	case plan.AddSlots:
		return addSlots(ctx, m, action.Slots)
	case plan.Migrate:
		return p.migrate(ctx, m, action)
	case plan.CancelMigration:
		return m.Conn.CancelSlotMigrations(ctx)
	case plan.Weigh:
		return p.weigh(ctx, m)
	case plan.RaiseEpoch:
		return raiseEpoch(ctx, m)
	case plan.Failover:
		if action.Mode == topology.FailoverPlanned {
			return p.handOver(ctx, m)
		}
		return overrule(ctx, m, action.Mode)
	}
	return fmt.Errorf("the planner asked for the unknown action %q", action.Verb)
}

// addSlots first unbinds the slots from a former owner, which a server that missed a move still credits with them.
func addSlots(ctx context.Context, m *nodeset.Member, slots topology.Slots) error {
	if stale := m.Server.View.Assigned().Intersect(slots); !stale.Empty() {
		if err := m.Conn.DelSlots(ctx, stale); err != nil {
			return err
		}
	}
	return m.Conn.AddSlots(ctx, slots)
}

func (p *pass) handOver(ctx context.Context, m *nodeset.Member) error {
	last, _ := p.askedToLead.Load(m.Node.Name)
	if at, ok := last.(time.Time); ok && time.Since(at) < handOverTime {
		return nodeset.ErrUnderWay
	}
	if err := m.Conn.Failover(ctx, topology.FailoverPlanned); err != nil {
		return err
	}
	p.askedToLead.Store(m.Node.Name, time.Now())
	return nil
}

// overrule looks once more before it deposes a primary, since a silent member elsewhere
// can make an observation seconds old.
func overrule(ctx context.Context, m *nodeset.Member, mode topology.FailoverMode) error {
	now, err := m.Conn.Observe(ctx)
	if err != nil {
		return err
	}
	if now.LinkUp || !now.Follows(m.Server.PrimaryID) {
		return errors.New("the replica has a primary again")
	}
	return m.Conn.Failover(ctx, mode)
}

// raiseEpoch looks once more too: a primary that has begun to stop or stall since would outrank its heir.
func raiseEpoch(ctx context.Context, m *nodeset.Member) error {
	now, err := m.Conn.Observe(ctx)
	if err != nil {
		return err
	}
	if !now.Primary || !now.Electable || now.Migrating() || now.Epoch != m.Server.Epoch || !now.Slots.Equal(m.Server.Slots) {
		return errors.New("the primary has changed since it was observed")
	}
	return m.Conn.RaiseEpoch(ctx)
}
