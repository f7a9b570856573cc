package sim

import (
	"slices"
	"strconv"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
)

// This file is what the agent's supervisor does in a cluster: it looks, asks package decide, and acts.

// clusterAgent is the agent's state for one run of a server.
type clusterAgent struct {
	candidacy decide.Candidacy
	report    agent.Report
	// noFailover is the directive cluster-replica-no-failover.
	noFailover bool
}

func (w *world) save(s *server) {
	if d := s.pod.disk; w.appendOnly {
		d.logged, d.data = true, s.data
	} else if s.pod.member.class != 0 {
		d.snapshot, d.data, d.offset, d.stream = true, s.data, s.offset, s.stream
	}
}

func (d *disk) clusterFiles() decide.Files {
	return decide.Files{AppendOnly: d.logged, Snapshot: d.snapshot, SnapshotOffset: d.offset}
}

func (d *disk) ownCopy() decide.OwnCopy {
	return d.record.ChooseFile(d.clusterFiles()).OwnCopy(d.clusterFiles())
}

// boot starts the server, unless it must be held back or cannot load its files.
func (w *world) boot(p *pod) {
	d := p.disk
	if p.member.discard {
		p.member.discard, *d = false, disk{}
		if p.member.discardRaced {
			w.forfeitVanished()
		}
		w.checkCopies("discarding the volume of " + p.member.name)
	}
	if d.nodes != nil && decide.MustWaitForPeers(w.remembered(d)) && !w.guardBoot(p) {
		return
	}
	var damage decide.Damage
	if d.damaged {
		if damage = w.replaceDamaged(p); !damage.SetAside {
			return
		}
	}
	if d.nodes == nil {
		d.nodes, d.record.AppendOnly = w.newNodesFile(), w.appendOnly
	}
	own := d.ownCopy()
	s := &server{nodesFile: d.nodes, pod: p, runID: strconv.Itoa(w.rand.IntN(1e8)), data: d.data, banned: map[nodeID]int{}}
	s.noFailover, s.report = true, decide.BootReport(d.used, own, damage)
	if s.stream.ID = s.runID; !d.record.ChooseFile(d.clusterFiles()).AppendOnly && d.snapshot {
		s.offset, s.stream.ID = d.offset, d.stream.ID
	}
	if own.Exists {
		s.loadedAt = w.now + w.rand.IntN(3)
	}
	d.record, d.used, p.crashLoop = d.record.AtBoot(agent.ModeCluster, own, ""), true, false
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
		w.resume(s, own)
	}
}

func (w *world) replaceDamaged(p *pod) decide.Damage {
	var copies []*topology.Server
	for _, peer := range w.askShard(p) {
		copies = append(copies, peer.Common())
	}
	damage := decide.OnDamage(p.member.name, p.disk.record, copies, w.askHeld(p))
	if p.crashLoop = !damage.SetAside; p.crashLoop {
		p.agent, p.startsAt = false, w.now+1+w.rand.IntN(8)
		return damage
	}
	w.event("damaged files set aside", p.member.name)
	w.judgeSetAside(p, len(copies)+len(w.askHeld(p)))
	*p.disk = disk{}
	w.forfeitVanished()
	return damage
}

// remembered is the view in a nodes.conf.
func (w *world) remembered(d *disk) topology.View {
	view := make(topology.View, len(d.nodes.view))
	for _, e := range d.nodes.view {
		view[w.ids[e.id]] = topology.Peer{
			ID: w.ids[e.id], IP: e.ip.String(), Myself: e == d.nodes.me, Primary: e.primary, PrimaryID: w.ids[e.follows], Failed: e.failed, Epoch: e.epoch, Slots: e.slots,
		}
	}
	return view
}

// askShard observes the other servers of a pod's shard that it can reach.
func (w *world) askShard(p *pod) (peers []decide.Peer) {
	for _, s := range w.servers {
		if s.pod != p && s.pod.member.Shard == p.member.Shard && connected(p, s.pod) && w.now >= s.loadedAt {
			peers = append(peers, decide.Peer{ClusterServer: w.observe(s), Address: s.pod.ip.String()})
		}
	}
	return peers
}

func (w *world) askHeld(p *pod) (held []agent.HeldPrimary) {
	for _, other := range w.pods() {
		if d := other.disk; other != p && other.member.Shard == p.member.Shard && other.held && other.agent && connected(p, other) {
			held = append(held, agent.HeldPrimary{ID: w.ids[d.nodes.me.id], Epoch: d.nodes.me.epoch, Name: other.member.name, HasData: d.ownCopy().Exists})
		}
	}
	return held
}

func (w *world) serverOf(peer decide.Peer) *server {
	return w.addresses[parseAddress(peer.Address)].server
}

func (w *world) consultPeers(p *pod) decide.Verdict {
	if !p.held {
		p.heldAt = w.now
	}
	return decide.Succession{
		Waited:     time.Duration(w.now-p.heldAt) * tickLength,
		Remembered: w.remembered(p.disk), Own: p.disk.ownCopy(), Name: p.member.name, Answers: w.askShard(p), Held: w.askHeld(p),
		PeerCount: countFunc(w.members, func(m *member) bool { return m.Shard == p.member.Shard && m != p.member }),
	}.Decide()
}

func (w *world) guardBoot(p *pod) (start bool) {
	v := w.consultPeers(p)
	follows := v.Kind == decide.Follow || (v.Kind == decide.Promote && w.promoteSuccessor(p, v))
	if follows {
		w.follow(p, v.Peer)
	}
	p.held = !follows && v.Kind != decide.Resume
	return !p.held
}

func (w *world) promoteSuccessor(p *pod, v decide.Verdict) bool {
	for _, peer := range v.Misinformed {
		w.disownAt(p, w.serverOf(peer))
	}
	return slices.ContainsFunc(v.Modes, func(mode topology.FailoverMode) bool { return w.tryFailover(w.serverOf(v.Peer), mode, byAgent) })
}

// follow rewrites a former primary's nodes.conf.
func (w *world) follow(p *pod, successor decide.Peer) {
	w.disownEverywhere(p, successor.View)
	n, id := p.disk.nodes, nodeID(slices.Index(w.ids, successor.ID))
	n.view = slices.DeleteFunc(n.view, func(e *entry) bool { return e.id == id })
	n.view = append(n.view, &entry{id: id, ip: parseAddress(successor.Address), primary: true, shard: n.me.shard, epoch: n.me.epoch, slots: n.me.slots})
	n.me.primary, n.me.follows, n.me.slots = false, id, nil
}

// disownAt makes a server forget that p owns slots which it gave away.
func (w *world) disownAt(p *pod, viewer *server) {
	if e := viewer.find(p.disk.nodes.me.id); e != nil && !e.slots.Equal(p.disk.nodes.me.slots) {
		if slots := w.remembered(p.disk).GivenAway(topology.View{w.ids[e.id]: w.peer(viewer, e)}); !slots.Empty() {
			w.event("slots disowned", viewer)
			e.slots = e.slots.Without(slots)
		}
	}
}

func (w *world) disownEverywhere(p *pod, running topology.View) {
	for _, viewer := range w.servers {
		if known := running[w.ids[viewer.me.id]]; known.Reachable() && w.dial(p, parseAddress(known.IP)) == viewer && w.now >= viewer.loadedAt {
			w.disownAt(p, viewer)
		}
	}
}

// poll is one look of the agent at its server.
func (w *world) poll(s *server) {
	if w.now < s.loadedAt || s.pod.signalled {
		return
	}
	link := s.link()
	s.pod.disk.record, s.report.Behind = s.pod.disk.record.Following(link), s.report.Behind && !link.Up
	if !s.candidacy.Joined && s.candidacy.Join(w.Now(), link, w.observe(s).View) != "" {
		return
	}
	s.noFailover = s.candidacy.Abstains(w.Now(), link, func() (topology.View, []decide.Peer) { return w.observe(s).View, w.askShard(s.pod) })
	if s.candidacy.Stale && !s.report.Behind {
		w.event("stale replica abstains", s)
	}
	s.report.Behind, s.pod.served = s.report.Behind || s.candidacy.Stale, s.pod.revision.flaw == ""
}

// handOver is what the agent does first on SIGTERM.
func (w *world) handOver(s *server) {
	if s.noFailover = true; !s.me.owns() {
		return
	}
	view := w.observe(s).View
	if successor, found, _ := decide.HandOver(view, w.askShard(s.pod)); found {
		w.disownEverywhere(s.pod, view)
		w.tryFailover(w.serverOf(successor), topology.FailoverPlanned, byAgent)
	}
}

// exit ends the pod's server. The agent, if it outlives it, promotes a replica straight away.
func (w *world) exit(p *pod, clean, agentLives bool) {
	s, d := p.server, p.disk
	if p.held = false; s == nil {
		return
	}
	if w.appendOnly {
		w.save(s)
	}
	if clean && p.member.class != 0 {
		d.snapshot, d.data, d.offset, d.stream = true, s.data, s.offset, s.stream
		d.record = d.record.AtStop(agent.ModeCluster, s.link(), s.candidacy.Joined)
		d.record = d.record.Saved(agent.ModeCluster, s.report)
	}
	p.server = nil
	w.servers = slices.DeleteFunc(w.servers, func(other *server) bool { return other == s })
	for _, replica := range w.servers {
		if replica.upstream == s && connected(p, replica.pod) {
			replica.upstream = nil
		}
	}
	if agentLives && s.me.owns() {
		if v := w.consultPeers(p); v.PromotesAtOnce() && w.promoteSuccessor(p, v) {
			w.follow(p, v.Peer)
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
		if w.chance(0.9) {
			w.poll(p.server)
		}
		if w.chance(0.05) {
			w.save(p.server)
		}
		// A shard with no slots has nothing to be ready for.
		if m := p.member; p.revision == m.granted && (p.server.candidacy.Joined || !w.hasSlots(m.Shard)) {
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
	return p.server != nil && p.server.candidacy.Joined && p.served && !p.signalled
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
