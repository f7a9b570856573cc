package servers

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
	// pauseLimit frees the clients if the operator dies halfway.
	pauseLimit = 3 * time.Second
)

// SwitchOver moves the primary's role to a replica, and loses no acknowledged write. At no moment
// are both writable. If it fails halfway there is no primary, and the old one still has everything.
//
// The server's own FAILOVER waits for the replica's next acknowledgement, which takes up to a second.
func SwitchOver(ctx context.Context, primary, heir *Conn, config agent.PrimaryConfig) error {
	if behind, err := lag(ctx, primary, heir); err != nil {
		return err
	} else if behind > topology.NearEnough {
		return fmt.Errorf("the replica is %d bytes behind", behind)
	}
	if err := primary.PauseWrites(ctx, pauseLimit); err != nil {
		return err
	}
	defer func() { _ = primary.run(context.WithoutCancel(ctx), "CLIENT", "UNPAUSE") }() // the pause ends by itself too
	if err := catchUp(ctx, primary, heir); err != nil {
		return err
	}
	if err := primary.Hold(ctx); err != nil {
		return err
	}
	// The pause may have ended early. Only now is the offset sure to be the last.
	if err := catchUp(ctx, primary, heir); err != nil {
		return err
	}
	return heir.Promote(ctx, config)
}

func catchUp(ctx context.Context, primary, heir *Conn) error {
	for deadline := time.Now().Add(catchUpLimit); ; {
		behind, err := lag(ctx, primary, heir)
		if err != nil || behind <= 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the replica is still %d bytes behind", behind)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func lag(ctx context.Context, primary, heir *Conn) (int64, error) {
	ahead, err := primary.ObserveReplicated(ctx)
	if err != nil {
		return 0, err
	}
	behind, err := heir.ObserveReplicated(ctx)
	if err != nil {
		return 0, err
	}
	if !behind.Electable || behind.Replication.ID != ahead.Replication.ID {
		return 0, errors.New("the replica is stopping, or no longer in sync")
	}
	return ahead.Offset - behind.Offset, nil
}
