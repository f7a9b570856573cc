// Command kubectl-valkey shows and operates the operator's objects, and checks and migrates their manifests.
// It runs alone, or as "kubectl valkey".
package main

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/command"
)

// version is stamped at build time.
var version = "dev"

// softMemoryLimit makes the collector work harder on large input, where it would let the heap double.
const softMemoryLimit = 128 << 20

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	// client-go logs some of the errors that it also returns.
	klog.SetLogger(logr.Discard())
	os.Exit(command.Run(context.Background(), version, os.Args, os.Stdin, os.Stdout, os.Stderr))
}
