package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"valkey.io/valkey-operator/controllers/topology"
)

// verdictKind is what a former primary must do before its server may start.
type verdictKind int

const (
	// verdictWait: a copy that may be newer has not answered.
	verdictWait verdictKind = iota
	// verdictResume: no copy is newer, so it starts as the primary.
	verdictResume
	// verdictPromote: a replica has data that is at least as new.
	verdictPromote
	// verdictFollow: another server has taken the shard over.
	verdictFollow
)

type verdict struct {
	kind verdictKind
	peer peer
	// modes are the ways to try the promotion, in order.
	modes []topology.FailoverMode
	// misinformed are the replicas that missed a move of slots, and must be corrected before the promotion.
	misinformed []peer
	reason      string
}

// succession is everything that the decision rests on.
type succession struct {
	// remembered is nodes.conf as the server left it.
	remembered topology.View
	own        ownCopy
	name       string
	peerCount  int
	answers    []peer
	// outranked are the IDs of former primaries that are held back too, and have an earlier epoch.
	outranked []string
}

func (s succession) decide() verdict {
	me := s.remembered.Myself()
	for _, answer := range s.answers {
		// Slots that a migration took to another shard do not make a successor.
		if answer.TakesWrites() && answer.Slots.Overlaps(me.Slots) && answer.Epoch > me.Epoch && s.inShard(answer) {
			return verdict{kind: verdictFollow, peer: answer}
		}
	}
	missing := s.missingReplicas()
	heir, found := best(s.answers, func(replica peer) bool { return replica.Follows(me.ID) && s.isNewer(replica) })
	voters, _ := s.remembered.Voters()
	var modes []topology.FailoverMode
	if found && heir.View.CanElectWithout(me.ID) {
		modes = append(modes, topology.FailoverForce)
	}
	// A takeover could unseat a silent replica that won an election, which takes three voters.
	if len(missing) == 0 || voters < 3 {
		modes = append(modes, topology.FailoverTakeover)
	}
	switch {
	case found && len(modes) > 0 && (heir.Electable || len(missing) == 0):
		return verdict{kind: verdictPromote, peer: heir, modes: modes, misinformed: s.misinformed()}
	case len(missing) > 0:
		return verdict{reason: fmt.Sprintf("was a primary, and its replica %s may have newer data and has not answered", strings.Join(missing, ", "))}
	}
	for _, answer := range s.answers {
		if leader, known := answer.View[answer.PrimaryID]; known && leader.ID != me.ID && leader.Slots.Overlaps(me.Slots) && leader.Epoch > me.Epoch && s.inShard(answer) {
			// The successor is silent. Its replicas, and we among them, are the operator's to sort out.
			return verdict{kind: verdictFollow, peer: peer{Server: &topology.Server{Peer: leader}, address: cmp.Or(leader.IP, answer.address)}}
		}
	}
	return verdict{kind: verdictResume}
}

func (s succession) misinformed() []peer {
	return slices.DeleteFunc(slices.Clone(s.answers), func(answer peer) bool { return s.remembered.GivenAway(answer.View).Empty() })
}

func (s succession) isNewer(replica peer) bool {
	switch {
	case replica.Electable:
		// It never restarted, so only a clean save can be ahead of it.
		return replica.Offset >= s.own.offset
	case replica.Keys == 0 || s.own.complete:
		return false
	}
	return !s.own.exists || replica.Offset > s.own.offset
}

// missingReplicas lists the remembered replicas that must still be heard.
func (s succession) missingReplicas() []string {
	heard := len(s.outranked)
	for _, answer := range s.answers {
		if s.inShard(answer) {
			heard++
		}
	}
	if heard >= s.peerCount {
		// The whole shard has answered, so the other IDs belong to pods that are gone for good.
		return nil
	}
	var missing []string
	for _, replica := range s.remembered.ReplicasOf(s.remembered.Myself().ID) {
		answered := slices.Contains(s.outranked, replica.ID) || slices.ContainsFunc(s.answers, func(answer peer) bool { return answer.ID == replica.ID })
		// A replica that had failed before we stopped cannot be ahead of a complete copy.
		if !answered && (!replica.Failed || !s.own.complete) {
			missing = append(missing, replica.ID)
		}
	}
	slices.Sort(missing)
	return missing
}

// inShard guards against stale addresses.
func (s succession) inShard(answer peer) bool {
	return s.remembered[answer.ID].PrimaryID == s.remembered.Myself().ID || sameShard(answer.Name, s.name)
}

// sameShard compares the names of members, which are CLUSTER-SHARD-INDEX.
func sameShard(a, b string) bool {
	shard := func(name string) string { return name[:strings.LastIndexByte(name, '-')+1] }
	return a != "" && shard(a) == shard(b)
}
