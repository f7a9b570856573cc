package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

// handOverTime is left to a planned failover before it is asked for again, which starts it over.
const handOverTime = 250 * time.Millisecond

// ErrUnderWay means that nothing was sent, because an earlier pass has just sent it.
var ErrUnderWay = errors.New("the step is under way")

// ClusterConn is a connection to a server in cluster mode.
type ClusterConn interface {
	Observe(ctx context.Context) (*topology.ClusterServer, error)
	Meet(ctx context.Context, ip string, port, busPort int) error
	Forget(ctx context.Context, id string) error
	Replicate(ctx context.Context, id string) error
	Detach(ctx context.Context) error
	AddSlots(ctx context.Context, slots topology.Slots) error
	DelSlots(ctx context.Context, slots topology.Slots) error
	MigrateSlots(ctx context.Context, slots topology.Slots, id string) error
	MigrateSlotsPaused(ctx context.Context, slots topology.Slots, id string, limit time.Duration) error
	CancelSlotMigrations(ctx context.Context) error
	WeighSlots(ctx context.Context, usualKey int64) (map[int]int64, error)
	RaiseEpoch(ctx context.Context) error
	Failover(ctx context.Context, mode topology.FailoverMode) error
}

// Cluster plans and acts for one ValkeyCluster. What it keeps is lost with the operator, which only makes it wait longer.
type Cluster struct {
	Clock Clock

	// observed is what the last plan was made from.
	observed                map[string]*topology.ClusterServer
	replicaIgnored, settled stopwatch
	// inMinority holds, by node ID, when the planner first found each of cluster.Plan.InMinority.
	inMinority map[string]time.Time
	// slotless has each member that was seen to own slots, and runs since it owns none.
	slotless map[string]*stopwatch
	// askedToLead maps a member's name to the time of its last planned failover, and weighings to its last weighing.
	askedToLead, weighings sync.Map
}

// weighing is what one process's slots weighed at one time.
type weighing struct {
	runID string
	slots topology.Slots
	at    time.Time
	bytes map[int]int64
}

// Plan runs the planner with the timers, and with each weighing that covers all of its server's slots.
func (e *Cluster) Plan(desired cluster.Desired, observed cluster.Observed, memory cluster.Memory) cluster.Plan {
	now := e.Clock.Now()
	observed.ReplicaIgnored, observed.Weights = e.replicaIgnored.elapsed(now), map[string]*topology.Weights{}
	for name, server := range observed.Servers {
		kept, _ := e.weighings.Load(name)
		if last, ok := kept.(weighing); ok && server.RunID == last.runID && server.Slots.Without(last.slots).Empty() {
			observed.Weights[name] = &topology.Weights{Bytes: last.bytes, Age: now.Sub(last.at)}
		}
	}
	observed.Members = e.markRedirecting(now, observed)
	observed.Settled, observed.InMinority = e.settled.elapsed(now), map[string]time.Duration{}
	for id, since := range e.inMinority {
		observed.InMinority[id] = now.Sub(since)
	}
	next := cluster.Next(desired, observed, memory)
	e.inMinority = map[string]time.Time{}
	for _, id := range next.InMinority {
		e.inMinority[id] = now.Add(-observed.InMinority[id])
	}
	// A plan that would move a primary is made again, and must then still be due. The wait starts anew once the move is stored.
	if handingOver := memory.HandingOver(); handingOver || (!next.Inconclusive && !next.Disruptive()) {
		e.settled.note(now, next.Settled && !handingOver)
	}
	e.replicaIgnored.note(now, next.ReplicaIgnored)
	if next.SlotsToMove == 0 {
		e.weighings.Clear()
	}
	if e.observed = nil; len(next.Actions) > 0 {
		e.observed = observed.Servers
	}
	return next
}

func (e *Cluster) markRedirecting(now time.Time, observed cluster.Observed) []plan.Member {
	members, known := slices.Clone(observed.Members), e.slotless
	e.slotless = map[string]*stopwatch{}
	for i, m := range members {
		switch server, watch := observed.Servers[m.Name], known[m.Name]; {
		case server != nil && server.TakesWrites():
			e.slotless[m.Name] = &stopwatch{}
		case server != nil && watch != nil && watch.elapsed(now) < agent.RedirectFor:
			watch.note(now, true)
			e.slotless[m.Name], members[i].Redirecting = watch, true
		}
	}
	return members
}

// Perform carries out an action of the last plan on its member's server.
func (e *Cluster) Perform(ctx context.Context, conn ClusterConn, action plan.Action) error {
	seen := e.observed[action.Member]
	switch step := action.Step.(type) {
	case cluster.Meet:
		return conn.Meet(ctx, step.IP, agent.ClientPort, agent.BusPort)
	case cluster.Forget:
		return conn.Forget(ctx, step.ID)
	case cluster.Replicate:
		return conn.Replicate(ctx, step.ID)
	case cluster.Detach:
		return conn.Detach(ctx)
	case cluster.AddSlots:
		return addSlots(ctx, conn, seen, step.Slots)
	case cluster.Migrate:
		if step.PauseWrites > 0 {
			return conn.MigrateSlotsPaused(ctx, step.Slots, e.observed[step.To].ID, step.PauseWrites)
		}
		return conn.MigrateSlots(ctx, step.Slots, e.observed[step.To].ID)
	case cluster.CancelMigration:
		return conn.CancelSlotMigrations(ctx)
	case cluster.Weigh:
		bytes, err := conn.WeighSlots(ctx, seen.DatasetMemory/max(seen.Keys, 1))
		if err == nil {
			e.weighings.Store(action.Member, weighing{runID: seen.RunID, slots: seen.Slots, at: e.Clock.Now(), bytes: bytes})
		}
		return err
	case cluster.RaiseEpoch:
		return raiseEpoch(ctx, conn, seen)
	case cluster.Failover:
		if step.Mode == topology.FailoverPlanned {
			return e.handOver(ctx, conn, action.Member)
		}
		return overrule(ctx, conn, seen, step.Mode)
	}
	return fmt.Errorf("the planner asked for the unknown step %s", action.Verb())
}

func (e *Cluster) handOver(ctx context.Context, conn ClusterConn, member string) error {
	last, _ := e.askedToLead.Load(member)
	if at, ok := last.(time.Time); ok && e.Clock.Now().Sub(at) < handOverTime {
		return ErrUnderWay
	}
	if err := conn.Failover(ctx, topology.FailoverPlanned); err != nil {
		return err
	}
	e.askedToLead.Store(member, e.Clock.Now())
	return nil
}

// addSlots first unbinds the slots from a former owner, which a server that missed a move still credits with them.
func addSlots(ctx context.Context, conn ClusterConn, seen *topology.ClusterServer, slots topology.Slots) error {
	if stale := seen.View.Assigned().Intersect(slots); !stale.Empty() {
		if err := conn.DelSlots(ctx, stale); err != nil {
			return err
		}
	}
	return conn.AddSlots(ctx, slots)
}

// overrule looks once more before it deposes a primary, since a silent member elsewhere
// can make an observation seconds old.
func overrule(ctx context.Context, conn ClusterConn, seen *topology.ClusterServer, mode topology.FailoverMode) error {
	now, err := conn.Observe(ctx)
	if err != nil {
		return err
	}
	if now.LinkUp || !now.Follows(seen.PrimaryID) {
		return errors.New("the replica has a primary again")
	}
	return conn.Failover(ctx, mode)
}

// raiseEpoch looks once more too: a primary that has begun to stop or stall since would outrank its successor.
func raiseEpoch(ctx context.Context, conn ClusterConn, seen *topology.ClusterServer) error {
	now, err := conn.Observe(ctx)
	if err != nil {
		return err
	}
	if !now.Primary || !now.Electable || now.Migrating() || now.Epoch != seen.Epoch || !now.Slots.Equal(seen.Slots) {
		return errors.New("the primary has changed since it was observed")
	}
	return conn.RaiseEpoch(ctx)
}
