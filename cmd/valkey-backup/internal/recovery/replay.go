package recovery

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/rdb"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/resp"
	"valkey.io/valkey-operator/cmd/valkey-backup/internal/survey"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

// replayer is a server in the recovery's own pod, to which the recovery plays the primary. As a replica it lets no key expire in
// mid-replay. The target could not take the stream itself: a command may span its shards, or flush them all.
type replayer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stop   func()
	// link is the server's connection to its primary, and own a client's.
	link   *resp.Conn
	own    *servers.Conn
	socket servers.Endpoint
	// sent is the length of the stream so far, and database the one that it has selected.
	sent     int64
	database string
}

var errRefused = backup.ReasonDataRefused.Errorf("the image's server refuses some of the data; see the recovery pod's log, and use the source's image and modules")

func startReplayer(ctx context.Context, dir string, args []string) (*replayer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cancel(nil)
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	r := &replayer{ctx: ctx, cancel: cancel, database: "0", socket: servers.Endpoint{Address: filepath.Join(dir, "replay.sock"), Unix: true}}
	// Of two values the later counts. Nothing is written to disk, and a database costs nothing until it is used.
	server := exec.CommandContext(ctx, "valkey-server", append(slices.Clone(args),
		"--port", "0", "--unixsocket", r.socket.Address, "--dir", dir, "--save", "", "--appendonly", "no", "--maxmemory", "0", "--databases", "16384",
		"--replicaof", "127.0.0.1", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), "--repl-timeout", "86400", "--repl-diskless-load", "on-empty-db",
		"--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "0", "--rdbcompression", "no", "--replica-serve-stale-data", "yes", "--loglevel", "warning")...)
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		cancel(fmt.Errorf("the server that replays the archive ended (%w); see the pod's log, and give bootstrap.recovery.resources the memory of one of the source's shards", cmp.Or(server.Run(), io.EOF)))
	}()
	r.stop = func() {
		if cancel(nil); r.own != nil {
			r.own.Close()
		}
		<-exited
	}
	raw, err := listener.Accept()
	if err == nil {
		r.link = resp.New(ctx, raw)
		r.own, err = servers.Dial(ctx, r.socket)
	}
	if err != nil {
		err = r.explain(err)
		r.stop()
		return nil, err
	}
	return r, nil
}

// explain prefers the server's exit to what came of it, which may show a moment earlier.
func (r *replayer) explain(err error) error {
	if backup.ReasonInterrupted.Is(err) && !survey.Sleep(r.ctx, time.Second) {
		return context.Cause(r.ctx)
	}
	return err
}

// load sends a snapshot as a full sync.
func (r *replayer) load(file io.Reader) error {
	for greeting := true; greeting; {
		command, err := resp.Read(r.link.Reader, nil)
		if err != nil {
			return err
		}
		if greeting = command[0] != "PSYNC"; greeting {
			_, _ = r.link.Writer.WriteString("+OK\r\n")
			_ = r.link.Writer.Flush() // the next read fails too
		}
	}
	go r.watchLink()
	mark := (rand.Text() + rand.Text())[:40]
	_, _ = fmt.Fprintf(r.link.Writer, "+FULLRESYNC %s 0\r\n$EOF:%s\r\n", strings.Repeat("a", 40), mark)
	begun := false
	if err := rdb.Each(file, func(records *rdb.Reader, record rdb.Record) (err error) {
		if !begun {
			_, _ = r.link.Writer.Write(records.Header)
		}
		switch begun = true; record.Kind {
		case rdb.Import:
			return nil
		case rdb.StreamDatabase:
			r.database = string(record.Text)
		default:
		}
		_, err = r.link.Writer.Write(record.Raw)
		return err
	}); err != nil {
		return err
	}
	_, _ = r.link.Writer.Write(append(slices.Clone(rdb.End), mark...))
	_, err := r.catchUp()
	return err
}

// watchLink reads the acknowledgements. A server closes its link when it cannot load what it is sent, and a moment before it is seen to exit.
func (r *replayer) watchLink() {
	for {
		if _, err := io.Copy(io.Discard, r.link); !servers.TimedOut(err) {
			break
		}
	}
	if survey.Sleep(r.ctx, time.Second/2) {
		r.cancel(errRefused)
	}
}

// catchUp waits until the server has run all that was sent.
func (r *replayer) catchUp() (servers.Info, error) {
	if err := r.link.Writer.Flush(); err != nil {
		return nil, err
	}
	for {
		// One that is busy does not answer in time, and is asked again.
		if info, err := r.own.Info(r.ctx, "server", "replication", "stats"); err == nil && info.LinkUp() && info.Offset() >= r.sent {
			return info, nil
		}
		if !survey.Sleep(r.ctx, 10*time.Millisecond) {
			return nil, context.Cause(r.ctx)
		}
	}
}

// replay sends a stream, less what changes no data or needs cluster mode.
func (r *replayer) replay(stream io.Reader) error {
	commands := bufio.NewReaderSize(stream, 256<<10)
	var command []string
	var flushed topology.Slots
	for {
		_, err := commands.Peek(1)
		if errors.Is(err, io.EOF) {
			return r.flushSlots(flushed)
		} else if err != nil {
			return err
		}
		if command, err = resp.Read(commands, command[:0]); err != nil {
			return err
		}
		switch strings.ToUpper(command[0]) {
		case "CLUSTER":
			if strings.EqualFold(command[1], "FLUSHSLOT") {
				slots, _ := topology.ParseSlots(command[2]) // the source took it
				flushed = flushed.Union(slots)
			}
		// A server reports its offset only between transactions, so the stream ends between two, and nobody reads until then.
		case "MULTI", "EXEC", "REPLCONF", "PING", "PUBLISH", "SPUBLISH":
		default:
			if err := r.flushSlots(flushed); err != nil {
				return err
			}
			flushed = nil
			r.send(command...)
			if strings.EqualFold(command[0], "SELECT") {
				r.database = command[1]
			}
		}
	}
}

func (r *replayer) send(command ...string) { r.sent += int64(resp.Send(r.link.Writer, command...)) }

// flushSlots does what CLUSTER FLUSHSLOT did, in every database.
func (r *replayer) flushSlots(slots topology.Slots) error {
	if slots.Empty() {
		return nil
	}
	defer func() { r.send("SELECT", r.database) }()
	return r.snapshot(func(file io.Reader) error {
		return rdb.Each(file, func(_ *rdb.Reader, record rdb.Record) error {
			if record.Kind == rdb.Key && slots.Has(topology.SlotOf(record.Name)) {
				r.send("SELECT", strconv.Itoa(record.Database))
				r.send("UNLINK", string(record.Name))
			}
			return nil
		})
	})
}

// snapshot gives use the data that all which was sent has come to.
func (r *replayer) snapshot(use func(io.Reader) error) error {
	info, err := r.catchUp()
	if err != nil {
		return err
	}
	if info.Int("unexpected_error_replies") > 0 {
		return errRefused
	}
	conn, err := resp.Dial(r.ctx, r.socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	file, _, err := conn.Snapshot(info["valkey_version"])
	if err != nil {
		return err
	}
	return use(file)
}
