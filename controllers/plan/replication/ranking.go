package replication

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// rememberedStreams bounds the status. A copy of an older stream has only the term that its agent recorded.
const rememberedStreams = 8

func (c *valkey) rememberStream(primary *topology.ReplicatedServer) {
	if c.stream(primary.Stream.ID).ID == "" {
		stream := Stream{ID: primary.Stream.ID, Term: primary.Term(), FormerTerm: c.stream(primary.Stream.FormerID).Term, Start: primary.PromotedAt}
		c.memory.Streams = append(slices.Clone(c.memory.Streams[max(0, len(c.memory.Streams)+1-rememberedStreams):]), stream)
	}
}

// stream is zero for an ID that no remembered primary had.
func (c *valkey) stream(id string) Stream {
	if i := slices.IndexFunc(c.memory.Streams, func(s Stream) bool { return s.ID == id }); i >= 0 {
		return c.memory.Streams[i]
	}
	return Stream{}
}

func (c *valkey) newestCopy() *member {
	newest := slices.MaxFunc(c.answering, c.compareCopies)
	trusted := c.manualFailover && !newest.Server.Data.PowerCut
	if newest.Server.Electable || trusted || !slices.ContainsFunc(c.answering, c.current) {
		return newest
	}
	// A replica that never stopped has what a primary may have lost from its disk, so only a copy that is known to be further beats it.
	running := slices.MaxFunc(slices.DeleteFunc(slices.Clone(c.answering), func(m *member) bool { return !m.Server.Electable }), c.compareCopies)
	if c.termReached(newest) != c.termReached(running) {
		return newest
	}
	return slices.MaxFunc(slices.DeleteFunc(slices.Clone(c.answering), func(m *member) bool {
		return m != running && (c.termReached(m) != c.termReached(running) || offsetOf(m) <= offsetOf(running))
	}), c.compareCopies)
}

// current means that the member was in sync when the primary last answered, and has run ever since.
func (c *valkey) current(m *member) bool {
	return m.Server.Electable && slices.Contains(c.memory.InSync, m.Name) && c.termOf(m) >= c.memory.Term
}

// termOf does not wait for an agent to record the term that its server has just joined or led.
func (c *valkey) termOf(m *member) int64 { //sim:terms
	term := m.Server.Term()
	// A full sync that flushed and broke off leaves the old replication ID and offset.
	if m.Server.Keys > 0 {
		term = max(term, c.stream(m.Server.Stream.ID).Term)
	}
	// Files that have every write of the remembered primary have those of its term.
	if m.Server.Stream.ID == c.memory.ReplicationID || (m.Name == c.memory.Primary && m.Server.Data.Final) {
		term = max(term, c.memory.Term)
	}
	for _, other := range c.answering {
		if other.Server.Stream.ID == m.Server.Stream.ID {
			term = max(term, other.Server.Term())
		}
	}
	return term
}

// termReached is termOf, but for a replica that joined a term and has yet to get the end of the one before.
func (c *valkey) termReached(m *member) int64 {
	if stream := c.stream(m.Server.Stream.ID); stream.FormerTerm > 0 && m.Server.Offset+1 < stream.Start {
		return min(stream.FormerTerm, c.termOf(m))
	}
	return c.termOf(m)
}

// final means that the member led the term that its data is from, and still has every write that it acknowledged.
// A former primary's agent records a new term a moment after its server joins it.
func (c *valkey) final(m *member) bool {
	return m.Server.Data.Final && m.Server.Data.Term == c.termOf(m)
}

func offsetOf(m *member) int64 { return max(m.Server.Offset, m.Server.Data.Offset) } //sim:offsets

// compareData is positive if a has newer data than b. Offsets mean nothing across terms.
func (c *valkey) compareData(a, b *member) int {
	// A copy whose primary died as the transfer ended has no term. It still beats one that is known to have lost all its keys.
	beats := func(a, b *member) int {
		return plan.OneIf(c.termOf(a) == 0 && a.Server.Keys > 0 && b.Server.Keys == 0 && b.Server.Health.Behind)
	}
	order := cmp.Or(
		beats(a, b)-beats(b, a),
		cmp.Compare(c.termReached(a), c.termReached(b)),
		plan.OneIf(c.final(a))-plan.OneIf(c.final(b)),
		cmp.Compare(offsetOf(a), offsetOf(b)),
	)
	if order == 0 && (offsetOf(a) == 0 || (a.Server.Stream.ID != b.Server.Stream.ID && !a.Server.Electable && !b.Server.Electable)) {
		// An append-only file that a crash left has no offset, and those of two streams' snapshots do not compare. That leaves only size to go by.
		return cmp.Compare(a.Server.Keys, b.Server.Keys)
	}
	return order
}

// compareCopies is positive if a makes the better primary.
func (c *valkey) compareCopies(a, b *member) int {
	prefer := func(is func(*member) bool) int { return plan.OneIf(is(a)) - plan.OneIf(is(b)) }
	return cmp.Or(
		c.compareData(a, b),
		prefer(func(m *member) bool { return !m.Stopping() }),
		prefer(func(m *member) bool { return m.Name == c.memory.Primary }),
		prefer(func(m *member) bool { return !m.Leaving }),
		prefer(c.current),
		b.Index-a.Index,
	)
}
