package archiver

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"valkey.io/valkey-operator/cmd/valkey-backup/internal/format"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
)

const (
	// acknowledgeEvery is short, since a stopping server waits for its followers.
	acknowledgeEvery = 250 * time.Millisecond
	// noOffset is what a primary is told, so that WAIT never counts the archiver. With 0 an agent would take it for a replica in a full sync.
	noOffset = 1
)

// link is a connection that feeds a stream. A nil link is dead.
type link struct {
	ctx    context.Context
	cancel context.CancelFunc
	ip     string
}

func (l *link) alive() bool { return l != nil && l.ctx.Err() == nil }

func (l *link) stop() {
	if l != nil {
		l.cancel()
	}
}

// holdsNext reports a server whose backlog reaches back to the end of a stream.
func holdsNext(server survey.Server, s *stream) bool {
	return server.Backlog >= 0 && server.Backlog <= s.End.Offset
}

// steer keeps a stream linked to a replica or, lacking one, to a primary that would not count it as one.
func (r *recorder) steer(ctx context.Context, s *stream, found survey.Survey) {
	linked := func(server survey.Server) bool { return s.link.alive() && server.IP == s.link.ip }
	unfit := func(server survey.Server) bool {
		if server.Stream.ID != s.End.ID || (server.Primary && server.CountsFollowers) {
			return true
		}
		// A stopping server has paused its writes, and exits once its followers have left.
		return (server.Stopping && s.End.Offset >= server.Offset) || (!linked(server) && !holdsNext(server, s))
	}
	sources := slices.DeleteFunc(found.Replicas(s.End.ID), unfit)
	if len(sources) == 0 {
		sources = slices.DeleteFunc(slices.Clone(found.Servers), func(server survey.Server) bool { return !server.Primary || unfit(server) })
	}
	if slices.ContainsFunc(sources, linked) {
		return
	}
	// A server that merely missed a survey is kept for as long as there is no other.
	if len(sources) > 0 || slices.ContainsFunc(found.Servers, func(server survey.Server) bool { return linked(server) && unfit(server) }) {
		s.link.stop()
	}
	if len(sources) == 0 || r.full() {
		return
	}
	l, from := &link{ip: sources[0].IP}, s.End
	l.ctx, l.cancel = context.WithCancel(ctx)
	s.link = l
	go func() {
		defer l.stop()
		if err := r.follow(l, s, from); l.alive() {
			slog.Info("stopped following a server", "server", l.ip, "cause", err)
		}
	}()
}

// follow asks only for what the server has, since any other request would have it fork.
func (r *recorder) follow(l *link, s *stream, from format.Position) error {
	server, err := reached(l.ctx, r.finder, l.ip, from)
	if err != nil {
		return err
	}
	if server.Backlog < 0 || server.Backlog > from.Offset || (server.Primary && server.CountsFollowers) {
		return errors.New("it can no longer be followed")
	}
	conn, err := resp.Dial(l.ctx, r.finder.Endpoint(l.ip))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Continue(server.Version, from); err != nil {
		return err
	}
	go func() {
		// A replica takes no WAIT, and disconnects its followers when it is promoted.
		for offset := int64(noOffset); conn.Acknowledge(offset) == nil && survey.Sleep(l.ctx, acknowledgeEvery); {
			if r.mu.Lock(); !server.Primary {
				offset = s.End.Offset
			}
			r.mu.Unlock()
		}
	}()
	for buffer := make([]byte, 128<<10); ; {
		n, err := conn.Read(buffer)
		if err = errors.Join(err, r.receive(l, s, buffer[:n])); err != nil {
			return err
		}
	}
}

// receive refuses what it has no room for. The server's backlog then holds it, and costs that server nothing more.
func (r *recorder) receive(l *link, s *stream, data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The link may have been stopped, and the stream moved, since the read.
	if !l.alive() || r.full() {
		return errors.New("the store has not taken what was received before")
	}
	s.raw, s.End.Offset = append(s.raw, data...), s.End.Offset+int64(len(data))
	if len(s.raw) >= frameSize {
		r.frame(s)
	}
	if len(r.frames) >= segmentSize {
		r.seal()
	}
	return nil
}

// makeBacklog asks for the smallest snapshot that there is. A primary keeps no backlog until something has followed it.
func (r *recorder) makeBacklog(ctx context.Context, primary survey.Server) {
	conn, err := resp.Dial(ctx, r.finder.Endpoint(primary.IP))
	if err == nil {
		defer conn.Close()
		_, _, err = conn.Snapshot(primary.Version, "rdb-filter-only", "functions")
	}
	if err != nil {
		slog.Info("could not have a primary keep a backlog", "server", primary.IP, "cause", err)
	}
}
