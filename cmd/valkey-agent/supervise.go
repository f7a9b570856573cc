package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"valkey.io/valkey-operator/api/agent"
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

	err = runServer(stopping, p, health, args, damage{})
	if !errors.Is(err, errDamaged) {
		return err
	}
	damaged, err := p.replaceDamaged(stopping, health, err)
	if stopping.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	return runServer(stopping, p, health, args, damaged)
}

// prepareBoot settles what the server will load and as what it will start. It returns the server's monitor and its whole config.
func prepareBoot(stopping context.Context, p *pod, health *health, damaged damage) (*monitor, string, error) {
	config, err := p.mountedConfig()
	if err != nil {
		return nil, "", err
	}
	rec, used, err := p.openData(wantsAppendOnly(config))
	if err != nil {
		return nil, "", err
	}
	hadAppendOnly := rec.AppendOnly && !p.appendOnlyAbandoned()
	rec.AppendOnly = hadAppendOnly && !p.resumesFromSnapshot(rec)
	wasReplica, err := guardBoot(stopping, p, rec, health)
	if err != nil {
		return nil, "", err
	}
	own := p.ownCopy(rec)
	if p.settings.Mode() == agent.ModeReplication {
		rec.Lineage = rec.Lineage.atBoot(own, rec.Clean)
	}
	rec.Clean, rec.StopOffset = false, 0
	// Snapshots first, since they may be what fills the volume. The others tell of an abandoned append-only file until the record does.
	p.removeTemporaryFiles("temp-*.rdb", "temp-rewriteaof-*.aof", nodesFile+".tmp-*")
	if err := p.writeRecord(rec); err != nil {
		return nil, "", fmt.Errorf("the data folder must be writable: %w", err)
	}
	p.removeTemporaryFiles(aofDir + "/temp-*")

	m := newMonitor(p, health, rec, wantsAppendOnly(config) || hadAppendOnly, wasReplica)
	m.booted, m.damaged = own, damaged
	m.report = agent.Report{Behind: damaged.setAside || (used && !own.complete), LostNewest: damaged.lostNewest}
	m.reported = m.report
	if m.users, err = p.prepareUsers(rec); err != nil {
		return nil, "", err
	}
	return m, config + p.bootConfig(rec, wasReplica, m.users, m.report), nil
}

// runServer returns errDamaged if the server could not load its files.
func runServer(stopping context.Context, p *pod, health *health, args []string, damaged damage) error {
	m, config, err := prepareBoot(stopping, p, health, damaged)
	if stopping.Err() != nil {
		return nil // stopped before the server started
	} else if err != nil {
		return err
	}
	defer m.disconnect()
	m.damage = &damageWatch{}
	server := exec.Command("valkey-server", serverArgs(args)...) //nolint:noctx // it must outlive SIGTERM
	server.Stdin = strings.NewReader(config)
	server.Stdout = io.MultiWriter(m.damage, os.Stdout)
	// A fork that outlives the server keeps the pipe open.
	server.Stderr, server.WaitDelay = server.Stdout, 50*time.Millisecond
	if err := server.Start(); err != nil {
		return fmt.Errorf("starting the server; the image must have valkey-server on its PATH: %w", err)
	}
	running, exited := context.WithCancel(context.Background())
	var exitErr error
	go func() {
		if err := server.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			exitErr = err
		}
		exited()
	}()
	m.memory, m.busy = &memoryWatch{server: server.Process.Pid}, newBusyWatch(server.Process.Pid)
	m.memory.pod.Store(new(*p))
	go m.memory.run(running)
	go m.busy.run(running)
	if p.settings.Mode() == agent.ModeCluster {
		go killLeakedChildren(running, &m.memory.pod, server.Process.Pid)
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
	if exitErr != nil && m.damage.seen.Load() && !m.damage.loaded.Load() {
		return fmt.Errorf("%w, as the server's log shows", errDamaged)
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
