package sim

import (
	"cmp"
	"context"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// replicatedConn is an execute.ReplicatedConn to a pod of the model. It dials again by itself, and so may reach a later process.
type replicatedConn struct {
	w   *instance
	pod *pod
}

// send succeeds if the command was seen to. It may be lost on its way there, or back, and the operator may die before it.
func (c replicatedConn) send(command func(*process)) error {
	w := c.w
	if !w.goesOn(1) || !w.reaches(c.pod.process) || !w.responds(c.pod.process) {
		return errRefused
	}
	if !w.stormy || !w.chance(w.faultRate) {
		command(c.pod.process)
		return nil
	}
	if w.trouble(); w.chance(0.5) {
		w.event("reply lost", c.pod.process)
		command(c.pod.process)
	}
	return errRefused
}

func (c replicatedConn) ObserveReplicated(context.Context) (observed *topology.ReplicatedServer, err error) {
	err = c.send(func(s *process) {
		c.w.receive(s)
		observed = c.w.observe(s)
	})
	return observed, cmp.Or(err, unless(observed != nil && observed.Name != ""))
}

func (c replicatedConn) SetPrimaryConfig(_ context.Context, config agent.PrimaryConfig) error {
	return c.send(func(s *process) { s.config = config })
}

func (c replicatedConn) Promote(ctx context.Context, config agent.PrimaryConfig) error {
	configured := c.pod.process
	if err := c.SetPrimaryConfig(ctx, config); err != nil {
		return err
	}
	return c.send(func(s *process) {
		// A restart between the two commands takes far longer than the time between them.
		if !s.primary && s == configured {
			c.w.replicaOfNoOne(s)
			c.w.judgePromotion(s, c.w.switching)
		}
	})
}

func (c replicatedConn) Follow(_ context.Context, ip string) error {
	return c.send(func(s *process) { c.w.replicaOf(s, parseAddress(ip)) })
}

func (c replicatedConn) FollowNobody(context.Context) error {
	return c.send(func(s *process) { c.w.replicaOf(s, 0) })
}

func (c replicatedConn) DisconnectClients(context.Context) error { return c.send(c.w.disconnect) }

// DisconnectIdleClients spares every client, as if each were in a write.
func (c replicatedConn) DisconnectIdleClients(context.Context) error {
	return c.send(func(*process) {})
}

func (c replicatedConn) RelayTo(_ context.Context, ip string) error {
	return c.send(func(s *process) { s.relayTo = ip })
}

func (c replicatedConn) PauseWrites(_ context.Context, limit time.Duration) error {
	return c.send(func(s *process) { s.pausedUntil = max(s.pausedUntil, c.w.now+int(limit/tickLength)) })
}

func (c replicatedConn) ResumeWrites(context.Context) error {
	return c.send(func(s *process) { s.pausedUntil = 0 })
}
