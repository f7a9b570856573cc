//go:build e2e

// Command converge times the operator against the floor that Kubernetes sets, on localkube.
// Run it with `make bench`. The method is in docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/onsi/gomega"
)

// failure is a check that did not hold. It ends the benchmark, after the clean-up.
type failure string

func main() {
	runs := flag.Int("runs", 5, "how many times to run each scenario")
	only := flag.String("only", "", "run one group of scenarios: one or ten")
	trace := flag.Bool("trace", false, "print each change of a cluster's status and of its pods, with its time")
	flag.Parse()
	if *runs < 1 || !slices.Contains([]string{"", "one", "ten"}, *only) || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	gomega.RegisterFailHandler(func(message string, _ ...int) { panic(failure(strings.TrimSpace(message))) })
	gomega.SetDefaultEventuallyTimeout(5 * time.Minute)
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

	s := openSite(*trace)
	defer s.close()
	taken := samples{}
	// Each floor is taken beside the scenarios that it is compared with, so that a drift of the machine touches both.
	for run := range *runs {
		fmt.Fprintf(os.Stderr, "Run %d of %d\n", run+1, *runs)
		if *only != "ten" {
			taken.add(floorOfSix, s.floor(6).Seconds())
			s.oneCluster(taken)
		}
		if *only != "one" {
			taken.add(floorOfSixty, s.floor(60).Seconds())
			s.tenClusters(taken)
		}
	}
	fmt.Print(taken.table())
}
