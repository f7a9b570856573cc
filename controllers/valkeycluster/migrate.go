package valkeycluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/internal/nodeset"
	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// migrate starts a job. A job moves only keys, so the source's functions go ahead of it.
func (p *pass) migrate(ctx context.Context, source *nodeset.Member, action plan.Action) error {
	target := p.Members[slices.IndexFunc(p.Members, func(m *nodeset.Member) bool { return m.Server != nil && m.Server.ID == action.ID })]
	libraries, err := source.Conn.Libraries(ctx)
	if err != nil && !deniedForGood(source, err) {
		return err
	}
	// A target with slots has clients of its own, which may rely on its version of a library.
	if err := target.Conn.LoadLibraries(ctx, libraries, target.Server.Slots.Empty()); err != nil {
		return fmt.Errorf("copying its functions to %s: %w", target.Node.Name, err)
	}
	if action.PauseWrites > 0 {
		return source.Conn.MigrateSlotsPaused(ctx, action.Slots, action.ID, action.PauseWrites)
	}
	return source.Conn.MigrateSlots(ctx, action.Slots, action.ID)
}

// deniedForGood reports a refusal by a server that upstream's operator started.
// Its rights cannot be widened, and it does not roll if its shard is leaving.
func deniedForGood(m *nodeset.Member, err error) bool {
	return servers.Refused(err) && takeover.Is(m.Pod)
}

// weighing is what one process's slots weighed at one time.
type weighing struct {
	runID string
	slots topology.Slots
	at    time.Time
	bytes map[int]int64
}

func (p *pass) weigh(ctx context.Context, m *nodeset.Member) error {
	bytes, err := m.Conn.WeighSlots(ctx, m.Server.DatasetMemory/max(m.Server.Keys, 1))
	if err != nil && !deniedForGood(m, err) {
		return err
	}
	p.weighings.Store(m.Node.Name, weighing{runID: m.Server.RunID, slots: m.Server.Slots, at: time.Now(), bytes: bytes})
	return nil
}

// addWeights hands the planner each weighing that covers all of its server's slots. None outlasts a move.
func (p *pass) addWeights(members []plan.Member) {
	if p.cluster.Status.SlotsToMove == 0 {
		p.weighings.Clear()
	}
	for i, m := range members {
		kept, _ := p.weighings.Load(m.Name)
		if last, ok := kept.(weighing); ok && m.Server != nil && m.Server.RunID == last.runID && m.Server.Slots.Without(last.slots).Empty() {
			members[i].Weights = &topology.Weights{Bytes: last.bytes, Age: time.Since(last.at)}
		}
	}
}
