package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
)

// guardBoot holds a former primary until it is safe to start. It reports whether the server will start as a replica.
func guardBoot(ctx context.Context, p *pod, rec decide.Record, h *health) (replica bool, err error) {
	text, view, err := p.readNodesFile()
	if view == nil {
		return false, err
	}
	if !decide.MustWaitForPeers(view) {
		return !view.Myself().Primary, nil
	}
	// A file left from before this wait was meant for an earlier one.
	_ = os.Remove(p.path(agent.RunDir, agent.ResumeFile))
	h.hold(agent.HeldPrimary{ID: view.Myself().ID, Epoch: view.Myself().Epoch, Name: p.settings.Name, HasData: rec.OwnCopy(p.files()).Exists})
	defer h.hold(agent.HeldPrimary{})
	for lastReason, began := "", time.Now(); ; {
		switch v := p.consultPeers(ctx, view, rec, time.Since(began)); v.Kind {
		case decide.Resume:
			slog.Info("no copy is newer; starting as the primary")
			return false, nil
		case decide.Follow:
			slog.Info("the shard has a new primary; starting as its replica", "primary", v.Peer.ID)
			return true, p.follow(ctx, text, view, v.Peer)
		case decide.Promote:
			if p.promoteSuccessor(ctx, view, v) {
				return true, p.follow(ctx, text, view, v.Peer)
			}
		case decide.Wait:
			if os.Remove(p.path(agent.RunDir, agent.ResumeFile)) == nil {
				slog.Warn("told to resume; starting as the primary")
				return false, nil
			}
			if h.notReady(v.Reason); v.Reason != lastReason {
				slog.Info("holding the server back; if the wait cannot end, run '/agent/valkey-agent resume' in this container", "why", v.Reason)
				lastReason = v.Reason
			}
		}
		if !sleep(ctx, pollInterval) {
			return false, ctx.Err()
		}
		// The shard may have shrunk since.
		if err := p.load(); err != nil {
			return false, err
		}
	}
}

// promoteAfterExit spares the shard the wait for a restart, or for a pod that will not return.
func promoteAfterExit(p *pod, rec decide.Record) {
	text, view, _ := p.readNodesFile() // the next boot reports a damaged file
	if !decide.MustWaitForPeers(view) || len(replicaIPs(view)) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), afterExitBudget)
	defer cancel()
	if v := p.consultPeers(ctx, view, rec, 0); v.PromotesAtOnce() && p.promoteSuccessor(ctx, view, v) {
		if err := p.follow(ctx, text, view, v.Peer); err != nil {
			slog.Error("could not record the new primary", "error", err)
		}
	}
}

// follow records the successor at once, since it may be out of reach by the next boot.
// Other shards pass our slots on to it only when we return as its replica, so their correction holds up no failover.
func (p *pod) follow(ctx context.Context, nodesConf string, remembered topology.View, successor decide.Peer) error {
	err := replaceFile(p.path(agent.DataDir, nodesFile), []byte(demote(nodesConf, successor)), 0o644)
	p.disownEverywhere(ctx, remembered, successor.PodView(remembered))
	return err
}

// readNodesFile returns a nil view where the server has no cluster history.
func (p *pod) readNodesFile() (string, topology.View, error) {
	if p.settings.Mode() != agent.ModeCluster {
		return "", nil, nil
	}
	text, err := p.read(agent.DataDir, nodesFile)
	if err == nil && text == "" && (p.hasData(rdbFile) || p.appendStamp() > 0) {
		// The server would come up as a new one, and claim the slots of whatever keys it loads.
		return "", nil, fmt.Errorf("%w: %s is empty", errDamaged, nodesFile)
	} else if errors.Is(err, fs.ErrNotExist) || (err == nil && text == "") {
		return "", nil, nil
	} else if err != nil {
		return "", nil, err
	}
	view, err := topology.ParseView(text)
	if err != nil {
		return "", nil, fmt.Errorf("%w: %s: %w", errDamaged, nodesFile, err)
	}
	return text, view, nil
}

func (p *pod) consultPeers(ctx context.Context, remembered topology.View, rec decide.Record, waited time.Duration) decide.Verdict {
	s := decide.Succession{Remembered: remembered, Own: rec.OwnCopy(p.files()), Name: p.settings.Name, PeerCount: p.settings.PeerCount, Waited: waited}
	// In the same pod the remembered addresses are fresh, and a crash need not wait for DNS.
	var ips []string
	if remembered.Myself().IP == p.IP {
		ips = replicaIPs(remembered)
		s.Answers = p.askPeers(ctx, ips)
		if len(s.Answers) > 0 && len(s.MissingReplicas()) == 0 {
			if v := s.Decide(); v.Kind == decide.Promote || v.Kind == decide.Follow {
				return v
			}
		}
	}
	ips = append(ips, p.lookUpPeers(ctx)...)
	if s.Answers = p.askPeers(ctx, ips); len(s.MissingReplicas()) > 0 {
		s.Held = p.askHeld(ctx, ips)
	}
	return s.Decide()
}

func (p *pod) promoteSuccessor(ctx context.Context, remembered topology.View, v decide.Verdict) bool {
	for _, replica := range v.Misinformed {
		attempt, cancel := context.WithTimeout(ctx, peerTimeout)
		corrected := p.disownAt(attempt, remembered, replica.Address)
		cancel()
		if !corrected && replica.ID == v.Peer.ID {
			return false
		}
	}
	for _, mode := range v.Modes {
		slog.Info("promoting a replica", "replica", v.Peer.ID, "mode", mode)
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		promoted := p.promote(attempt, v.Peer, mode)
		cancel()
		if promoted {
			return true
		}
	}
	return false
}
