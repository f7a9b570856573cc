package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
)

const (
	// damagedDir holds damaged files until the server has synced.
	damagedDir = "damaged"
	// wholeCopyWait ends in an exit, so that the status shows a last copy that is damaged.
	wholeCopyWait = 30 * time.Second
)

var errDamaged = errors.New("a file in the data folder is damaged")

// damageMessage matches what the server logs before it exits over a file. Its exit code is the same for any cause.
var damageMessage = regexp.MustCompile(`Internal error in RDB reading|Short read or OOM loading DB|Fatal error loading the DB|` +
	`Wrong signature|Wrong RDB checksum|Can't handle RDB format|reading the append only file|reading the RDB (base file|preamble)|` +
	`FATAL AOF MANIFEST FILE ERROR|AOF manifest|append log file .* doesn't exist|truncated file is not the last|corrupted cluster config file`)

// damageWatch reads the server's output until the data is loaded.
type damageWatch struct {
	loaded, seen atomic.Bool
}

// Write gets whole lines, since the server writes each at once.
func (w *damageWatch) Write(output []byte) (int, error) {
	if !w.loaded.Load() && damageMessage.Match(output) {
		w.seen.Store(true)
	}
	return len(output), nil
}

// damage describes files that were set aside at this start. It is zero if none were.
type damage struct {
	setAside bool
	// redundant means that they were a replica's, and that a server which has run on has all that they had.
	redundant bool
	// lostNewest means that this server had led, and that no copy is known to have its last writes.
	lostNewest bool
}

// replaceDamaged sets the data aside once another server of the shard is seen to have a copy. It never touches the last one.
func (p *pod) replaceDamaged(ctx context.Context, h *health, cause error) (damage, error) {
	refusal := fmt.Errorf("%w, and no other server of the shard has a copy, so it is left as it is; repair or remove it", cause)
	if p.settings.PeerCount == 0 {
		return damage{}, refusal
	}
	h.notReady("a file is damaged; looking for a whole copy")
	for deadline := time.Now().Add(wholeCopyWait); time.Now().Before(deadline); {
		if found, running := p.findWholeCopy(ctx); found {
			rec, _ := p.readRecord()
			slog.Warn("setting damaged files aside, to sync from another copy", "folder", p.path(agent.DataDir, damagedDir), "cause", cause)
			if err := errors.Join(os.RemoveAll(p.path(agent.DataDir, damagedDir)), p.setAside(damagedDir)); err != nil {
				return damage{}, err
			}
			outcome := damage{setAside: true, redundant: running && rec.WasReplica, lostNewest: !running && !rec.WasReplica}
			return outcome, p.writeRecord(record{DiscardToken: rec.DiscardToken})
		}
		if !sleep(ctx, pollInterval) {
			return damage{}, ctx.Err()
		}
	}
	return damage{}, refusal
}

// findWholeCopy reports a peer with data, and whether one has led or been in sync since it started.
func (p *pod) findWholeCopy(ctx context.Context) (found, running bool) {
	observe := (*servers.Conn).Observe
	if p.settings.Mode() == agent.ModeReplication {
		observe = (*servers.Conn).ObserveReplicated
	}
	ips := p.lookUpPeers(ctx)
	for _, answer := range p.observePeers(ctx, ips, observe) {
		if holdsCopy(answer.Server) {
			found, running = true, running || answer.Electable
		}
	}
	// A former primary is held back until its replicas answer, so it cannot be waited for.
	return found || slices.ContainsFunc(ips, func(ip string) bool {
		held := p.askHeld(ctx, ip)
		return held.HasData && held.Name != p.settings.Name && sameShard(held.Name, p.settings.Name)
	}), running
}

// holdsCopy leaves out a server that came back empty, even if it has been made to lead.
func holdsCopy(server *topology.Server) bool {
	return server.Keys > 0 || (server.Electable && !server.Health.Behind)
}

// setAside moves the server's files into a folder of the volume.
func (p *pod) setAside(dir string) error {
	if err := os.MkdirAll(p.path(agent.DataDir, dir), 0o750); err != nil {
		return err
	}
	// A server with keys and no nodes.conf would claim their slots, so that file goes last.
	for _, name := range []string{rdbFile, aofDir, nodesFile} {
		if err := os.Rename(p.path(agent.DataDir, name), p.path(agent.DataDir, dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// dropDamaged frees their room once the server is in sync, unless they may hold writes that no other copy has.
func (m *monitor) dropDamaged() {
	if !m.damaged.redundant {
		return
	}
	if err := os.RemoveAll(m.pod.path(agent.DataDir, damagedDir)); err != nil {
		slog.Warn("could not remove the damaged files", "error", err)
	}
}
