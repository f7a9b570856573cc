//go:build e2e

package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"valkey.io/valkey-operator/test/bench/verdict"
)

// A row is one figure of the table.
type row struct {
	name, unit string
	// floor is the row that this one is a multiple of; nil if it stands alone.
	floor *row
	// target is the most that the median may be: in floors, or else in the unit. Zero means none.
	target float64
}

var (
	floorOfSix    = &row{name: "Floor: 6 bare pods", unit: "s"}
	form          = &row{name: "Form", unit: "s", floor: floorOfSix, target: 2.2}
	sixShaped     = &row{name: "Kubernetes alone: start 6 such pods", unit: "s", floor: floorOfSix}
	roll          = &row{name: "Roll every pod", unit: "s", floor: floorOfSix, target: 7}
	rollShaped    = &row{name: "Kubernetes alone: replace 6 such pods in turn", unit: "s", floor: floorOfSix}
	grow          = &row{name: "Shards 3 to 4", unit: "s", floor: floorOfSix, target: 4}
	shrink        = &row{name: "Shards 4 to 3", unit: "s", floor: floorOfSix, target: 2}
	setting       = &row{name: "Change a run-time setting, with no restart", unit: "s", floor: floorOfSix, target: 1}
	resize        = &row{name: "Change memory and CPU, with no restart and no failover", unit: "s", floor: floorOfSix, target: 1}
	rollTwelve    = &row{name: "Roll 12 shards, as a multiple of 3", unit: "s", floor: roll, target: 1.5}
	twelveShaped  = &row{name: "Kubernetes alone: replace 24 such pods, three at a time, as a multiple of 6", unit: "s", floor: rollShaped}
	admission     = &row{name: "Admission p99, 20 clients and 4 clusters", unit: "ms", target: 25}
	admissionCall = &row{name: "The same, as the API server sees the call", unit: "ms"}
	resizeShaped  = &row{name: "Kubernetes alone: resize 6 such pods", unit: "s", floor: floorOfSix}
	throughput    = &row{name: "Throughput that a server lacks against a bare one", unit: "%", target: 2}
	deletionGap   = &row{name: "Write gap when a primary's pod is deleted", unit: "s", target: 0.25}
	floorOfSixty  = &row{name: "Floor: 60 bare pods", unit: "s"}
	formTen       = &row{name: "Form ten clusters at once", unit: "s", floor: floorOfSixty, target: 2.5}
	sixtyShaped   = &row{name: "Kubernetes alone: start 60 such pods", unit: "s", floor: floorOfSixty}
	peakMemory    = &row{name: "Operator's peak RSS with 60 servers", unit: "MiB", target: 88}

	rows = []*row{
		floorOfSix, form, sixShaped, roll, rollShaped, rollTwelve, twelveShaped, grow, shrink, setting, resize, resizeShaped, deletionGap,
		floorOfSixty, formTen, sixtyShaped, peakMemory, admission, admissionCall, throughput,
	}
)

// samples holds each run's value of each row.
type samples map[*row][]float64

func (s samples) add(r *row, value float64) {
	s[r] = append(s[r], value)
	fmt.Fprintf(os.Stderr, "  %s: %s %s\n", r.name, rounded(value), r.unit)
}

func (s samples) median(r *row) float64 {
	sorted := slices.Sorted(slices.Values(s[r]))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// table is in Markdown. It leaves out the rows that were not run.
func (s samples) table() string {
	var text strings.Builder
	text.WriteString("| Scenario | Median | Range | x floor | Target |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		if len(s[r]) == 0 {
			continue
		}
		judged, unit, multiple, target := s.median(r), r.unit, "", ""
		if len(s[r.floor]) > 0 {
			judged, unit = judged/s.median(r.floor), "x"
			multiple = fmt.Sprintf("%.1f", judged)
		}
		if r.target > 0 && (r.floor == nil || multiple != "") {
			target = verdict.Target(fmt.Sprintf("%g %s", r.target, unit), judged <= r.target)
		}
		fmt.Fprintf(&text, "| %s | %s %s | %s to %s | %s | %s |\n",
			r.name, rounded(s.median(r)), r.unit, rounded(slices.Min(s[r])), rounded(slices.Max(s[r])), multiple, target)
	}
	return text.String()
}

func rounded(value float64) string {
	if math.Abs(value) < 1 {
		return fmt.Sprintf("%.2f", value)
	}
	return fmt.Sprintf("%.1f", value)
}
