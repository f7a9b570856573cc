package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// afterExitBudget bounds the attempt to promote a replica once the server has gone.
const afterExitBudget = 3 * time.Second

// supervise runs one life of the server. The agent exits with it, so that the kubelet
// counts restarts and backs off as it would without an agent.
func supervise(stopping context.Context, p *pod, args []string) error {
	health := newHealth()
	closeProbes, err := serveProbes(stopping, p, health)
	if err != nil {
		return err
	}
	defer closeProbes()

	config, err := p.mountedConfig()
	if err != nil {
		return err
	}
	rec, err := p.openData(wantsAppendOnly(config))
	if err != nil {
		return err
	}
	rec.AppendOnly = rec.AppendOnly && !p.appendOnlyAbandoned()
	wasReplica, err := guardBoot(stopping, p, rec, health)
	if stopping.Err() != nil {
		return nil // stopped before the server started
	} else if err != nil {
		return err
	}
	own := p.ownCopy(rec)
	if p.settings.Replicated {
		rec.Lineage = rec.Lineage.atBoot(own, rec.Clean)
	}
	rec.Clean, rec.StopOffset = false, 0
	if err := p.writeRecord(rec); err != nil {
		return fmt.Errorf("the data folder must be writable: %w", err)
	}

	m := newMonitor(p, health, rec, wantsAppendOnly(config), wasReplica)
	m.booted = own
	defer m.disconnect()
	server := exec.Command("valkey-server", serverArgs(args)...) //nolint:noctx // it must outlive SIGTERM
	server.Stdin = strings.NewReader(config + p.bootConfig(rec, wasReplica))
	server.Stdout, server.Stderr = os.Stdout, os.Stderr
	if err := server.Start(); err != nil {
		return fmt.Errorf("starting the server; the image must have valkey-server on its PATH: %w", err)
	}
	running, exited := context.WithCancel(context.Background())
	var exitErr error
	go func() {
		exitErr = server.Wait()
		exited()
	}()

	if p.settings.Cluster {
		go killLeakedChildren(running, p, server.Process.Pid)
	}
	m.watch(running, stopping.Done())
	health.notReady("stopping")
	if running.Err() == nil {
		offsetKnown := m.prepareStop(running)
		unsaved := p.snapshotStamp()
		if err := server.Process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		<-running.Done()
		m.record.Clean = exitErr == nil && p.settings.Volume && offsetKnown && p.snapshotStamp() != unsaved
		if err := p.writeRecord(m.record); err != nil {
			slog.Error("could not record the stop", "error", err)
		}
	}
	promoteAfterExit(p, m.record)
	if exitErr != nil {
		return fmt.Errorf("valkey-server: %w", exitErr)
	}
	return nil
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
