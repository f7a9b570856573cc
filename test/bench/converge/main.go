//go:build e2e

// Command converge times the operator against the floor that Kubernetes sets, on localkube.
// Run it with `make bench`. The method is in docs/reference/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"valkey.io/valkey-operator/test/bench/verdict"
)

func main() {
	runs := flag.Int("runs", 5, "how many times to run each scenario")
	only := flag.String("only", "", "run one group of scenarios: one, ten or load")
	trace := flag.Bool("trace", false, "print each change of a cluster's status and of its pods, with its time")
	flag.Parse()
	if *runs < 1 || !slices.Contains([]string{"", "one", "ten", "load"}, *only) || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	verdict.Run(func() { measure(*runs, *only, *trace) })
}

func measure(runs int, only string, trace bool) {
	s := openSite(trace)
	defer s.close()
	taken := samples{}
	// Each floor is taken beside the scenarios that it is compared with, so that a drift of the machine touches both.
	for run := range runs {
		fmt.Fprintf(os.Stderr, "Run %d of %d\n", run+1, runs)
		if only == "" || only == "one" {
			taken.add(floorOfSix, s.floor(6).Seconds())
			s.oneCluster(taken)
			s.resizeCluster(taken)
			s.twelveShards(taken)
			taken.add(rollShaped, s.rollShaped(6, 1).Seconds())
			taken.add(twelveShaped, s.rollShaped(24, 3).Seconds())
		}
		if only == "" || only == "ten" {
			taken.add(floorOfSixty, s.floor(60).Seconds())
			s.tenClusters(taken)
			taken.add(sixtyShaped, s.formShaped(60).Seconds())
		}
		if only == "" || only == "load" {
			taken.add(admission, s.admissionP99())
			taken.add(throughput, s.throughputLacking())
		}
	}
	fmt.Print(taken.table())
}
