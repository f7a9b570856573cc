package loopback

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Log collects output. It is safe for concurrent use.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Process is a program in a process group of its own. As in a container, its children end with it.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
}

// Start runs a command with its output in log.
func Start(command *exec.Cmd, log *Log) (*Process, error) {
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, ownGroup()
	// An orphaned child holds the output open.
	command.WaitDelay = 500 * time.Millisecond
	p, started := &Process{command: command, done: make(chan struct{})}, make(chan error)
	go func() {
		// The signal for a parent's death follows the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		if started <- err; err == nil {
			_ = command.Wait() // ExitCode reports it
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Done is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the exit. A process that was killed gives 137, as a container does.
func (p *Process) ExitCode() int {
	<-p.done
	if code := p.command.ProcessState.ExitCode(); code >= 0 {
		return code
	}
	return 137
}

// Terminate sends SIGTERM to the process alone.
func (p *Process) Terminate() { p.Signal(syscall.SIGTERM) }

// Signal signals the process alone.
func (p *Process) Signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// PID is the process's ID.
func (p *Process) PID() int { return p.command.Process.Pid }

// Kill ends the process and its children, and waits for that.
func (p *Process) Kill() {
	if !p.Exited() {
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
	}
	<-p.done
}

// BuildAgent builds cmd/valkey-agent into dir, and returns its path.
func BuildAgent(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "valkey-agent")
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "valkey.io/valkey-operator/cmd/valkey-agent")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the agent: %w\n%s", err, output)
	}
	return path, nil
}
