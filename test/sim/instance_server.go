package sim

import (
	"fmt"
	"slices"
	"strconv"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
)

// This file is valkey-server outside cluster mode.

const (
	replTimeout = 60 * second
	never       = -1
)

// process is one life of a Valkey's server, and of its agent.
type process struct {
	pod   *pod
	runID string
	data  *write
	monitor
	loadedAt, pausedUntil int
	frozen, exited        bool
	// closed means that its agent has its port, and passes new connections to relayTo.
	closed  bool
	relayTo string
	// thawedAt is when it last ran again after a freeze.
	thawedAt int

	primary bool
	stream
	link

	config agent.PrimaryConfig
	status agent.DataStatus
	// named means that the agent has set its status.
	named bool
	// operatorAt is when the operator last sent it a command.
	operatorAt int
}

// stream is a server's place in the replication stream.
type stream struct {
	id, formerID      int
	offset, formerEnd int64
	// Without a backlog, writes do not move the offset. It holds the stream from backlogStart on.
	backlog      bool
	backlogStart int64
	// resumable means that a replica can ask to go on from its offset.
	resumable bool
	pingedAt  int
}

// link is a replica's connection. It stays up through a partition, until replTimeout.
type link struct {
	// target is zero for a held server.
	target   address
	upstream *process
	// dropped means that the other end has closed it, which this one has yet to learn.
	dropped                  bool
	heardAt, ackedAt, downAt int
	dialAt                   int
	transfer                 *transfer
}

// transfer is a full sync under way.
type transfer struct {
	source *process
	image
	fork
}

// image is a data set with its place in a stream. An id of zero is no place.
type image struct {
	data   *write
	id     int
	offset int64
}

func (s *process) String() string {
	if s == nil {
		return "nobody"
	}
	return fmt.Sprintf("%s(%v, %d:%d)", s.pod.member.name, s.data, s.id, s.offset)
}

func (w *instance) responds(s *process) bool { return !s.exited && !s.frozen && w.now >= s.loadedAt }

func (w *instance) writable(s *process) bool {
	return s.primary && w.responds(s) && w.now >= s.pausedUntil
}

func inTouch(a, b *process) bool { return !a.pod.severed && !b.pod.severed && !a.frozen && !b.frozen }

func (w *instance) processAt(ip address) *process {
	if p := w.addresses[ip]; p != nil {
		return p.process
	}
	return nil
}

func (w *instance) replicate(s *process) {
	switch up := s.upstream; {
	case s.frozen || w.now < s.loadedAt:
	case s.primary:
		if w.now >= s.pingedAt+second && slices.ContainsFunc(w.processes, func(r *process) bool { return r.upstream == s && !r.dropped }) {
			s.offset, s.pingedAt = s.offset+1, w.now
		}
	case up != nil && ((s.dropped && inTouch(s, up) && !up.pod.off) || w.now > s.heardAt+replTimeout || w.now < s.pod.unlinkedUntil):
		w.unlink(s)
	case up != nil:
		// A replica may lag by a tick or two.
		if w.now > s.ackedAt+1 || w.chance(0.7) {
			w.receive(s)
		}
	case s.transfer != nil:
		w.continueTransfer(s)
	case s.target != 0 && w.now >= max(s.dialAt, s.pod.unlinkedUntil):
		s.dialAt = w.now + second
		w.dial(s)
	}
	if !s.frozen && s.tracker.Live && w.chance(w.saveRate) {
		w.saveSnapshot(s)
	}
}

// receive brings a replica level with its source. One that is itself a replica sends no pings of its own.
func (w *instance) receive(s *process) {
	up := s.upstream
	if up == nil || s.dropped || !inTouch(s, up) {
		return
	}
	if s.ackedAt = w.now; s.offset != up.offset {
		s.heardAt = w.now
	}
	if !s.pod.slow {
		s.data, s.offset, s.pod.disk.files.catchingUp = up.data, up.offset, up.pod.disk.files.catchingUp && !up.primary
	}
}

func (w *instance) dial(s *process) {
	source := w.processAt(s.target)
	// A replica that has no link answers NOMASTERLINK.
	if source == nil || !w.responds(source) || !inTouch(s, source) || (!source.primary && source.upstream == nil) {
		return
	}
	known := s.id == source.id || (s.id == source.formerID && s.offset <= source.formerEnd)
	if s.resumable && known && source.backlog && source.backlogStart <= s.offset && s.offset <= source.offset {
		if s.id != source.id {
			s.pod.disk.files.catchingUp = s.offset < source.formerEnd
			s.id, s.formerID, s.formerEnd = source.id, s.id, s.offset
			w.dropReplicas(s)
		}
		w.linkUp(s, source, "partial sync")
		return
	}
	if !source.backlog {
		source.id, source.formerID, source.backlog, source.backlogStart = w.unique(), 0, true, source.offset
	}
	s.transfer = &transfer{source: source, image: image{source.data, source.id, source.offset}, fork: w.newFork(source.pod, 1+w.rand.IntN(6))}
}

func (w *instance) continueTransfer(s *process) {
	t := s.transfer
	switch {
	case t.source.exited || t.source.id != t.id || !inTouch(s, t.source) || !w.runFork(&t.fork, t.source.pod):
		s.transfer = nil
	case w.now >= t.endsAt:
		w.checkOverwrite(s, t)
		s.data, s.transfer, s.stream = t.data, nil, stream{id: t.id, offset: t.offset, resumable: true}
		w.dropReplicas(s)
		w.linkUp(s, t.source, "full sync")
		// The transfer goes through the snapshot file.
		w.saveSnapshot(s)
		s.loadedAt = w.now + w.rand.IntN(2)
	}
}

func (w *instance) linkUp(s, source *process, how string) {
	if !s.backlog {
		s.backlog, s.backlogStart = true, s.offset
	}
	s.upstream, s.dropped, s.heardAt, s.ackedAt = source, false, w.now, w.now
	if w.event(how, s); !source.primary {
		w.event("chained replica", s)
	}
}

func (w *instance) unlink(s *process) {
	if s.upstream != nil {
		s.upstream, s.downAt, s.dialAt = nil, w.now, w.now
	}
	s.transfer = nil
}

func (w *instance) dropReplicas(s *process) {
	for _, r := range w.processes {
		if r.upstream == s {
			if r.dropped = true; inTouch(r, s) && !s.pod.off {
				w.unlink(r)
			}
		}
	}
}

// replicaOf keeps the server's own replicas connected, as the real command does. Address zero holds it.
func (w *instance) replicaOf(s *process, target address) {
	if !s.primary && s.target == target {
		return
	}
	w.unlink(s)
	s.resumable = s.resumable || s.primary
	s.primary, s.target, s.dialAt = false, target, w.now
}

func (w *instance) replicaOfNoOne(s *process) {
	w.unlink(s)
	s.primary, s.target, s.downAt = true, 0, never
	s.id, s.formerID, s.formerEnd = w.unique(), s.id, s.offset
	w.dropReplicas(s)
}

func (w *instance) saveSnapshot(s *process) {
	f := &s.pod.disk.files
	f.snapshot, f.stamp = image{data: s.data}, w.unique()
	if s.backlog || (!s.primary && s.resumable) {
		f.snapshot.id, f.snapshot.offset = s.id, s.offset
	}
}

func (w *instance) followers(s *process) (followers []topology.Follower) {
	for _, r := range w.processes {
		if r.upstream == s && !r.dropped {
			followers = append(followers, topology.Follower{Member: true, Silence: w.since(r.ackedAt)})
		}
	}
	if s.pod.followed {
		followers = append(followers, topology.Follower{})
	}
	return followers
}

func (s *process) place() decide.Link {
	return decide.Link{Primary: s.primary, Up: s.upstream != nil, Backlog: s.backlog, Offset: s.offset}
}

// observe is the server's answer. Keys only grow here, which flatters the choice by size.
func (w *instance) observe(s *process) *topology.ReplicatedServer {
	observed := &topology.ReplicatedServer{
		Server: topology.Server{
			RunID: s.runID, Primary: s.primary, LinkUp: s.upstream != nil, Electable: s.status.Electable(),
			Offset: s.offset, Keys: int64(s.data.count()), MaxMemory: s.pod.maxMemory, AppendOnly: w.appendOnly, Health: topology.Health{Report: s.report},
		},
		Data: s.status, Config: s.config, PrimaryIP: s.target.String(), PrimarySilence: topology.Never,
		Closed: s.closed, RelayTo: s.relayTo,
	}
	if observed.Stream.ID = strconv.Itoa(s.id); s.formerID != 0 {
		observed.Stream.FormerID, observed.PromotedAt = strconv.Itoa(s.formerID), s.formerEnd+1
	}
	if s.named {
		observed.Name = s.pod.member.name
	}
	if s.upstream != nil {
		observed.PrimarySilence = w.since(s.heardAt)
	} else if s.downAt != never {
		observed.PrimarySilence = w.since(s.downAt)
	}
	return observed
}
