package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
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

// replaceDamaged sets the data aside once another server of the shard is seen to have a copy. It never touches the last one.
func (p *pod) replaceDamaged(ctx context.Context, h *health, cause error) (decide.Damage, error) {
	refusal := fmt.Errorf("%w, and no other server of the shard has a copy, so it is left as it is; repair or remove it", cause)
	if p.settings.PeerCount == 0 {
		return decide.Damage{}, refusal
	}
	h.notReady("a file is damaged; looking for a whole copy")
	for deadline := time.Now().Add(wholeCopyWait); time.Now().Before(deadline); {
		rec, _ := p.readRecord()
		ips := p.lookUpPeers(ctx)
		if outcome := decide.OnDamage(p.settings.Name, rec, p.observeCopies(ctx, ips), p.askHeld(ctx, ips)); outcome.SetAside {
			slog.Warn("setting damaged files aside, to sync from another copy", "folder", p.path(agent.DataDir, damagedDir), "cause", cause)
			if err := errors.Join(os.RemoveAll(p.path(agent.DataDir, damagedDir)), p.setAside(damagedDir)); err != nil {
				return decide.Damage{}, err
			}
			return outcome, p.writeRecord(decide.Record{DiscardToken: rec.DiscardToken})
		}
		if !sleep(ctx, pollInterval) {
			return decide.Damage{}, ctx.Err()
		}
	}
	return decide.Damage{}, refusal
}

func (p *pod) observeCopies(ctx context.Context, ips []string) (copies []*topology.Server) {
	if p.settings.Mode() == agent.ModeReplication {
		for _, server := range observePeers(ctx, p, ips, (*servers.Conn).ObserveReplicated) {
			copies = append(copies, server.Common())
		}
		return copies
	}
	for _, peer := range p.askPeers(ctx, ips) {
		copies = append(copies, peer.Common())
	}
	return copies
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
	if !m.damaged.Redundant {
		return
	}
	if err := os.RemoveAll(m.pod.path(agent.DataDir, damagedDir)); err != nil {
		slog.Warn("could not remove the damaged files", "error", err)
	}
}
