// Package supervisor runs valkey-server in a pod. It watches the server, its files and its peers, and acts as package decide says.
package supervisor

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
	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
)

// afterExitBudget bounds the attempt to promote a replica once the server has gone.
const afterExitBudget = 3 * time.Second

// Run runs one life of the server. The agent exits with it, so that the kubelet
// counts restarts and backs off as it would without an agent.
func Run(stopping context.Context, opts Options, args []string) error {
	p, health := &pod{Options: opts}, newHealth()
	if err := p.load(); err != nil {
		return err
	}
	closeProbes, err := serveProbes(stopping, p, health)
	if err != nil {
		return err
	}
	defer closeProbes()

	err = runServer(stopping, p, health, args, decide.Damage{})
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
func prepareBoot(stopping context.Context, p *pod, health *health, damaged decide.Damage) (*monitor, string, error) {
	config, err := p.mountedConfig()
	if err != nil {
		return nil, "", err
	}
	rec, used, err := p.openData(wantsAppendOnly(config))
	if err != nil {
		return nil, "", err
	}
	files := p.files()
	hadAppendOnly, rec := rec.AppendOnly && !files.AppendOnlyAbandoned, rec.ChooseFile(files)
	wasReplica, err := guardBoot(stopping, p, rec, health)
	if err != nil {
		return nil, "", err
	}
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it no power cut is noticed
	own := rec.OwnCopy(files)
	var beforeBoot *decide.Record
	if used {
		beforeBoot = new(rec)
	}
	rec = rec.AtBoot(p.settings.Mode(), own, string(bootID))
	// These go first, since they may be what fills the volume. Those in aofDir show an abandoned append-only file, and so stay until the record does.
	p.removeTemporaryFiles("temp-*.rdb", "temp-rewriteaof-*.aof", nodesFile+".tmp-*")
	if err := p.writeRecord(rec); err != nil {
		return nil, "", fmt.Errorf("the data folder must be writable: %w", err)
	}
	p.removeTemporaryFiles(aofDir + "/temp-*")

	report := decide.BootReport(used, own, damaged)
	m := &monitor{
		pod: p, health: health, record: rec, beforeBoot: beforeBoot, damaged: damaged, report: report, reported: report, replicationHeld: wasReplica,
		startAppendOnly: (wantsAppendOnly(config) || hadAppendOnly) && !rec.AppendOnly, history: decide.HistoryTracker{Booted: own},
	}
	m.loadedTLS, _ = p.serverTLS() // the server reports an unreadable certificate better
	if m.users, err = p.prepareUsers(rec); err != nil {
		return nil, "", err
	}
	return m, config + p.bootConfig(rec, wasReplica, m.users, m.report), nil
}

// runServer returns errDamaged if the server could not load its files.
func runServer(stopping context.Context, p *pod, health *health, args []string, damaged decide.Damage) error {
	m, config, err := prepareBoot(stopping, p, health, damaged)
	if stopping.Err() != nil {
		return nil // stopped before the server started
	} else if err != nil {
		return err
	}
	defer disconnect(&m.conn)
	m.damage, m.splitter = &damageWatch{}, &splitter{pod: p}
	if err := m.splitter.listen(stopping); err != nil {
		return err
	}
	defer m.splitter.finish()
	// With "-" the server reads its config from standard input, and then the user's arguments.
	server := exec.Command("valkey-server", append([]string{"-"}, agent.OwnArguments(args)...)...) //nolint:noctx // it must outlive SIGTERM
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
	m.memory, m.busy = &memoryWatch{server: server.Process.Pid}, &busyWatch{server: server.Process.Pid, silent: time.NewTimer(busyAfter)}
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
		if exitErr == nil && p.settings.Volume && offsetKnown && p.snapshotStamp() != unsaved {
			m.record = m.record.Saved(p.settings.Mode(), m.report)
		}
		if err := p.writeRecord(m.record); err != nil {
			slog.Error("could not record the stop", "error", err)
		}
		m.finishRelay()
	}
	if exitErr != nil && m.damage.seen.Load() && !m.damage.loaded.Load() {
		return fmt.Errorf("%w, as the server's log shows", errDamaged)
	}
	if !m.damage.loaded.Load() && server.ProcessState.Exited() && !damaged.SetAside {
		// It ended of its own accord before it served, so it lost no write, and the next start must not report one.
		if err := p.restoreRecord(m.beforeBoot); err != nil {
			slog.Error("could not restore the record", "error", err)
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
