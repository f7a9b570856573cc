// Command valkey-agent runs valkey-server as its child and does, inside the pod, what cannot
// wait for a controller: it keeps an emptied primary from wiping its replicas, hands the
// shard over on SIGTERM, and serves the probes. It needs no Kubernetes credentials.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/cmd/internal/install"
	"valkey.io/valkey-operator/cmd/valkey-agent/internal/supervisor"
)

const usage = `usage:
  valkey-agent run [FLAGS] [-- SERVER ARGS]   run valkey-server under the agent
  valkey-agent install DIR                    copy this program into DIR
  valkey-agent resume                         let a former primary start without hearing from its replicas`

func main() {
	// It does one thing at a time, and every idle thread that a poll wakes costs the pod CPU.
	runtime.GOMAXPROCS(1)
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stdout, nil)).With("from", "valkey-agent"))
	if err := dispatch(os.Args[1:]); err != nil {
		slog.Error(err.Error())
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	switch {
	case len(args) >= 1 && args[0] == "run":
		return run(args[1:])
	case len(args) == 2 && args[0] == "install":
		return install.Self(filepath.Join(args[1], agent.AgentFile))
	case len(args) == 1 && args[0] == "resume":
		return os.WriteFile(filepath.Join(agent.RunDir, agent.ResumeFile), nil, 0o600)
	}
	return errors.New(usage)
}

func run(args []string) error {
	opts := supervisor.Options{IP: os.Getenv(agent.PodIPVariable)}
	flags := flag.NewFlagSet("run", flag.ExitOnError)
	flags.DurationVar(&opts.GracePeriod, "grace-period", 30*time.Second, "the pod's termination grace period")
	flags.BoolVar(&opts.AllowPlaintext, agent.FlagAllowPlaintext, false, "take clients with and without TLS on the client port")
	flags.StringVar(&opts.Root, "root", "/", "the folder that holds the mounts, to run outside a container")
	flags.BoolVar(&opts.BindOwnIP, "bind-pod-ip", false, "listen on the pod's address only, to share a network with other servers")
	_ = flags.Parse(args) // it exits on an error
	if opts.IP == "" {
		return fmt.Errorf("the environment variable %s must hold the pod's address", agent.PodIPVariable)
	}
	stopping, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return supervisor.Run(stopping, opts, flags.Args())
}
