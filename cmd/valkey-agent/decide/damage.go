package decide

import (
	"slices"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// Damage describes files that were set aside at this start. It is zero if none were.
type Damage struct {
	SetAside bool
	// Redundant means that they were a replica's, and that a server which has run on has all that they had.
	Redundant bool
	// LostNewest means that this server had led, and that no copy is known to have its last writes.
	LostNewest bool
}

// OnDamage sets the named member's damaged files aside only if another of its shard has a copy.
func OnDamage(name string, rec Record, peers []*topology.Server, held []agent.HeldPrimary) Damage { //sim:other-copy
	// A former primary is held back until its replicas answer, so it cannot be waited for.
	found := slices.ContainsFunc(held, func(h agent.HeldPrimary) bool { return h.HasData && h.Name != name && sameShard(h.Name, name) })
	running := false
	for _, peer := range peers {
		// One that came back empty has no copy, even if it has been made to lead.
		if peer.Keys > 0 || (peer.Electable && !peer.Health.Behind) {
			found, running = true, running || peer.Electable
		}
	}
	return Damage{SetAside: found, Redundant: found && running && rec.WasReplica, LostNewest: found && !running && !rec.WasReplica}
}
