package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

type shard struct {
	*plan.Shard
	cluster *cluster
	memory  ShardMemory
	// wasAlone means that the shard had only one server when it was last seen.
	wasAlone bool
	// members and primary are those of the plan.Shard, with all that their servers said.
	members []*member
	primary *member
	// successor is the member that the primary is handing over to, if any.
	successor string
	// absentOwners are this shard's slot owners that did not answer.
	absentOwners []string
	// slots are all that belong to the shard. Of these, orphaned ones are assigned in no view.
	slots    topology.Slots
	orphaned topology.Slots
	// inFlux means that a member is said to own slots that it did not claim.
	inFlux bool
}

type member struct {
	*plan.ShardMember
	Server *topology.ClusterServer
	shard  *shard
	// weights are nil unless the server has been asked for them.
	weights *topology.Weights
}

func (s *shard) member(shared *plan.ShardMember) *member {
	return s.members[slices.Index(s.Members, shared)]
}

// HasData implements plan.Topology.
func (s *shard) HasData() bool { return !s.slots.Empty() }

// Replicates implements plan.Topology.
func (s *shard) Replicates(m *plan.ShardMember) bool {
	replica := s.member(m).Server
	return replica.Follows(s.primary.Server.ID) && s.primary.Server.View[replica.ID].Reachable()
}

// Disagreement implements plan.Topology. A server with an outdated idea of the primary's slots would, after
// a failover, credit the successor with slots that were given away, and tell their new owner to drop them.
func (s *shard) Disagreement() string {
	primary := s.primary.Server
	if !primary.Slots.Equal(s.slots) {
		return s.Title + " to have one primary"
	}
	for _, other := range s.cluster.answering {
		if seen := other.Server.View[primary.ID]; seen.Reachable() && !seen.Slots.Equal(primary.Slots) {
			return fmt.Sprintf("%s to learn that %s is the primary", other.Name, s.primary.Name)
		}
	}
	return ""
}

// MissingProofOfNoData implements plan.Topology. A silent member could own any slot that is not seen elsewhere.
func (s *shard) MissingProofOfNoData() string {
	c := s.cluster
	switch silent := plan.Find(s.members, func(m *member) bool { return m.Server == nil && !m.Pod.Blank && !m.Deleting }); {
	case plan.Find(s.members, func(m *member) bool { return m.Server != nil && m.Server.TakesWrites() }) != nil:
		return "its primary to give up its slots"
	case silent != nil && c.served.Count() < topology.SlotCount:
		return "every slot to be served, since " + silent.Name + " does not answer"
	case c.formed && !c.everySlotPlaced():
		return "every slot to have an owner"
	}
	return ""
}

// RoleFinding implements plan.Topology.
func (s *shard) RoleFinding(m *plan.ShardMember) plan.Finding {
	switch {
	case s.secondPrimary(s.member(m)):
		return plan.Finding{Reason: ReasonSlotConflict, Fault: true,
			Message: fmt.Sprintf("%s and %s both own slots in %s, which are being moved to the latter", m.Name, s.primary.Name, s.Title)}
	case s.slots.Empty():
		return plan.Finding{Reason: plan.ReasonJoining, Message: s.Title + " has no slots yet"}
	}
	return plan.Finding{}
}

func (s *shard) remembers(id string) bool {
	return slices.Contains(s.memory.Retired, id) || slices.Contains(slices.Collect(maps.Values(s.memory.IDs)), id)
}

func (s *shard) followers(id string) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.Server == nil || !m.Server.Follows(id) })
}

// leader is the member that the others should follow: the primary or, in a shard
// where nobody owns slots, the empty primary that will get them. It may be nil.
func (s *shard) leader() *member {
	if s.primary != nil || len(s.absentOwners) > 0 || s.inFlux {
		return s.primary
	}
	if last := s.lastCopy(); last != nil && last.Server.Primary {
		return last
	}
	empty := func(m *member) bool {
		return m.Usable() && m.Server.Primary && m.Server.Slots.Empty() && m.Server.Keys == 0
	}
	if m := plan.Find(s.members, func(m *member) bool { return empty(m) && m.Server.Migrating() }); m != nil {
		return m
	}
	// Followers show that the choice was made before, unless a silent member may hold the shard's data.
	if m := plan.Find(s.members, func(m *member) bool { return empty(m) && len(s.followers(m.Server.ID)) > 0 }); m != nil && s.slots.Empty() {
		return m
	}
	if !s.NoCopyCanTurnUp() {
		return nil
	}
	if m := plan.Find(s.members, func(m *member) bool { return empty(m) && !m.Leaving }); m != nil {
		return m
	}
	return plan.Find(s.members, empty)
}

// lastCopy is the best member that has keys, in a shard whose slots have no owner; nil if there is none.
// A replica that missed a failover follows a node with no slots, and when it is promoted claims only those that it has keys of.
func (s *shard) lastCopy() *member {
	if s.primary != nil || len(s.absentOwners) > 0 || s.inFlux || s.orphaned.Empty() {
		return nil
	}
	copies := slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool {
		return !m.Usable() || m.Server.Keys == 0 || m.TakesWrites || (!m.Server.Primary && !slices.Contains(s.memory.Retired, m.Server.PrimaryID))
	})
	return cmp.Or(plan.Find(copies, func(m *member) bool { return m.Server.Primary }), best(copies))
}

// secondPrimary reports a member that owns other slots than the shard's primary does.
func (s *shard) secondPrimary(m *member) bool {
	return s.primary != nil && m != s.primary && m.TakesWrites && !m.Server.Slots.Overlaps(s.primary.Server.Slots)
}

// best is the candidate with the newest data; nil if there is none.
func best(candidates []*member) *member {
	var chosen *member
	for _, m := range candidates {
		if chosen == nil || m.Server.NewerThan(chosen.Server) {
			chosen = m
		}
	}
	return chosen
}
