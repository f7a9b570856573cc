// Command replay runs seeds of the simulator. It prints each violation, or the trace of one seed.
//
//	go run ./test/sim/replay -seeds 20000
//	go run ./test/sim/replay -kind Valkey -trace 17
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"valkey.io/valkey-operator/test/sim"
)

func main() {
	first := flag.Uint64("first", 1, "the first seed")
	seeds := flag.Uint64("seeds", 1000, "how many seeds to run")
	trace := flag.Uint64("trace", 0, "print the story of this one seed")
	until := flag.String("until", "", "stop at the first violation of this rule")
	event := flag.String("event", "", "print each seed that has this event")
	kind := flag.String("kind", "ValkeyCluster", "ValkeyCluster or Valkey")
	flag.Parse()
	run, tell := sim.Run, sim.Trace
	if *kind == "Valkey" {
		run, tell = sim.RunInstance, sim.TraceInstance
	} else if *kind != "ValkeyCluster" {
		fmt.Fprintf(os.Stderr, "-kind is %q; use ValkeyCluster or Valkey\n", *kind)
		os.Exit(2)
	}
	if *trace != 0 {
		fmt.Print(tell(*trace))
		return
	}
	tally, violations := sim.Tally{}, 0
	for seed := *first; seed < *first+*seeds; seed++ {
		before := tally[*event]
		violation := run(seed, tally)
		if tally[*event] > before {
			fmt.Printf("seed %d: %s\n", seed, *event)
		}
		if violation != nil {
			fmt.Println(violation)
			if violations++; string(violation.Rule) == *until {
				os.Exit(1)
			}
		}
	}
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(tally)) {
		counts = append(counts, fmt.Sprintf("%s %d", kind, tally[kind]))
	}
	fmt.Printf("%d seeds, %d violations; %s\n", *seeds, violations, strings.Join(counts, ", "))
	os.Exit(min(violations, 1))
}
