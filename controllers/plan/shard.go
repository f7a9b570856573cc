package plan

import (
	"maps"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

type shard struct {
	index   int
	leaving bool
	memory  ShardMemory
	// wasAlone means that the shard had only one server when it was last seen.
	wasAlone bool
	members  []*member
	// missing are the indices of wanted members that do not exist.
	missing []int

	// primary is the answering member that owns the slots; nil if there is none.
	primary *member
	// heir is the member that the primary is handing over to, if any.
	heir string
	// absentOwners are this shard's slot owners that did not answer.
	absentOwners []string
	// slots are all that belong to the shard. Of these, orphaned ones are assigned in no view.
	slots    topology.Slots
	orphaned topology.Slots
	// inFlux means that a member is said to own slots that it did not claim.
	inFlux bool
	// busy means that this pass has already changed a role, a pod or the slots of the shard.
	busy bool
}

type member struct {
	Member
	shard   *shard
	leaving bool
}

// stopping means that the pod is going or about to go.
func (m *member) stopping() bool { return m.Deleting || m.Restarting || m.going() }

// going means that the server has been told to stop.
func (m *member) going() bool {
	return m.Pod.Terminating || (m.Server != nil && m.Server.Replication != nil && m.Server.Replication.Data.Stopping)
}

// usable means that the server answers and will stay.
func (m *member) usable() bool { return m.Server != nil && !m.stopping() }

// accounted means that we know what the member is doing: it answers, or it is known not to run.
func (m *member) accounted() bool {
	return !m.Pod.Lingering && (m.Server != nil || m.Pod.ServerDown)
}

// aboutToStart means that the pod is on a machine, and that nothing is known to keep its server from starting.
func (m *member) aboutToStart() bool {
	return m.Pod.ServerDown && m.Pod.IP != "" && !m.Pod.stuck() && !m.stopping()
}

// inSync means that the member is a full, current copy of its shard.
func (m *member) inSync() bool {
	primary := m.shard.primary
	return primary != nil && m.usable() && m.Server.Follows(primary.Server.ID) && m.Server.LinkUp && m.Server.Electable &&
		primary.Server.Hears(m.Server)
}

// holdsData means that the member is its shard's lasting primary, or in sync with it.
func (m *member) holdsData() bool { return (m == m.shard.primary && m.usable()) || m.inSync() }

// healthy means that the member does all that its shard can ask of it now.
func (m *member) healthy() bool {
	if m.shard.slots.Empty() {
		// A primary with no slots is never ready, and must not wait for itself.
		return m.usable() && !m.Pod.stuck() && (m.Server.Primary || m.Server.LinkUp)
	}
	return m.holdsData() && m.Pod.Ready
}

func (s *shard) position(index int) topology.Position {
	return topology.Position{Shard: s.index, Index: index}
}

// find returns the first member that matches; nil if none does.
func (s *shard) find(matches func(*member) bool) *member {
	if i := slices.IndexFunc(s.members, matches); i >= 0 {
		return s.members[i]
	}
	return nil
}

func (s *shard) remembers(id string) bool {
	return slices.Contains(s.memory.Retired, id) || slices.Contains(slices.Collect(maps.Values(s.memory.IDs)), id)
}

func (s *shard) followers(id string) []*member {
	var followers []*member
	for _, m := range s.members {
		if m.Server != nil && m.Server.Follows(id) {
			followers = append(followers, m)
		}
	}
	return followers
}

// heard means that no member could still turn up with data, or is worth waiting for.
func (s *shard) heard() bool {
	return len(s.missing) == 0 && s.find(func(m *member) bool {
		return m.Pod.Lingering || (m.Server == nil && (!m.Pod.Blank || !m.Pod.stuck()))
	}) == nil
}

func (s *shard) migrating() bool {
	return s.find(func(m *member) bool { return m.Server != nil && m.Server.Migrating() }) != nil
}

// leader is the member that the others should follow: the primary or, in a shard
// where nobody owns slots, the empty primary that will get them. It may be nil.
func (s *shard) leader() *member {
	if s.primary != nil || len(s.absentOwners) > 0 || s.inFlux {
		return s.primary
	}
	empty := func(m *member) bool {
		return m.usable() && m.Server.Primary && m.Server.Slots.Empty() && m.Server.Keys == 0
	}
	if m := s.find(func(m *member) bool { return empty(m) && m.Server.Migrating() }); m != nil {
		return m
	}
	// Followers show that the choice was made before, unless a silent member may hold the shard's data.
	if m := s.find(func(m *member) bool { return empty(m) && len(s.followers(m.Server.ID)) > 0 }); m != nil && s.slots.Empty() {
		return m
	}
	if !s.heard() {
		return nil
	}
	if m := s.find(func(m *member) bool { return empty(m) && !m.leaving }); m != nil {
		return m
	}
	return s.find(empty)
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
