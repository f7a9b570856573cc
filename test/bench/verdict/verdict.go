//go:build e2e

// Package verdict lets a benchmark program state its checks in Gomega, and end cleanly when one fails.
package verdict

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/onsi/gomega"
)

type failure string

// Run runs a benchmark. If a check on its goroutine fails, its deferred calls run and the program exits with 1.
func Run(benchmark func()) {
	gomega.RegisterFailHandler(func(message string, _ ...int) { panic(failure(strings.TrimSpace(message))) })
	gomega.SetDefaultEventuallyTimeout(10 * time.Minute)
	gomega.EnforceDefaultTimeoutsWhenUsingContexts()
	gomega.SetDefaultEventuallyPollingInterval(20 * time.Millisecond)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			fmt.Fprintln(os.Stderr, "FAILED:", cause)
			os.Exit(1)
		default:
			panic(cause)
		}
	}()
	benchmark()
}

// Target words whether a figure is within its target. A miss does not fail the run, since it may be the machine's.
func Target(target string, met bool) string {
	if met {
		return target + ", met"
	}
	return target + ", MISSED"
}

// Check fails on an error.
func Check(err error) { gomega.Expect(err).NotTo(gomega.HaveOccurred()) }

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
