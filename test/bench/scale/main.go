//go:build e2e

// Command scale measures the real operator on a bare API server, with its pods as processes on loopback.
// Run it with `make bench-scale`. The method is in docs/reference/performance.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/test/bench/verdict"
)

var (
	// ctx ends on a signal, which fails the next check, so that the API server is stopped too.
	ctx, _ = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)

	managerPath = flag.String("manager", "bin/manager", "the operator's program")
	idleTime    = flag.Duration("idle", time.Minute, "how long to watch an idle fleet; a resync takes a minute")
)

// A part has an API server and an operator of its own, and prints its figures.
type part struct {
	name string
	run  func()
}

var parts = []part{
	{"24-small", shape{clusters: 4, shards: 3}.measure},
	{"24-large", shape{clusters: 1, shards: 12}.measure},
	{"240-small", shape{clusters: 40, shards: 3}.measure},
	{"240-large", shape{clusters: 4, shards: 30}.measure},
	{"unrelated", measureUnrelated},
	{"migration", measureMigration},
}

func main() {
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	only := flag.String("only", strings.Join(all, ","), "the parts to run")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	if flag.NArg() > 0 || slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(all, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	ctrl.SetLogger(logr.Discard())
	verdict.Run(func() {
		for _, p := range parts {
			if slices.Contains(chosen, p.name) {
				fmt.Println(p.name)
				p.run()
			}
		}
	})
}

func figure(name, format string, args ...any) {
	fmt.Printf("  %-38s %s\n", name, fmt.Sprintf(format, args...))
}
