package decide

import (
	"slices"
	"time"

	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// settleLimit is how long a synced replica waits for old failure reports to clear.
	settleLimit = 10 * time.Second
	// staleAfter is longer than a replica needs to reconnect and resume after a failover.
	staleAfter = 2 * time.Second
)

// Candidacy is whether a running server is fit to be ready and, in a cluster, to be elected.
type Candidacy struct {
	// Joined means that the server has led or synced since it started.
	Joined bool
	// Stale means that the primary was seen to go on while the link to it was down.
	Stale                bool
	syncedAt, unlinkedAt time.Time
}

// Join returns what the server lacks to have joined, or "". view is nil outside a cluster.
func (c *Candidacy) Join(now time.Time, link Link, view topology.View) (missing string) {
	if link.Up && c.syncedAt.IsZero() {
		c.syncedAt = now
	}
	switch all, reachable := view.Voters(); {
	case !link.Primary && !link.Up:
		return "has not synced since it started"
	case view == nil:
	case link.Primary && view.Myself().Slots.Empty():
		return "owns no slots and follows no primary"
	case !link.Primary && reachable < all && now.Sub(c.syncedAt) < settleLimit:
		// After a full restart, live primaries are still reported failed for a moment. An election then would unseat one that takes writes.
		return "synced, and waiting to hear from every primary"
	}
	c.Joined = true
	return ""
}

// Abstains reports whether a cluster's replica that has joined must stay out of elections, since it lacks writes that its
// primary has. Should that primary crash, its own volume is the better copy. askPrimary returns the replica's view, and
// the servers that answer at its primary's address.
func (c *Candidacy) Abstains(now time.Time, link Link, askPrimary func() (topology.View, []Peer)) bool {
	switch {
	case link.Primary || link.Up:
		c.Stale, c.unlinkedAt = false, time.Time{}
	case c.unlinkedAt.IsZero():
		c.unlinkedAt = now
	case !c.Stale && now.Sub(c.unlinkedAt) > staleAfter: //sim:stale-replica
		view, answers := askPrimary()
		c.Stale = slices.ContainsFunc(answers, func(primary Peer) bool {
			return primary.ID == view.Myself().PrimaryID && primary.TakesWrites() && primary.Offset != link.Offset
		})
	}
	return c.Stale || link.Unsynced
}
