package execute

import (
	"context"
	"errors"
	"fmt"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// catchUpLimit is how long writes wait for a replica before the switchover is given up.
	catchUpLimit = time.Second
	// holdPatience is several of an agent's polls. Clients are served meanwhile.
	holdPatience = time.Second
	// pauseLimit frees the clients if the operator dies halfway.
	pauseLimit = 3 * time.Second
)

// switchOver moves the primary's role to a replica, and loses no acknowledged write. At no moment
// are both writable. If it fails halfway there is no primary, and the old one still has everything.
//
// The server's own FAILOVER waits for the replica's next acknowledgement, which takes up to a second.
func (e *Replication) switchOver(ctx context.Context, primary, successor ReplicatedConn, config agent.PrimaryConfig, relays bool) error {
	if behind, err := lag(ctx, primary, successor); err != nil {
		return err
	} else if behind > topology.NearEnough {
		return fmt.Errorf("the replica is %d bytes behind", behind)
	}
	held := false
	if relays { //sim:hold-connections
		held = e.holdConnections(ctx, primary)
	}
	defer func() { _ = primary.ResumeWrites(context.WithoutCancel(ctx)) }() // the pause ends by itself too
	if err := e.drain(ctx, primary, successor, held); err != nil {
		_ = primary.RelayTo(context.WithoutCancel(ctx), "") // and so does the hold
		return err
	}
	if err := primary.FollowNobody(ctx); err != nil {
		return err
	}
	// The pause may have ended early. Only now is the offset sure to be the last.
	if err := e.catchUp(ctx, primary, successor); err != nil {
		return err
	}
	return successor.Promote(ctx, config)
}

// holdConnections has the primary's agent take its port, since the Service will go on leading there for a moment.
// An agent that does not is no reason to keep the primary.
func (e *Replication) holdConnections(ctx context.Context, primary ReplicatedConn) (held bool) {
	err := primary.RelayTo(ctx, agent.RelayHold)
	for deadline := e.Clock.Now().Add(holdPatience); err == nil && e.Clock.Now().Before(deadline); {
		e.Clock.Sleep(5 * time.Millisecond)
		var server *topology.ReplicatedServer
		if server, err = primary.ObserveReplicated(ctx); err == nil && server.Closed {
			return true
		}
	}
	return false
}

// drain leaves the primary with no client, and the successor with every write. A replica would answer a write or a
// blocked command with an error, even in a pause. A write that is held has not run, so its client can safely send it again.
func (e *Replication) drain(ctx context.Context, primary, successor ReplicatedConn, portHeld bool) error {
	// No client is disconnected until the replica has caught up once.
	catchUp := func(ctx context.Context) error { return e.catchUp(ctx, primary, successor) }
	pause := func(ctx context.Context) error { return primary.PauseWrites(ctx, pauseLimit) }
	steps := []func(context.Context) error{pause, catchUp}
	if portHeld {
		// Some libraries send nothing again, so the writes that the first pause holds get their replies before a second.
		steps = append(steps, primary.DisconnectIdleClients, primary.ResumeWrites, pause, catchUp)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return primary.DisconnectClients(ctx)
}

func (e *Replication) catchUp(ctx context.Context, primary, successor ReplicatedConn) error { //sim:catch-up
	for deadline := e.Clock.Now().Add(catchUpLimit); ; {
		behind, err := lag(ctx, primary, successor)
		if err != nil || behind <= 0 {
			return err
		}
		if e.Clock.Now().After(deadline) {
			return fmt.Errorf("the replica is still %d bytes behind", behind)
		}
		e.Clock.Sleep(2 * time.Millisecond)
	}
}

func lag(ctx context.Context, primary, successor ReplicatedConn) (int64, error) {
	ahead, err := primary.ObserveReplicated(ctx)
	if err != nil {
		return 0, err
	}
	behind, err := successor.ObserveReplicated(ctx)
	if err != nil {
		return 0, err
	}
	if !behind.Electable || behind.Stream.ID != ahead.Stream.ID {
		return 0, errors.New("the replica is stopping, or no longer in sync")
	}
	return ahead.Offset - behind.Offset, nil
}
