package sim

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/controllers/topology"
)

// gossip is one round on the cluster bus. Each link carries a ping only now and then, so news is late.
func (w *world) gossip() {
	for _, s := range w.servers {
		s.meeting = slices.DeleteFunc(s.meeting, func(h handshake) bool { return w.shakeHands(s, h) })
		for _, e := range slices.Clone(s.view) {
			if e != s.me && (w.now-e.heard > 2 || w.chance(0.2)) {
				w.ping(s, e)
			}
		}
	}
}

func (w *world) shakeHands(s *server, h handshake) (over bool) {
	peer := w.dial(s.pod, h.ip)
	if peer == nil || w.chance(0.3) {
		return w.now > h.ends
	}
	w.learn(s, peer)
	w.learn(peer, s)
	w.hear(peer, s)
	w.hear(s, peer)
	return true
}

func (w *world) learn(s, peer *server) {
	if s.find(peer.me.id) == nil {
		s.view = append(s.view, &entry{id: peer.me.id, ip: peer.me.ip, primary: true, heard: w.now})
	}
}

func (w *world) ping(s *server, e *entry) {
	peer := w.dial(s.pod, e.ip)
	switch {
	case peer == nil:
		if !e.failed && w.suspects(s, e) && w.majoritySuspects(s, e.id) {
			e.failed = true
		}
	case peer.me.id != e.id:
		e.ip, e.failed = 0, true
	default:
		if peer.find(s.me.id) == nil {
			// A forgotten node that still runs sends a MEET in the end.
			if e.ignored++; e.ignored > 2 {
				e.ignored = 0
				w.learn(peer, s)
			}
		}
		w.hear(peer, s)
		w.hear(s, peer)
	}
}

func (w *world) majoritySuspects(s *server, id nodeID) bool {
	return countFunc(w.servers, func(voter *server) bool {
		e := voter.find(id)
		return e != nil && voter.me.owns() && w.suspects(voter, e) && (voter == s || w.dialNode(s, voter.me.id) == voter)
	}) > s.voters()/2
}

// announce is the broadcast after a change of ownership. The sender's shard hears it at once.
func (w *world) announce(s *server) {
	for _, peer := range w.servers {
		if w.dialNode(s, peer.me.id) == peer && (peer.me.shard == s.me.shard || w.chance(0.7)) {
			w.hear(peer, s)
		}
	}
}

// overtake delivers, after the news of a new replica, a message that it sent as an empty primary.
func (w *world) overtake(replica *server) {
	viewer := w.servers[w.rand.IntN(len(w.servers))]
	if e := viewer.find(replica.me.id); e != nil && viewer != replica && e.slots.Empty() {
		w.event("message overtaken", viewer)
		e.primary, e.follows, e.epoch = true, 0, replica.me.epoch
	}
}

// hear processes one message. Messages of unknown senders are dropped.
func (w *world) hear(s, sender *server) {
	e := s.find(sender.me.id)
	if e == nil {
		return
	}
	e.ip, e.heard, e.failed = sender.me.ip, w.now, false
	s.currentEpoch = max(s.currentEpoch, sender.currentEpoch)
	if s.takesForStale(e, sender) {
		return
	}
	e.shard = sender.me.shard
	if s.follows(e.id) {
		s.me.shard = e.shard
	}
	if sender.me.primary {
		w.hearClaim(s, e, sender.me)
		w.correct(s, sender)
		if s.me.primary && s.me.epoch == e.epoch && w.ids[s.me.id] < w.ids[e.id] {
			s.currentEpoch++
			s.me.epoch = s.currentEpoch
		}
	} else {
		s.hearReplica(e, sender)
	}
	w.hearRumours(s, sender)
}

// takesForStale goes by the shard that the sender was known to be in before this message.
func (s *server) takesForStale(e *entry, sender *server) bool {
	if sender.me.primary || !e.primary || !e.slots.Empty() {
		return false
	}
	primary := s.find(sender.me.follows)
	return primary != nil && primary.shard == e.shard && sender.find(primary.id).epoch < e.epoch
}

func (s *server) hearReplica(e *entry, sender *server) {
	primary := s.find(sender.me.follows)
	if theirs := sender.find(sender.me.follows); e.owns() && primary != nil && primary != s.me && primary.shard == e.shard && theirs.epoch >= e.epoch {
		primary.primary, primary.follows, primary.epoch = true, 0, theirs.epoch
		s.seize(primary, e.slots)
	}
	e.primary, e.slots = false, nil
	if primary == nil {
		return
	}
	e.follows = primary.id
	if s.follows(e.id) && primary != s.me {
		s.follow(primary)
	}
}

// hearClaim gives a primary the slots that it claims, except those of an owner with a later epoch.
func (w *world) hearClaim(s *server, e, claim *entry) {
	e.primary, e.follows, e.epoch = true, 0, max(e.epoch, claim.epoch)
	if e.disclaimed = nil; e.slots.Equal(claim.claimed()) {
		return
	}
	e.disclaimed = e.slots.Without(claim.claimed())
	won := claim.claimed().Without(e.slots)
	for _, rival := range s.view {
		if rival.epoch >= claim.epoch && rival.slots.Overlaps(won) {
			won = won.Without(rival.claimed())
		}
	}
	leader := s.me
	if !s.me.primary {
		leader = s.find(s.me.follows)
	}
	lost := leader.slots.Intersect(won)
	s.seize(e, won)
	switch {
	case lost.Empty():
	case leader.slots.Empty() && e.shard == s.me.shard:
		s.follow(e)
	case leader == s.me:
		s.data = s.data.without(s.data.in(lost))
	}
}

// correct is the UPDATE message, which tells a sender that its slots have a later owner.
func (w *world) correct(s, sender *server) {
	for _, owner := range s.view {
		if owner.id != sender.me.id && owner.epoch > sender.me.epoch && owner.claimed().Overlaps(sender.me.slots) {
			if e := sender.find(owner.id); e != nil && e.epoch < owner.epoch {
				w.hearClaim(sender, e, owner)
			}
		}
	}
}

// hearRumours takes in what the sender says of others: bans, new nodes and new addresses.
func (w *world) hearRumours(s, sender *server) {
	if !w.chance(0.4) {
		return
	}
	for id, until := range sender.banned {
		if until > w.now && id != s.me.id && !s.follows(id) {
			s.banned[id] = max(s.banned[id], until)
			s.drop(id)
		}
	}
	for _, theirs := range sender.view {
		if theirs.ip == 0 || theirs == sender.me || theirs.id == s.me.id {
			continue
		}
		switch e := s.find(theirs.id); {
		case e == nil && s.banned[theirs.id] <= w.now:
			s.view = append(s.view, &entry{id: theirs.id, ip: theirs.ip, shard: theirs.shard, primary: theirs.primary, heard: theirs.heard, failed: theirs.failed})
		case e != nil && !w.reachable(s, e) && w.reachable(sender, theirs):
			e.ip = theirs.ip
		}
	}
}

// elect runs the manual failovers that are under way, and the servers' own elections.
func (w *world) elect() {
	for _, s := range w.servers {
		if s.me.primary {
			continue
		}
		if w.now > s.failoverEnds {
			s.failover = ""
		}
		switch old := s.find(s.me.follows); {
		case s.failover != "":
			if w.chance(0.7) {
				w.tryFailover(s, s.failover, byOperator)
			}
		case s.electable() && old.failed && old.owns() && w.chance(0.5) && !w.outranked(s) && w.winsVotes(s, false):
			w.promote(s, "election", byServers)
		}
	}
}

func (w *world) outranked(s *server) bool {
	return slices.ContainsFunc(w.servers, func(rival *server) bool {
		return rival.follows(s.me.follows) && rival.electable() && rival.offset > s.offset && connected(s.pod, rival.pod)
	})
}

func (w *world) tryFailover(s *server, mode topology.FailoverMode, by actor) bool {
	if s.me.primary || (mode != topology.FailoverTakeover && !s.find(s.me.follows).owns()) {
		return false
	}
	if mode == topology.FailoverPlanned {
		if s.upstream == nil || w.dialNode(s, s.me.follows) != s.upstream {
			return false
		}
		w.stream(s)
	}
	if mode != topology.FailoverTakeover && !w.winsVotes(s, true) {
		return false
	}
	w.promote(s, string(mode), by)
	return true
}

func (w *world) winsVotes(s *server, forced bool) bool {
	old := s.find(s.me.follows)
	return countFunc(w.servers, func(voter *server) bool {
		candidate, primary := voter.find(s.me.id), voter.find(old.id)
		if !voter.me.owns() || w.dialNode(s, voter.me.id) != voter || candidate == nil || primary == nil {
			return false
		}
		stale := slices.ContainsFunc(voter.view, func(e *entry) bool { return e.epoch > old.epoch && e.claimed().Overlaps(old.slots) })
		if stale || candidate.follows != old.id || (!forced && !primary.failed) {
			return false
		}
		s.currentEpoch = max(s.currentEpoch, voter.currentEpoch)
		return true
	}) > s.voters()/2
}

func (w *world) promote(s *server, how string, by actor) {
	old := s.find(s.me.follows)
	w.event(how+" by "+string(by), s)
	if how != string(topology.FailoverPlanned) {
		w.forfeitTail(s, old, by)
	} else if w.offsetsRestartedUnseen(s) {
		w.tookOverBehind[s.runID] = true
	}
	s.stream = topology.Stream{ID: fmt.Sprint(s.runID, w.now), FormerID: s.stream.ID}
	s.currentEpoch++
	s.me.primary, s.me.follows, s.me.epoch = true, 0, s.currentEpoch
	s.upstream, s.failover, s.promotedAt, s.missedTicks = nil, "", s.offset+1, 0
	s.seize(s.me, old.slots)
	s.reconcileWithKeys()
	w.beginServing(s, s.me.slots)
	w.promotedAt = w.now
	w.announce(s)
	for _, replica := range w.servers {
		if !replica.follows(s.me.id) || w.dialNode(replica, s.me.id) != s {
			continue
		}
		w.hear(s, replica)
		// Those that were level with the new primary resume at once, with a partial sync.
		if how == string(topology.FailoverPlanned) && replica.data == s.data && w.now >= replica.pod.unlinkedUntil {
			replica.upstream, replica.linkHeard, replica.synced, replica.missedTicks = s, w.now, true, 0
		}
	}
}
