package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

// resumeFile, in the run folder, is a person's word that the missing replicas will not return.
const resumeFile = "resume"

// guardBoot holds a former primary until it is safe to start, since its replicas would copy
// whatever it loads within two seconds. It reports whether the server will start as a replica.
func guardBoot(ctx context.Context, p *pod, rec record, h *health) (replica bool, err error) {
	text, view, err := p.readNodesFile()
	if view == nil {
		return false, err
	}
	if me := view.Myself(); !me.Primary || me.Slots.Empty() {
		return !me.Primary, nil
	}
	// A word given before this wait began was not about it.
	_ = os.Remove(p.path(agent.RunDir, resumeFile))
	h.hold(heldPrimary{ID: view.Myself().ID, Epoch: view.Myself().Epoch, Name: p.settings.Name, HasData: p.ownCopy(rec).exists})
	defer h.hold(heldPrimary{})
	for lastReason := ""; ; {
		switch v := p.consultPeers(ctx, view, rec); v.kind {
		case verdictResume:
			slog.Info("no copy is newer; starting as the primary")
			return false, nil
		case verdictFollow:
			slog.Info("the shard has a new primary; starting as its replica", "primary", v.peer.ID)
			return true, p.follow(ctx, text, view, v.peer)
		case verdictPromote:
			if p.promoteHeir(ctx, view, v) {
				return true, p.follow(ctx, text, view, v.peer)
			}
		case verdictWait:
			if os.Remove(p.path(agent.RunDir, resumeFile)) == nil {
				slog.Warn("told to resume; starting as the primary")
				return false, nil
			}
			if h.notReady(v.reason); v.reason != lastReason {
				slog.Info("holding the server back; if the wait cannot end, run '/agent/valkey-agent resume' in this container", "why", v.reason)
				lastReason = v.reason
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
func promoteAfterExit(p *pod, rec record) {
	text, view, _ := p.readNodesFile() // the next boot reports a damaged file
	if me := view.Myself(); !me.Primary || me.Slots.Empty() || len(view.ReplicasOf(me.ID)) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), afterExitBudget)
	defer cancel()
	if v := p.consultPeers(ctx, view, rec); v.kind == verdictPromote && v.peer.Electable && p.promoteHeir(ctx, view, v) {
		if err := p.follow(ctx, text, view, v.peer); err != nil {
			slog.Error("could not record the new primary", "error", err)
		}
	}
}

// follow records the successor at once, since it may be out of reach by the next boot.
// Other shards pass our slots on to it only when we return as its replica, so their correction holds up no failover.
func (p *pod) follow(ctx context.Context, nodesConf string, remembered topology.View, successor peer) error {
	err := replaceFile(p.path(agent.DataDir, nodesFile), []byte(demote(nodesConf, successor)), 0o644)
	p.disownEverywhere(ctx, remembered, successor.View)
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

func (p *pod) consultPeers(ctx context.Context, remembered topology.View, rec record) verdict {
	s := succession{remembered: remembered, own: p.ownCopy(rec), name: p.settings.Name, peerCount: p.settings.PeerCount}
	// In the same pod the remembered addresses are fresh, and a crash need not wait for DNS.
	var ips []string
	if me := remembered.Myself(); me.IP == p.ip {
		ips = addressesOf(remembered.ReplicasOf(me.ID))
		s.answers = p.askPeers(ctx, ips)
		if len(s.answers) > 0 && len(s.missingReplicas()) == 0 {
			if v := s.decide(); v.kind == verdictPromote || v.kind == verdictFollow {
				return v
			}
		}
	}
	ips = append(ips, p.lookUpPeers(ctx)...)
	if s.answers = p.askPeers(ctx, ips); len(s.missingReplicas()) > 0 {
		s.outranked = p.outranked(ctx, remembered, ips)
	}
	return s.decide()
}

func (p *pod) promoteHeir(ctx context.Context, remembered topology.View, v verdict) bool {
	for _, replica := range v.misinformed {
		attempt, cancel := context.WithTimeout(ctx, peerTimeout)
		corrected := p.disownAt(attempt, remembered, replica.address)
		cancel()
		if !corrected && replica.ID == v.peer.ID {
			return false
		}
	}
	for _, mode := range v.modes {
		slog.Info("promoting a replica", "replica", v.peer.ID, "mode", mode)
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		promoted := p.promote(attempt, v.peer, mode)
		cancel()
		if promoted {
			return true
		}
	}
	return false
}
