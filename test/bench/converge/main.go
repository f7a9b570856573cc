//go:build e2e

// Command converge times the operator against the floor that Kubernetes sets, on localkube.
// Run it with `make bench`. The method is in docs/reference/performance.md.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"

	"valkey.io/valkey-operator/test/bench/verdict"
)

// scenarios are in order. Each floor is taken beside what it is compared with, so that a drift of the machine touches both.
var scenarios = []struct {
	name string
	run  func(*site, samples)
}{
	{"floor", func(s *site, taken samples) { taken.add(floorOfSix, s.floor(6).Seconds()) }},
	{"alone-start", func(s *site, taken samples) { taken.add(sixShaped, s.formShaped(6).Seconds()) }},
	{"one", (*site).oneCluster},
	{"resize", (*site).resizeCluster},
	{"alone-resize", func(s *site, taken samples) { taken.add(resizeShaped, s.resizeShaped().Seconds()) }},
	{"twelve", (*site).twelveShards},
	{"alone-6", func(s *site, taken samples) { taken.add(rollShaped, s.rollShaped(6, 1).Seconds()) }},
	{"alone-24", func(s *site, taken samples) { taken.add(twelveShaped, s.rollShaped(24, 3).Seconds()) }},
	{"floor-60", func(s *site, taken samples) { taken.add(floorOfSixty, s.floor(60).Seconds()) }},
	{"ten", (*site).tenClusters},
	{"alone-60", func(s *site, taken samples) { taken.add(sixtyShaped, s.formShaped(60).Seconds()) }},
	{"admission", (*site).admit},
	{"throughput", func(s *site, taken samples) { taken.add(throughput, s.throughputLacking()) }},
}

func main() {
	runs := flag.Int("runs", 5, "how many times to run each scenario")
	only := flag.String("only", ".*", "a regular expression for the whole names of the scenarios to run")
	trace := flag.Bool("trace", false, "print each change of a cluster's status and of its pods, with its time")
	flag.Parse()
	chosen, err := regexp.Compile("^(" + *only + ")$")
	if *runs < 1 || err != nil || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	verdict.Run(func() { measure(*runs, chosen, *trace) })
}

func measure(runs int, chosen *regexp.Regexp, trace bool) {
	s := openSite(trace)
	defer s.close()
	taken := samples{}
	for run := range runs {
		fmt.Fprintf(os.Stderr, "Run %d of %d\n", run+1, runs)
		for _, scenario := range scenarios {
			if chosen.MatchString(scenario.name) {
				scenario.run(s, taken)
			}
		}
	}
	fmt.Print(taken.table())
}
