package supervisor

import (
	"context"
	"log/slog"
	"sync"

	"valkey.io/valkey-operator/controllers/topology"
)

// A server that missed a move still credits the donor with the slots, and passes them on to the donor's successor.
// The successor's epoch is the latest, so their new owner would drop them with their keys. Such a server
// is therefore made to forget who owns them, and learns it from the new owner's next message.

// disownAtOnce bounds the views in memory, since the agent shares its server's limit.
const disownAtOnce = 16

// disownAt corrects one server, and reports whether it is known to credit us with no slot that we gave away.
func (p *pod) disownAt(ctx context.Context, own topology.View, ip string) bool {
	conn, err := p.dialPeer(ctx, ip)
	if err != nil {
		return false
	}
	defer conn.Close()
	theirs, err := conn.View(ctx)
	if err != nil {
		return false
	}
	slots := own.GivenAway(theirs)
	if slots.Empty() {
		return true
	}
	if err := conn.DelSlots(ctx, slots); err != nil {
		slog.Warn("could not correct a server that missed a move of slots", "server", ip, "error", err)
		return false
	}
	slog.Info("corrected a server that missed a move of slots", "server", ip, "slots", slots.String())
	return true
}

// disownEverywhere corrects the servers that a running one hears from. The operator defends the slots against the rest.
func (p *pod) disownEverywhere(ctx context.Context, own, running topology.View) {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	me := own.Myself()
	if own.Assigned().Equal(me.Slots) {
		return
	}
	var wg sync.WaitGroup
	turns := make(chan struct{}, disownAtOnce)
	for id, known := range running {
		if id == me.ID || !known.Reachable() || known.IP == "" {
			continue
		}
		turns <- struct{}{}
		wg.Go(func() {
			p.disownAt(ctx, own, known.IP)
			<-turns
		})
	}
	wg.Wait()
}
