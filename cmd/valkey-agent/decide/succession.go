package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// gossipTime is ample for a server to hear of an epoch, if any other knows of it.
const gossipTime = 3 * time.Second

// Peer is another server of the cluster that answered.
type Peer struct {
	*topology.ClusterServer
	Address string
}

// PodView is the peer's view with pods' addresses. Where servers announce outside ones, a view that
// is read over TCP has only those, and the remembered addresses take their place.
func (p Peer) PodView(remembered topology.View) topology.View {
	if p.ExternalIP == "" {
		return p.View
	}
	view := topology.View{}
	for id, seen := range p.View {
		seen.IP = remembered[id].IP
		view[id] = seen
	}
	return view
}

// VerdictKind is what a former primary must do before its server may start.
type VerdictKind int

const (
	// Wait means that a copy that may be newer has not answered.
	Wait VerdictKind = iota
	// Resume means that no copy is newer, so it starts as the primary.
	Resume
	// Promote means that a replica has data that is at least as new.
	Promote
	// Follow means that another server has taken the shard over.
	Follow
)

// Verdict is the decision, with the server that it names.
type Verdict struct {
	Kind VerdictKind
	Peer Peer
	// Modes are the ways to try the promotion, in order.
	Modes []topology.FailoverMode
	// Misinformed are the replicas that missed a move of slots, and must be corrected before the promotion.
	Misinformed []Peer
	Reason      string
}

// Succession is everything that the decision rests on.
type Succession struct {
	// Remembered is nodes.conf as the server left it.
	Remembered topology.View
	Own        OwnCopy
	Name       string
	PeerCount  int
	Answers    []Peer
	// Waited is how long the server has been held back.
	Waited time.Duration
	// Held are the other former primaries that are held back. They matter only while a replica is missing.
	Held []agent.HeldPrimary
}

// Decide says what must happen before the server may start.
func (s Succession) Decide() Verdict {
	me := s.Remembered.Myself()
	for _, answer := range s.Answers {
		// Slots that a migration took to another shard do not make a successor.
		if answer.TakesWrites() && answer.Slots.Overlaps(me.Slots) && answer.Epoch > me.Epoch && s.inShard(answer) {
			return Verdict{Kind: Follow, Peer: answer}
		}
	}
	missing := s.MissingReplicas()
	successor, found := best(s.Answers, func(replica Peer) bool { return replica.Follows(me.ID) && s.isNewer(replica) })
	voters, _ := s.Remembered.Voters()
	var modes []topology.FailoverMode
	if found && successor.View.CanElectWithout(me.ID) {
		modes = append(modes, topology.FailoverForce)
	}
	// A takeover skips the vote, so it could unseat a silent replica that was elected. With fewer than three voters, none can have been.
	if len(missing) == 0 || voters < 3 {
		modes = append(modes, topology.FailoverTakeover)
	}
	switch {
	case found && successor.CurrentEpoch < me.Epoch && s.Waited < gossipTime:
		// It would take over under an epoch that is no later than ours, and the others would tell it to follow us again.
		return Verdict{Reason: "was a primary, and its replica has not heard of the latest epoch yet"}
	case found && s.awaitsNewOwner(successor):
		return Verdict{Reason: "was a primary, and its replica has not heard who owns the slots that were moved away"}
	case found && len(modes) > 0 && (successor.Electable || len(missing) == 0):
		return Verdict{Kind: Promote, Peer: successor, Modes: modes, Misinformed: s.misinformed()}
	case len(missing) > 0:
		return Verdict{Reason: fmt.Sprintf("was a primary, and its replica %s may have newer data and has not answered", strings.Join(missing, ", "))}
	}
	return s.followOrResume()
}

// followOrResume is the verdict where every replica has been heard, and none is newer.
func (s Succession) followOrResume() Verdict {
	me := s.Remembered.Myself()
	for _, answer := range s.Answers {
		if leader, known := answer.View[answer.PrimaryID]; known && leader.ID != me.ID && leader.Slots.Overlaps(me.Slots) && leader.Epoch > me.Epoch && s.inShard(answer) {
			// The successor is silent. Its replicas, and we among them, are the operator's to sort out.
			silent := Peer{ClusterServer: &topology.ClusterServer{}, Address: cmp.Or(answer.PodView(s.Remembered)[leader.ID].IP, answer.Address)}
			silent.SetRole(leader)
			return Verdict{Kind: Follow, Peer: silent}
		}
	}
	return Verdict{Kind: Resume}
}

// awaitsNewOwner reports a replica that missed a move, and will hear of it from the slots' new owner. It may still
// have their keys, and a new primary claims each slot that it has keys of and knows no other owner of.
func (s Succession) awaitsNewOwner(replica Peer) bool {
	us, assigned := replica.View[s.Remembered.Myself().ID], replica.View.Assigned()
	for id, owner := range s.Remembered {
		seen, listed := replica.View[id]
		if listed && !seen.Primary {
			seen, listed = replica.View[seen.PrimaryID] // the owner's successor
		}
		missed := (owner.Epoch > us.Epoch && owner.Slots.Overlaps(us.Slots)) || !owner.Slots.Without(assigned).Empty()
		// An owner that it has heard from since does not claim them after all.
		heard := seen.Reachable() && seen.Epoch >= owner.Epoch && s.Waited >= gossipTime
		if missed && !owner.Myself && seen.ID != us.ID && listed && !heard {
			return true
		}
	}
	return false
}

func (s Succession) misinformed() []Peer {
	return slices.DeleteFunc(slices.Clone(s.Answers), func(answer Peer) bool { return s.Remembered.GivenAway(answer.View).Empty() })
}

func (s Succession) isNewer(replica Peer) bool { //sim:newer-replica
	switch {
	case replica.Electable:
		// It never restarted, so only a complete copy can be ahead of it: by its offset, or by slots that the replica never heard of.
		me := s.Remembered.Myself()
		return replica.Offset >= s.Own.Offset && (!s.Own.Complete || me.Slots.Without(replica.View[me.ID].Slots).Empty())
	case replica.Keys == 0 || s.Own.Complete:
		return false
	}
	return !s.Own.Exists || replica.Offset > s.Own.Offset
}

// MissingReplicas lists the remembered replicas that must still be heard.
func (s Succession) MissingReplicas() []string { //sim:missing-replicas
	outranked := s.outranked()
	heard := len(outranked)
	for _, answer := range s.Answers {
		if s.inShard(answer) {
			heard++
		}
	}
	if heard >= s.PeerCount {
		// The whole shard has answered, so the other IDs belong to pods that are gone for good.
		return nil
	}
	voters, _ := s.Remembered.Voters()
	var missing []string
	for _, replica := range s.Remembered.ReplicasOf(s.Remembered.Myself().ID) {
		answered := slices.Contains(outranked, replica.ID) || slices.ContainsFunc(s.Answers, func(answer Peer) bool { return answer.ID == replica.ID })
		// One that had failed before we stopped is ahead of a complete copy only if it has been promoted since.
		// The other primaries would then tell our server so, if there are enough of them to keep it from writing alone.
		if !answered && (!replica.Failed || !s.Own.Complete || voters < 3) {
			missing = append(missing, replica.ID)
		}
	}
	slices.Sort(missing)
	return missing
}

// inShard guards against stale addresses.
func (s Succession) inShard(answer Peer) bool {
	return s.Remembered[answer.ID].PrimaryID == s.Remembered.Myself().ID || sameShard(answer.Name, s.Name)
}

// sameShard compares the names of members, which are CLUSTER-SHARD-INDEX.
func sameShard(a, b string) bool {
	shard := func(name string) string { return name[:strings.LastIndexByte(name, '-')+1] }
	return a != "" && shard(a) == shard(b)
}

// outranked lists the IDs of the held primaries that led this shard before this server did.
// One that was deposed while it was down is remembered as a primary, so only its name shows its shard.
func (s Succession) outranked() (ids []string) {
	me := s.Remembered.Myself()
	for _, held := range s.Held {
		seen, known := s.Remembered[held.ID]
		if known && held.Epoch < me.Epoch && (seen.PrimaryID == me.ID || sameShard(held.Name, s.Name)) && !slices.Contains(ids, held.ID) {
			ids = append(ids, held.ID)
		}
	}
	return ids
}

// MustWaitForPeers reports a server that owned slots. Its replicas would copy whatever it loads within two seconds.
func MustWaitForPeers(remembered topology.View) bool { //sim:hold-former-primary
	return remembered.Myself().Primary && !remembered.Myself().Slots.Empty()
}

// PromotesAtOnce reports a verdict that can be acted on as soon as the server has exited, before its files are weighed at the next start.
func (v Verdict) PromotesAtOnce() bool { return v.Kind == Promote && v.Peer.Electable }

// HandOver picks the replica that a stopping primary hands over to. possible is false where waiting for one is in vain.
// A replica that does not qualify is either about to be linked, or about to stop answering.
func HandOver(view topology.View, replicas []Peer) (successor Peer, found, possible bool) {
	if all, reachable := view.Voters(); len(replicas) == 0 || reachable <= all/2 {
		return Peer{}, false, false
	}
	me := view.Myself()
	inSync := func(replica Peer) bool { return replica.Follows(me.ID) && replica.LinkUp && replica.Electable }
	// Outside clients could not follow the slots to a replica that has yet to get its address.
	if successor, found = best(replicas, func(replica Peer) bool { return inSync(replica) && replica.Announces() }); !found {
		successor, found = best(replicas, inSync)
	}
	return successor, found, true
}

// best is the peer with the newest data among those that qualify.
func best(peers []Peer, qualifies func(Peer) bool) (chosen Peer, found bool) {
	for _, candidate := range peers {
		if qualifies(candidate) && (!found || candidate.NewerThan(chosen.ClusterServer)) {
			chosen, found = candidate, true
		}
	}
	return chosen, found
}
