package sim

import (
	"iter"
	"math/bits"
	"slices"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

// samples is the number of slots, evenly spread, that clients write to.
const samples = 16

// dataset has one bit for each write, by sample slot. No write replaces another, so a lost one stays lost.
type dataset [samples]uint64

func sampleSlot(k int) int { return (2*k + 1) * topology.SlotCount / (2 * samples) }

func samplesIn(slots topology.Slots) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range slots {
			for k := r.First * samples / topology.SlotCount; k < samples && sampleSlot(k) <= r.Last; k++ {
				if sampleSlot(k) >= r.First && !yield(k) {
					return
				}
			}
		}
	}
}

func (d dataset) in(slots topology.Slots) (part dataset) {
	for k := range samplesIn(slots) {
		part[k] = d[k]
	}
	return part
}

func (d dataset) with(other dataset) dataset {
	for k := range d {
		d[k] |= other[k]
	}
	return d
}

func (d dataset) without(other dataset) dataset {
	for k := range d {
		d[k] &^= other[k]
	}
	return d
}

func (d dataset) count() (n int) {
	for _, writes := range d {
		n += bits.OnesCount64(writes)
	}
	return n
}

// actor is who promoted a replica.
type actor string

const (
	byOperator actor = "the operator"
	byAgent    actor = "the agent"
	byServers  actor = "the servers"
)

// ledger is the truth about the data.
type ledger struct {
	// owed are the acknowledged writes, less those that a fault took. Each must have a copy at all times.
	owed, owedAtRead dataset
	slots            [samples]slotRecord
	// tookOverBehind holds the run IDs of the servers that became primaries without some of their shard's writes.
	tookOverBehind map[string]bool
	lastSeen       [maxShards]sighting
}

// contested is the owner of a slot that two primaries serve. Their new writes are not owed.
const contested nodeID = -1

type slotRecord struct {
	writes int
	// offset is the highest that any owner of it has had.
	offset int64
	// owner is the node that was last given the slot, and shard is that node's.
	owner nodeID
	shard int
	// filled means that the slot has been written to since it was last served empty.
	filled bool
	// emptied means that it was served empty again, which may be reported; unreported, that this is due.
	emptied, unreported bool
	// announced means that the loss was reported before the slot was served again.
	announced bool
}

// write has clients write. A deposed primary that has not heard yet takes writes too, but none is owed.
func (w *world) write() {
	for _, s := range w.servers {
		if !s.me.owns() || s.pod.signalled || w.now < s.loadedAt || !w.clusterOK(s) {
			continue
		}
		for k := range samplesIn(s.me.slots) {
			slot := &w.slots[k]
			if slot.writes == 64 || (s.data[k] != 0 && !w.chance(0.2)) {
				continue
			}
			s.data[k] |= 1 << slot.writes
			s.offset++
			if slot.owner == s.me.id {
				w.owed[k] |= 1 << slot.writes
				slot.filled = true
			}
			slot.writes++
		}
	}
	for _, s := range w.servers {
		for k := range samplesIn(s.me.slots) {
			if w.slots[k].owner == s.me.id {
				w.slots[k].offset = max(w.slots[k].offset, s.offset)
			}
		}
	}
	// Each replica may lag by the writes of one tick.
	for _, s := range w.servers {
		if w.chance(0.7) {
			w.stream(s)
		}
	}
}

// copies are the writes that some member of the shard that owns them still has.
func (w *world) copies() (all dataset) {
	add := func(shard int, data *dataset) {
		for k := range all {
			if w.slots[k].shard == shard {
				all[k] |= data[k]
			}
		}
	}
	for _, p := range w.addresses[:2*maxShards*(maxReplicas+4)] {
		if p != nil && p.server != nil {
			add(p.member.Shard, &p.server.data)
		} else if p != nil && !p.disk.abandoned {
			add(p.member.Shard, &p.disk.data)
		}
	}
	if w.owed.without(all) != (dataset{}) {
		for name, volume := range w.volumes {
			at, _ := w.desired.Naming.Position(name)
			// The volume of a replica that was deleted by hand counts while the spec asks for that replica.
			needed := (volume.nodes != nil && volume.nodes.me.owns()) || (at.Shard < w.shards && at.Index <= w.desired.Replicas)
			if m := w.member(name); !volume.abandoned && ((m == nil && needed) || (m != nil && (m.pod == nil || m.pod.disk != volume))) {
				add(at.Shard, &volume.data)
			}
		}
	}
	return all
}

func (w *world) checkCopies(step string) {
	for k, gone := range w.owed.without(w.copies()) {
		if gone != 0 {
			w.fail(KeepsData, "%s lost %d of the %d writes to slot %d", step, bits.OnesCount64(gone), bits.OnesCount64(w.owed[k]), sampleSlot(k))
		}
	}
}

// forfeitVanished writes off what a fault has just destroyed.
func (w *world) forfeitVanished() { w.owed = w.owed.without(w.owed.without(w.copies())) }

// forfeitTail writes off what a dead or cut-off primary had not replicated. The operator
// must pick the best synced replica, or else lose nothing at all. Nobody may take a replica for synced that has long been missing writes.
func (w *world) forfeitTail(successor *server, old *entry, by actor) {
	if successor.electable() && successor.missedTicks > staleTicks {
		w.fail(LosesOnlyTail, "%v takes over after missing the writes of %d ticks", successor, successor.missedTicks)
	}
	kept := successor.data
	if slices.ContainsFunc(w.slots[:], func(slot slotRecord) bool {
		return slot.shard == successor.pod.member.Shard && slot.offset > successor.offset
	}) {
		w.tookOverBehind[successor.runID] = true
	}
	if by == byOperator && !w.raced(successor.pod.member.Shard) {
		if !successor.electable() && !w.diverged(successor, old) {
			return
		}
		for _, s := range w.servers {
			if s.follows(old.id) && s.electable() && !s.pod.terminating && !s.pod.member.deleting {
				kept = kept.with(s.data)
			}
		}
	}
	w.owed = w.owed.without(w.owed.in(old.slots).without(kept))
	// The tail includes slots that the primary took while its successor was cut off.
	for k, slot := range w.slots {
		if slot.owner == old.id {
			w.owed[k] &= kept[k]
		}
	}
}

// offsetsRestartedUnseen reports a replica whose primary has restarted, and so counted from 0, since the operator last saw it.
// Its low offset then looks the same as that of a replica which missed writes.
func (w *world) offsetsRestartedUnseen(replica *server) bool {
	last := w.lastSeen[replica.pod.member.Shard]
	return replica.upstream != nil && replica.upstream.runID != last.runID && replica.offset < last.offset
}

// diverged reports a successor that has writes which another replica lacks, and no fewer. Nothing can then rank the two.
func (w *world) diverged(successor *server, old *entry) bool {
	return slices.ContainsFunc(w.servers, func(s *server) bool {
		return s.follows(old.id) && successor.data.count() >= s.data.count() && s.data.without(successor.data).count() > 0
	})
}

// beginServing records that the server was given slots, and fails if it lacks writes that are owed.
func (w *world) beginServing(s *server, slots topology.Slots) {
	empty := s.data.in(slots).count() == 0
	for k := range samplesIn(slots) {
		if gone := w.owed[k] &^ s.data[k]; gone != 0 {
			w.fail(KeepsData, "%v serves slot %d without %d of its %d writes", s, sampleSlot(k), bits.OnesCount64(gone), bits.OnesCount64(w.owed[k]))
		}
		slot := &w.slots[k]
		if empty && slot.owner != 0 {
			// A snapshot or a replica from before the first write is only stale.
			total := !s.candidacy.Joined && (s.me.id != slot.owner || (!w.desired.Volumes && !w.appendOnly && w.recognisable(s)))
			// Until the operator has seen slots served, it cannot tell their loss from a failure to assign them.
			seen := w.memory.Formed || w.lastSeen[slot.shard].served
			slot.unreported = slot.unreported || (total && seen && slot.filled && !slot.announced)
			slot.emptied, slot.filled = true, false
		}
		slot.owner, slot.shard, slot.announced = s.me.id, s.pod.member.Shard, false
	}
}

// recognisable reports whether an observer can tell that a primary restarted in place. After an unseen
// change of term, it looks the same as one that restarted, synced from a replica and was promoted again.
func (w *world) recognisable(s *server) bool {
	last := w.lastSeen[s.pod.member.Shard]
	return last.id == w.ids[s.me.id] && (last.alone || last.epoch == s.me.epoch)
}

// sighting is a shard's primary as the operator last saw it.
type sighting struct {
	id     string
	runID  string
	offset int64
	epoch  uint64
	alone  bool
	served bool
}

func (w *world) recordSightings() {
	for _, m := range w.observed.Members {
		server, alone := w.observed.Servers[m.Name], countFunc(w.observed.Members, func(other plan.Member) bool { return other.Shard == m.Shard }) == 1
		if last := &w.lastSeen[m.Shard]; server != nil && (server.TakesWrites() || alone) && (server.Epoch >= last.epoch || alone) {
			*last = sighting{id: server.ID, runID: server.RunID, offset: server.Offset, epoch: server.Epoch, alone: alone, served: last.served || server.TakesWrites()}
		} else if !alone {
			last.alone = false
		}
	}
}

// resume records a former primary that its agent let start as it was.
func (w *world) resume(s *server, loaded decide.OwnCopy) {
	var own topology.Slots
	deposed := false
	for k := range samplesIn(s.me.slots) {
		switch slot := &w.slots[k]; {
		case slot.owner == s.me.id:
			own = append(own, topology.Range{First: sampleSlot(k), Last: sampleSlot(k)})
		case slot.shard == s.pod.member.Shard:
			// The agent did not find its successor. Either of the two may win, whatever the planner does.
			deposed, slot.owner = deposed || w.exists(slot.owner), contested
			w.owed[k] &= s.data[k]
		}
	}
	if deposed && s.voters() < 3 {
		w.event("a deposed primary resumed with no majority to stop it", s)
	} else if deposed {
		w.event("a deposed primary resumed", s)
	}
	// After a crash, a write may be only on a deposed primary, which the agent does not wait for. Its replicas' writes stay owed.
	if !loaded.Complete {
		kept := s.data
		for _, replica := range w.servers {
			if replica.follows(s.me.id) && replica.electable() && replica.pod.member.pod == replica.pod && s.find(replica.me.id) != nil && s.find(replica.me.id).follows == s.me.id {
				kept = kept.with(replica.data)
			}
		}
		w.owed = w.owed.without(w.owed.in(own).without(kept))
	}
	w.beginServing(s, own)
}

// exists reports a node that runs, or that a volume could start again.
func (w *world) exists(id nodeID) bool {
	return w.runs(id) || slices.ContainsFunc(w.pods(), func(p *pod) bool { return p.disk.nodes != nil && p.disk.nodes.me.id == id })
}

func (w *world) runs(id nodeID) bool {
	return slices.ContainsFunc(w.servers, func(s *server) bool { return s.me.id == id })
}

func (w *world) transfer(source, target *server, slots topology.Slots) {
	for k := range samplesIn(slots) {
		if slot := &w.slots[k]; slot.shard == source.pod.member.Shard {
			slot.owner, slot.shard = target.me.id, target.pod.member.Shard
		}
	}
}

// inDoubt reports a shard with a server that cannot be shown to have every write, so that a loss must be reported although there may be none.
func (w *world) inDoubt(next plan.Plan, shard int) bool {
	return slices.ContainsFunc(w.observed.Members, func(m plan.Member) bool {
		server := w.observed.Servers[m.Name]
		if m.Shard != shard || server == nil {
			return false
		}
		promoted := slices.ContainsFunc(next.Actions, func(a plan.Action) bool { _, ok := a.Step.(cluster.Failover); return ok && a.Member == m.Name })
		w.tookOverBehind[server.RunID] = w.tookOverBehind[server.RunID] || (promoted && (!server.Electable || server.View[server.PrimaryID].Slots.Empty()))
		deposed := server.TakesWrites() && slices.ContainsFunc(w.slots[:], func(slot slotRecord) bool {
			// If its successor returns, the writes that this one has taken meanwhile are lost instead.
			return slot.shard == shard && slot.owner > 0 && w.ids[slot.owner] != server.ID && !w.runs(slot.owner)
		})
		return deposed || (promoted && w.tookOverBehind[server.RunID]) || (server.Primary && (server.Health.Behind || w.tookOverBehind[server.RunID])) || server.Health.LostNewest
	})
}

// judgeSetAside wants some other member to have been heard.
func (w *world) judgeSetAside(p *pod, heard int) {
	if heard == 0 {
		w.fail(KeepsLastCopy, "%s", p.member.name)
	}
}

func (w *world) checkLosses(next plan.Plan) {
	for _, loss := range next.Losses {
		w.event("loss reported", loss)
		inDoubt := w.inDoubt(next, loss.Shard)
		for k := range samplesIn(loss.Slots) {
			slot := &w.slots[k]
			if !slot.emptied && w.owed[k]&w.owedAtRead[k] != 0 && !inDoubt {
				w.fail(NoFalseLoss, "slot %d of shard %d still has its data", sampleSlot(k), loss.Shard)
			}
			slot.announced = w.owed[k] == 0
			slot.emptied, slot.unreported = false, false
		}
	}
}
