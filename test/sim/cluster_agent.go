package sim

import (
	"slices"
	"strconv"

	"valkey.io/valkey-operator/controllers/topology"
)

// This file follows cmd/valkey-agent: guard.go and succession.go, handover.go, disown.go and monitor.go.

func (w *world) save(s *server) {
	if d := s.pod.disk; w.desired.Volumes || w.appendOnly {
		d.saved, d.data, d.offset = true, s.data, s.offset
	}
}

// boot starts the server unless it was a primary and must be held back.
func (w *world) boot(p *pod) {
	d := p.disk
	if p.member.discard {
		p.member.discard, *d = false, disk{}
		if p.member.discardRaced {
			w.forfeitVanished()
		}
		w.checkCopies("discarding the volume of " + p.member.name)
	}
	if d.nodes == nil {
		d.nodes = w.newNodesFile()
	}
	if d.nodes.me.owns() && !w.guardBoot(p) {
		return
	}
	s := &server{nodesFile: d.nodes, pod: p, runID: strconv.Itoa(w.rand.IntN(1e8)), data: d.data, banned: map[nodeID]int{}}
	if !w.appendOnly {
		s.offset = d.offset
	}
	if d.saved {
		s.loadedAt = w.now + w.rand.IntN(3)
	}
	s.me.ip, p.server = p.ip, s
	for _, e := range s.view {
		e.heard = w.now
		// A primary drops, as it loads, the keys of slots that others own.
		if s.me.primary && e != s.me {
			s.data = s.data.without(s.data.in(e.slots))
		}
	}
	w.servers = append(w.servers, s)
	w.log("%v starts at %v with %d keys, primary %t", s, p.ip, s.data.count(), s.me.primary)
	if s.me.owns() {
		w.resume(s)
	}
	d.clean = false
}

func (w *world) guardBoot(p *pod) (start bool) {
	v := w.consultPeers(p)
	if v.heir != nil && w.promoteHeir(p, v) {
		v.successor = v.heir.me
	}
	if v.successor != nil {
		w.follow(p, v.successor)
	}
	return v.resume || v.successor != nil
}

func (w *world) follow(p *pod, successor *entry) {
	if i := slices.IndexFunc(w.servers, func(s *server) bool { return s.me == successor }); i >= 0 {
		w.disownEverywhere(p, w.servers[i])
	}
	demote(p.disk.nodes, successor)
}

// disownAt makes a server forget that p owns slots which it gave away.
func (w *world) disownAt(p *pod, viewer *server) {
	n := p.disk.nodes
	own := topology.View{}
	for _, e := range n.view {
		own[w.ids[e.id]] = topology.Peer{ID: w.ids[e.id], Myself: e == n.me, Epoch: e.epoch, Slots: e.slots}
	}
	if e := viewer.find(n.me.id); e != nil {
		if slots := own.GivenAway(topology.View{w.ids[e.id]: w.peer(viewer, e)}); !slots.Empty() {
			w.event("slots disowned", viewer)
			e.slots = e.slots.Without(slots)
		}
	}
}

func (w *world) disownEverywhere(p *pod, running *server) {
	for _, e := range running.view {
		if viewer := w.dial(p, e.ip); viewer != nil && w.reachable(running, e) && w.now >= viewer.loadedAt {
			w.disownAt(p, viewer)
		}
	}
}

func demote(n *nodesFile, successor *entry) {
	n.view = slices.DeleteFunc(n.view, func(e *entry) bool { return e.id == successor.id })
	n.view = append(n.view, &entry{id: successor.id, ip: successor.ip, primary: true, shard: n.me.shard, epoch: n.me.epoch, slots: n.me.slots})
	n.me.primary, n.me.follows, n.me.slots = false, successor.id, nil
}

// verdict is what a former primary must do. The zero value is to wait.
type verdict struct {
	resume    bool
	successor *entry
	heir      *server
	modes     []topology.FailoverMode
}

func (w *world) consultPeers(p *pod) verdict {
	n := p.disk.nodes
	answers := w.shardPeers(p)
	for _, s := range answers {
		if s.me.owns() && s.me.slots.Overlaps(n.me.slots) && s.me.epoch > n.me.epoch {
			return verdict{successor: s.me}
		}
	}
	missing := w.missesReplicas(p, answers)
	v := verdict{heir: w.best(answers, func(s *server) bool { return s.follows(n.me.id) && w.isNewer(s, p.disk) })}
	if v.heir != nil && w.observe(v.heir).View.CanElectWithout(w.ids[n.me.id]) {
		v.modes = append(v.modes, topology.FailoverForce)
	}
	if !missing || n.voters() < 3 {
		v.modes = append(v.modes, topology.FailoverTakeover)
	}
	if v.heir != nil && len(v.modes) > 0 && (v.heir.electable || !missing) {
		return v
	}
	if missing {
		return verdict{}
	}
	for _, s := range answers {
		if leader := s.find(s.me.follows); leader != nil && leader.id != n.me.id && leader.slots.Overlaps(n.me.slots) && leader.epoch > n.me.epoch {
			return verdict{successor: leader}
		}
	}
	return verdict{resume: true}
}

// heldEarlier are the members of p's shard that are held back as primaries of an earlier epoch.
func (w *world) heldEarlier(p *pod) []nodeID {
	n := p.disk.nodes
	var ids []nodeID
	for _, other := range w.pods() {
		if other.member.Shard != p.member.Shard || !other.agent || other.server != nil || other.disk.nodes == nil || !connected(p, other) {
			continue
		}
		if held := other.disk.nodes.me; held.owns() && held.epoch < n.me.epoch && n.find(held.id) != nil {
			ids = append(ids, held.id)
		}
	}
	return ids
}

func (w *world) peerCount(p *pod) int {
	return countFunc(w.members, func(m *member) bool { return m.Shard == p.member.Shard && m != p.member })
}

func (w *world) shardPeers(p *pod) []*server {
	return slices.DeleteFunc(slices.Clone(w.servers), func(s *server) bool {
		return s.pod == p || s.pod.member.Shard != p.member.Shard || !connected(p, s.pod) || w.now < s.loadedAt
	})
}

func (w *world) complete(d *disk) bool { return d.saved && (w.appendOnly || d.clean) }

func (w *world) isNewer(replica *server, own *disk) bool {
	switch {
	case replica.electable:
		return replica.offset >= own.offset || (w.appendOnly && !own.clean)
	case replica.data.count() == 0 || w.complete(own):
		return false
	}
	return !own.saved || replica.offset > own.offset
}

func (w *world) missesReplicas(p *pod, answers []*server) bool {
	outranked := w.heldEarlier(p)
	if len(answers)+len(outranked) >= w.peerCount(p) {
		return false
	}
	n := p.disk.nodes
	return slices.ContainsFunc(n.view, func(e *entry) bool {
		answered := slices.Contains(outranked, e.id) || slices.ContainsFunc(answers, func(s *server) bool { return s.me.id == e.id })
		return !e.primary && e.follows == n.me.id && !answered && (!e.failed || !w.complete(p.disk))
	})
}

func (w *world) best(servers []*server, qualifies func(*server) bool) *server {
	var chosen *server
	for _, s := range servers {
		if qualifies(s) && (chosen == nil || w.observe(s).NewerThan(w.observe(chosen))) {
			chosen = s
		}
	}
	return chosen
}

func (w *world) promoteHeir(p *pod, v verdict) bool {
	for _, s := range w.shardPeers(p) {
		w.disownAt(p, s)
	}
	return slices.ContainsFunc(v.modes, func(mode topology.FailoverMode) bool { return w.tryFailover(v.heir, mode, byAgent) })
}

// monitor makes a server electable, and its pod ready, once it has joined. A deposed primary must sync first.
func (w *world) monitor(s *server) {
	if !s.joined && w.now >= s.loadedAt && (s.me.owns() || s.upstream != nil) && w.chance(0.8) {
		s.joined, s.electable, s.pod.served = true, true, s.pod.revision.flaw == ""
	}
	if s.joined && !s.pod.signalled && (s.me.primary || s.upstream != nil) {
		s.electable = true
	}
}

// handOver is what the agent does first on SIGTERM.
func (w *world) handOver(s *server) {
	s.electable = false
	if !s.me.owns() || w.reachableVoters(s) <= s.voters()/2 {
		return
	}
	if heir := w.best(w.shardPeers(s.pod), func(r *server) bool { return r.upstream == s && r.electable }); heir != nil {
		w.disownEverywhere(s.pod, s)
		w.tryFailover(heir, topology.FailoverPlanned, byAgent)
	}
}

// exit ends the pod's server. The agent, if it outlives it, promotes a replica straight away.
func (w *world) exit(p *pod, clean, agentLives bool) {
	s := p.server
	if s == nil {
		return
	}
	if clean || w.appendOnly {
		w.save(s)
	}
	p.disk.clean = clean && w.desired.Volumes
	p.server = nil
	w.servers = slices.DeleteFunc(w.servers, func(other *server) bool { return other == s })
	for _, replica := range w.servers {
		if replica.upstream == s && connected(p, replica.pod) {
			replica.upstream = nil
		}
	}
	if agentLives && s.me.owns() {
		if v := w.consultPeers(p); v.heir != nil && v.heir.electable && w.promoteHeir(p, v) {
			w.follow(p, v.heir.me)
		}
	}
}

func (w *world) runPod(p *pod) {
	switch {
	case !p.revision.starts() || w.now < p.startsAt:
	case p.server == nil:
		p.agent, p.started = true, true
		w.boot(p)
	default:
		w.monitor(p.server)
		if w.chance(0.05) {
			w.save(p.server)
		}
		// A shard with no slots has nothing to be ready for.
		if m := p.member; p.revision == m.granted && (p.server.joined || !w.hasSlots(m.Shard)) {
			m.outFor = nil
		}
	}
}

func (w *world) stopPod(p *pod) {
	if p.server != nil && !p.signalled {
		p.signalled = true
		w.handOver(p.server)
		if w.chance(0.5) {
			return
		}
	}
	w.exit(p, true, true)
	w.removePod(p)
}

func (*world) ready(p *pod) bool {
	return p.server != nil && p.server.joined && p.served && !p.signalled
}

func (w *world) podGone(p *pod) {
	if p.blameless {
		w.forfeitVanished()
	}
	w.checkCopies("stopping " + p.member.name)
}

func (w *world) nodeGone(m *member) {
	if !m.removed {
		w.forfeitVanished()
	}
}
