package plan

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// Topology is what only a shard's kind knows or does.
type Topology interface {
	// HasData reports whether any of the set's keyspace belongs to the shard.
	HasData() bool
	// Replicates reports whether a member follows the shard's primary, and is in touch with it.
	Replicates(m *ShardMember) bool
	// Disagreement is what must happen before every server agrees with the shard's primary, or "".
	Disagreement() string
	// MissingProofOfNoData is what must happen before a shard without data is known to have none, or "".
	MissingProofOfNoData() string
	// HandOverTo takes the next step in moving the primary's role to a member in sync. It returns what blocks that, or "".
	HandOverTo(m *ShardMember) string
	// RoleFinding is what is amiss with the role of a member that answers; zero if nothing is.
	RoleFinding(m *ShardMember) Finding
}

// Shard is the copies of one part of the keyspace.
type Shard struct {
	Topology
	Index int
	// Title names the shard in a message.
	Title   string
	Leaving bool
	// TemporaryReplica is stored from pass to pass.
	TemporaryReplica bool
	Members          []*ShardMember
	// Primary is the answering member that rightly takes the writes; nil if there is none.
	Primary *ShardMember
	// Missing are the indices of wanted members that do not exist.
	Missing []int
	// OldVolumesStale means that a volume which no member has holds nothing that is needed.
	OldVolumesStale bool
	// Busy means that this pass has already changed a role, a pod or the slots of the shard.
	Busy bool
	// Whole means that it has a primary, and that every wanted member is ready and in sync. CheckHealth sets it.
	Whole bool
}

// ShardMember is a member with what its kind has found out about it.
type ShardMember struct {
	Member
	Shard *Shard
	// Server is nil where the server is Unknown.
	Server *topology.Server
	// TakesWrites, Migrating and AgentStopping are what the server says.
	TakesWrites, Migrating, AgentStopping bool
	// Known means that it is remembered as a member of a shard that may have had data.
	Known   bool
	Leaving bool
	// outdated is AwaitsRestart as observed. The latter also holds where the member awaits a volume.
	outdated bool
}

// InOrder sorts members by position, so that a plan does not depend on the order in which they were read.
func InOrder(members []Member) []Member {
	return slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Or(a.Shard-b.Shard, a.Index-b.Index) })
}

// Join adds a member to a shard, and is called InOrder. Its kind fills in what its server said.
func (c *Set) Join(s *Shard, m Member) *ShardMember {
	joined := &ShardMember{Member: m, Shard: s, outdated: m.AwaitsRestart}
	if m.AwaitsRestart && m.RestartObstacle.Reason != "" {
		c.Fault(m.RestartObstacle.Reason, "%s", m.RestartObstacle.Message)
		joined.AwaitsRestart, joined.outdated = false, false
	}
	joined.AwaitsRestart = joined.AwaitsRestart || m.AwaitsVolume
	joined.Evicting = m.Evicting || (m.AwaitsRemount && !c.Paused)
	s.Members, c.all = append(s.Members, joined), append(c.all, joined)
	return joined
}

// Stopping means that the pod is going or about to go.
func (m *ShardMember) Stopping() bool {
	return m.Deleting || m.Restarting || m.Evicted || m.Terminating()
}

// Terminating means that the server has been told to stop.
func (m *ShardMember) Terminating() bool {
	return m.Pod.Terminating || m.AgentStopping
}

// Usable means that the server answers and will stay.
func (m *ShardMember) Usable() bool { return m.Server != nil && !m.Stopping() }

// Accounted means that we know what the member is doing: it answers, or it is known not to run.
func (m *ShardMember) Accounted() bool {
	return !m.Pod.Lingering && (m.Server != nil || m.Pod.ServerDown)
}

// AboutToStart means that the pod is on a machine, and that nothing is known to keep its server from starting.
func (m *ShardMember) AboutToStart() bool {
	return m.Pod.ServerDown && m.Pod.IP != "" && !m.Pod.Stuck() && !m.Stopping()
}

// InSync means that the member is a full, current copy of its shard.
func (m *ShardMember) InSync() bool {
	return m.Shard.Primary != nil && m.Usable() && m.Server.LinkUp && m.Server.Electable && m.Shard.Replicates(m)
}

// HoldsData means that the member is its shard's primary and is not stopping, or is in sync with it.
func (m *ShardMember) HoldsData() bool { return (m == m.Shard.Primary && m.Usable()) || m.InSync() }

// healthy means that the member does all that its shard can ask of it now.
func (m *ShardMember) healthy() bool { //sim:replica-synced
	if !m.Shard.HasData() {
		// Its pod is not ready until the shard has data, so readiness cannot be asked of it.
		return m.Usable() && !m.Pod.Stuck() && (m.Server.Primary || m.Server.LinkUp)
	}
	return m.HoldsData() && m.Pod.Ready
}

// Position is that of the member with an index.
func (s *Shard) Position(index int) topology.Position {
	return topology.Position{Shard: s.Index, Index: index}
}

// Find returns the first member that matches; nil if none does.
func Find[M any](members []*M, matches func(*M) bool) *M {
	if i := slices.IndexFunc(members, matches); i >= 0 {
		return members[i]
	}
	return nil
}

// NoCopyCanTurnUp means that no member could still turn up with data, or is worth waiting for.
func (s *Shard) NoCopyCanTurnUp() bool { //sim:every-pod-heard
	return len(s.Missing) == 0 && Find(s.Members, func(m *ShardMember) bool {
		return m.Pod.Lingering || (m.Server == nil && (!m.Pod.Blank || !m.Pod.Stuck()))
	}) == nil
}

// Migrating means that slots are moving to or from the shard.
func (s *Shard) Migrating() bool {
	return Find(s.Members, func(m *ShardMember) bool { return m.Migrating }) != nil
}
