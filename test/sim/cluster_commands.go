package sim

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

var errRefused = errors.New("the server refuses")

func unless(accepted bool) error {
	if accepted {
		return nil
	}
	return errRefused
}

// clusterConn is an execute.ClusterConn to a server of the model.
type clusterConn struct {
	w *world
	s *server
}

func (c clusterConn) find(id string) *entry { return c.s.find(nodeID(slices.Index(c.w.ids, id))) }

func (c clusterConn) Observe(context.Context) (*topology.ClusterServer, error) {
	return c.w.observe(c.s), nil
}

func (c clusterConn) Meet(_ context.Context, ip string, _, _ int) error {
	c.s.meeting = append(c.s.meeting, handshake{ip: parseAddress(ip), ends: c.w.now + nodeTimeout})
	return nil
}

func (c clusterConn) Forget(_ context.Context, id string) error {
	e := c.find(id)
	if e == nil || e == c.s.me || c.s.follows(e.id) {
		return errRefused
	}
	c.s.drop(e.id)
	c.s.banned[e.id] = c.w.now + banTicks
	return nil
}

func (c clusterConn) Replicate(_ context.Context, id string) error {
	e, s := c.find(id), c.s
	if e == nil || e == s.me || !e.primary || (s.me.primary && (s.me.owns() || s.data.count() > 0)) {
		return errRefused
	}
	wasPrimary := s.me.primary
	s.follow(e)
	c.w.announce(s)
	if wasPrimary && c.w.chance(0.1) {
		c.w.overtake(s)
	}
	return nil
}

func (c clusterConn) Detach(context.Context) error {
	s := c.s
	if s.me.primary && s.data.count() > 0 {
		return errRefused
	}
	*s.me = entry{id: s.me.id, ip: s.me.ip, primary: true, shard: nodeID(-c.w.now), epoch: s.me.epoch}
	s.view, s.data, s.upstream = []*entry{s.me}, dataset{}, nil
	c.w.save(s)
	return nil
}

func (c clusterConn) AddSlots(_ context.Context, slots topology.Slots) error {
	s := c.s
	if !s.me.primary {
		return errRefused
	}
	s.bumpEpoch()
	if slices.ContainsFunc(s.view, func(e *entry) bool { return e.slots.Overlaps(slots) }) {
		return errRefused
	}
	s.seize(s.me, slots)
	c.w.beginServing(s, slots)
	return nil
}

func (c clusterConn) DelSlots(_ context.Context, slots topology.Slots) error {
	for _, e := range c.s.view {
		e.slots = e.slots.Without(slots)
	}
	return nil
}

func (c clusterConn) MigrateSlots(_ context.Context, slots topology.Slots, id string) error {
	return unless(c.w.startMigration(c.s, nodeID(slices.Index(c.w.ids, id)), slots))
}

func (c clusterConn) MigrateSlotsPaused(ctx context.Context, slots topology.Slots, id string, _ time.Duration) error {
	return c.MigrateSlots(ctx, slots, id)
}

func (c clusterConn) CancelSlotMigrations(context.Context) error {
	return unless(c.w.cancelMigrations(c.s))
}

func (c clusterConn) WeighSlots(context.Context, int64) (map[int]int64, error) {
	weights := map[int]int64{}
	for k, writes := range c.s.data {
		weights[sampleSlot(k)] = int64(bits.OnesCount64(writes)) * keyBytes
	}
	return weights, nil
}

func (c clusterConn) RaiseEpoch(context.Context) error {
	c.s.bumpEpoch()
	return nil
}

func (c clusterConn) Failover(_ context.Context, mode topology.FailoverMode) error {
	if c.s.me.primary {
		return errRefused
	}
	if mode == topology.FailoverTakeover {
		c.w.checkTakeover(c.s)
		return unless(c.w.tryFailover(c.s, mode, byOperator))
	}
	c.s.failover, c.s.failoverEnds = mode, c.w.now+2
	return nil
}
