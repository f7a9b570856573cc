package servers

import (
	"context"
	"strconv"

	"valkey.io/valkey-operator/controllers/topology"
)

// Meet introduces the server to the one at ip, or corrects the address it has for that one.
func (c *Conn) Meet(ctx context.Context, ip string, port, busPort int) error {
	return c.run(ctx, "CLUSTER", "MEET", ip, strconv.Itoa(port), strconv.Itoa(busPort))
}

// Forget drops a node from the server's view.
func (c *Conn) Forget(ctx context.Context, id string) error {
	return c.run(ctx, "CLUSTER", "FORGET", id)
}

// Replicate makes the server a replica of the given node.
func (c *Conn) Replicate(ctx context.Context, id string) error {
	return c.run(ctx, "CLUSTER", "REPLICATE", id)
}

// Detach turns a replica into an empty primary that knows no peer.
// The server refuses this on a primary that holds keys.
func (c *Conn) Detach(ctx context.Context) error {
	return c.run(ctx, "CLUSTER", "RESET", "SOFT")
}

// RaiseEpoch gives the server a new epoch without votes, unless it has the latest.
func (c *Conn) RaiseEpoch(ctx context.Context) error {
	return c.run(ctx, "CLUSTER", "BUMPEPOCH")
}

// AddSlots gives the server slots that nobody owns. Its epoch is raised first, so that
// the claim also wins on peers that still remember an earlier owner.
func (c *Conn) AddSlots(ctx context.Context, slots topology.Slots) error {
	if err := c.RaiseEpoch(ctx); err != nil {
		return err
	}
	return c.run(ctx, appendRanges([]string{"CLUSTER", "ADDSLOTSRANGE"}, slots)...)
}

// DelSlots makes the server forget who owns the slots. Other servers are not told.
func (c *Conn) DelSlots(ctx context.Context, slots topology.Slots) error {
	return c.run(ctx, appendRanges([]string{"CLUSTER", "DELSLOTSRANGE"}, slots)...)
}

// Failover asks a replica to become its shard's primary. Success means only that it will try.
func (c *Conn) Failover(ctx context.Context, mode topology.FailoverMode) error {
	if mode == topology.FailoverPlanned {
		return c.run(ctx, "CLUSTER", "FAILOVER")
	}
	return c.run(ctx, "CLUSTER", "FAILOVER", string(mode))
}

func appendRanges(words []string, slots topology.Slots) []string {
	for _, r := range slots {
		words = append(words, strconv.Itoa(r.First), strconv.Itoa(r.Last))
	}
	return words
}
