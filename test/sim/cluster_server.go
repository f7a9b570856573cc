package sim

import (
	"fmt"
	"slices"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
)

// nodeID indexes world.ids. Zero is no node.
type nodeID int

// entry is one line of a server's view.
type entry struct {
	id nodeID
	// ip is zero once another node has answered there.
	ip      address
	primary bool
	follows nodeID
	// shard is Valkey's shard ID, which a replica takes from its primary.
	shard nodeID
	epoch uint64
	slots topology.Slots
	// disclaimed are the slots that stay bound to a primary that has stopped claiming them.
	disclaimed topology.Slots
	heard      int
	failed     bool
	// ignored counts the pings that the peer answered without knowing us.
	ignored int
}

func (e *entry) claimed() topology.Slots {
	if e.disclaimed.Empty() {
		return e.slots
	}
	return e.slots.Without(e.disclaimed)
}

func (e *entry) owns() bool { return e.primary && !e.slots.Empty() }

// nodesFile is the state that a server keeps in nodes.conf.
type nodesFile struct {
	me           *entry
	view         []*entry
	currentEpoch uint64
}

func (n *nodesFile) find(id nodeID) *entry {
	for _, e := range n.view {
		if e.id == id {
			return e
		}
	}
	return nil
}

func (n *nodesFile) voters() int {
	return countFunc(n.view, (*entry).owns)
}

func (n *nodesFile) follows(id nodeID) bool { return !n.me.primary && n.me.follows == id }

// server is one life of a valkey-server process.
type server struct {
	*nodesFile
	pod    *pod
	runID  string
	data   dataset
	offset int64
	stream topology.Stream
	// loadedAt is when it stops answering LOADING.
	loadedAt int
	clusterAgent
	// synced means that it has been linked to a primary since it became a replica.
	synced bool
	// missedTicks is for how many ticks in a row its primary has been within reach, with writes that it lacks.
	missedTicks int
	// promotedAt is the first offset that it did not get from its former primary.
	promotedAt int64
	// upstream is the process that a replica's link is up to. A cut link is noticed late.
	upstream  *server
	linkHeard int
	// transfer is the full sync under way; zero if there is none.
	transfer fork

	meeting []handshake
	banned  map[nodeID]int
	// failover is a manual failover under way, until failoverEnds.
	failover     topology.FailoverMode
	failoverEnds int
	history      []*job
}

type handshake struct {
	ip   address
	ends int
}

func (s *server) String() string { return fmt.Sprintf("%s(#%d)", s.pod.member.name, s.me.id) }

func (s *server) running() bool { return s.pod.server == s }

func (w *world) newNodesFile() *nodesFile {
	if len(w.ids) == 0 {
		w.ids = []string{""}
	}
	id := nodeID(len(w.ids))
	w.ids = append(w.ids, fmt.Sprintf("%02x#%d", w.rand.IntN(256), id))
	me := &entry{id: id, primary: true, shard: id}
	return &nodesFile{me: me, view: []*entry{me}}
}

func (w *world) suspects(s *server, e *entry) bool { return e != s.me && w.now-e.heard > nodeTimeout }

func (w *world) reachable(s *server, e *entry) bool {
	return e == s.me || (!e.failed && e.ip != 0 && !w.suspects(s, e))
}

func (w *world) reachableVoters(s *server) int {
	return countFunc(s.view, func(e *entry) bool { return e.owns() && w.reachable(s, e) })
}

func (w *world) clusterOK(s *server) bool {
	covered := 0
	for _, e := range s.view {
		if !e.failed {
			covered += e.slots.Count()
		}
	}
	return covered == topology.SlotCount && w.reachableVoters(s) > s.voters()/2
}

// dial finds the server that a pod reaches at an address.
func (w *world) dial(from *pod, ip address) *server {
	if p := w.addresses[ip]; p != nil && p != from && p.server != nil && connected(from, p) {
		return p.server
	}
	return nil
}

// dialNode is dial to the address that s has for a node, if that node is the one to answer.
func (w *world) dialNode(s *server, id nodeID) *server {
	if e := s.find(id); e != nil {
		if peer := w.dial(s.pod, e.ip); peer != nil && peer.me.id == id {
			return peer
		}
	}
	return nil
}

func connected(a, b *pod) bool { return !a.isolated && !b.isolated }

func (w *world) peer(s *server, e *entry) topology.Peer {
	peer := topology.Peer{
		ID: w.ids[e.id], IP: e.ip.String(), Myself: e == s.me, Primary: e.primary, PrimaryID: w.ids[e.follows],
		Suspected: !e.failed && w.suspects(s, e), Failed: e.failed, Epoch: e.epoch, Slots: e.slots,
	}
	// A replica is listed with its primary's epoch.
	if !e.primary {
		if primary := s.find(e.follows); primary != nil {
			peer.Epoch = primary.epoch
		}
	}
	return peer
}

// observe is the server's answer to the operator.
func (w *world) observe(s *server) *topology.ClusterServer {
	view := make(topology.View, len(s.view))
	for _, e := range s.view {
		view[w.ids[e.id]] = w.peer(s, e)
	}
	for _, h := range s.meeting {
		id := "handshake " + h.ip.String()
		view[id] = topology.Peer{ID: id, IP: h.ip.String(), Handshake: true}
	}
	keys := int64(s.data.count())
	observed := &topology.ClusterServer{
		Server: topology.Server{
			Name: s.pod.member.name, RunID: s.runID, LinkUp: s.upstream != nil, Electable: s.electable(), Stream: s.stream, PromotedAt: s.promotedAt,
			Offset: s.offset, Keys: keys, MaxMemory: s.pod.maxMemory, AppendOnly: w.appendOnly, Health: topology.Health{Report: s.report},
		},
		View: view, ClusterOK: w.clusterOK(s), CurrentEpoch: s.currentEpoch,
		UsedMemory: keys * keyBytes, DatasetMemory: keys * keyBytes, Migrations: w.migrationsOf(s),
	}
	observed.SetRole(view[w.ids[s.me.id]])
	return observed
}

func (s *server) link() decide.Link {
	return decide.Link{Primary: s.me.primary, Up: s.upstream != nil, Unsynced: !s.me.primary && !s.synced, Backlog: true, Offset: s.offset}
}

func (s *server) electable() bool { return !s.noFailover && !s.link().Unsynced }

// follow makes the server a replica. It keeps its data until the first transfer replaces it.
func (s *server) follow(primary *entry) {
	if s.me.shard != primary.shard {
		s.offset = 0
	}
	s.synced = s.synced && !s.me.primary
	s.me.primary, s.me.follows, s.me.shard, s.me.slots = false, primary.id, primary.shard, nil
	s.upstream, s.transfer, s.failover = nil, fork{}, ""
}

func (s *server) drop(id nodeID) {
	s.view = slices.DeleteFunc(s.view, func(e *entry) bool { return e.id == id })
	for _, e := range s.view {
		if e.follows == id {
			e.follows = 0
		}
	}
}

// bumpEpoch is CLUSTER BUMPEPOCH: a new epoch without votes, unless the server has the greatest.
func (s *server) bumpEpoch() {
	if s.me.epoch == 0 || s.me.epoch != s.currentEpoch {
		s.currentEpoch++
		s.me.epoch = s.currentEpoch
	}
}

// reconcileWithKeys is what a new primary does with the keys of slots that are not its own.
func (s *server) reconcileWithKeys() {
	for k := range samples {
		slot := topology.Slots{{First: sampleSlot(k), Last: sampleSlot(k)}}
		switch i := slices.IndexFunc(s.view, func(e *entry) bool { return e.slots.Overlaps(slot) }); {
		case s.data[k] == 0:
		case i < 0:
			s.seize(s.me, slot)
		case s.view[i] != s.me:
			s.data[k] = 0
		}
	}
}

// seize assigns slots to one node in the server's view.
func (n *nodesFile) seize(owner *entry, slots topology.Slots) {
	for _, e := range n.view {
		if e.slots.Overlaps(slots) {
			e.slots = e.slots.Without(slots)
		}
	}
	owner.slots, owner.disclaimed = owner.slots.Union(slots), owner.disclaimed.Without(slots)
}

// replicate moves each replica's link on. The agent's gate is part of dialNode:
// a replica never syncs from a stranger at its primary's address.
func (w *world) replicate() {
	for _, s := range w.servers {
		switch up := s.upstream; {
		case s.me.primary:
		case up != nil && (!up.running() || !up.me.primary || w.now-s.linkHeard > nodeTimeout || w.now < s.pod.unlinkedUntil):
			s.upstream = nil
		case up != nil:
			w.stream(s)
		default:
			w.sync(s)
		}
	}
}

func (w *world) stream(s *server) {
	if up := s.upstream; up != nil && up.running() && connected(s.pod, up.pod) {
		s.data, s.offset, s.stream, s.linkHeard = up.data, up.offset, up.stream, w.now
	}
}

func (w *world) sync(s *server) {
	primary := w.dialNode(s, s.me.follows)
	if primary != nil && primary.me.owns() && w.now >= primary.loadedAt && primary.offset != s.offset && !s.pod.signalled {
		s.missedTicks++
	} else if s.missedTicks <= staleTicks {
		s.missedTicks = 0
	}
	switch {
	case primary == nil || !primary.me.primary || w.now < primary.loadedAt || w.now < s.pod.unlinkedUntil:
		s.transfer = fork{}
	case s.transfer.endsAt == 0:
		s.transfer = w.newFork(primary.pod, 1+w.rand.IntN(3))
	case !w.runFork(&s.transfer, primary.pod):
		s.transfer = fork{}
	case w.now >= s.transfer.endsAt:
		s.upstream, s.transfer, s.synced, s.missedTicks = primary, fork{}, true, 0
		w.stream(s)
		w.save(s)
		w.log("%v synced from %v", s, primary)
		w.checkCopies("a full sync")
	}
}

func countFunc[T any](items []T, matches func(T) bool) int {
	n := 0
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
