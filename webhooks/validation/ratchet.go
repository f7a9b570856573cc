package validation

import (
	"cmp"
	"slices"
)

// Verdict is what the rules say about one write.
type Verdict struct {
	// Refused are the faults that the write introduces or worsens. It passes only if there are none.
	Refused []Fault
	// Tolerated are the faults that the stored object has too, and no less.
	Tolerated []Fault
	// Warnings are about settings that are valid but deprecated or risky.
	Warnings []Fault
}

func (v *Verdict) add(other Verdict) {
	v.Refused = append(v.Refused, other.Refused...)
	v.Tolerated = append(v.Tolerated, other.Tolerated...)
	v.Warnings = append(v.Warnings, other.Warnings...)
}

// rule judges one state of a T. It needs no care for stored objects: the ratchet has that.
type rule[T any] struct {
	name  string
	check func(*T) []Fault
}

// changeRule judges the step from a stored T to a new one. It finds nothing where the two are equal.
type changeRule[T any] struct {
	name  string
	check func(before, after *T) []Fault
}

// ruleSet holds every rule about a T.
type ruleSet[T any] struct {
	object []rule[T]
	change []changeRule[T]
	// warnings are given once, on the write that brings their cause. Reminders are given on every write.
	warnings, reminders []rule[T]
	changeWarnings      []changeRule[T]
}

// judge runs every rule. On create, before is nil.
func (s ruleSet[T]) judge(before, after *T) Verdict {
	verdict := Verdict{Refused: check(s.object, after), Warnings: check(s.warnings, after)}
	if before != nil {
		if len(verdict.Refused) > 0 {
			verdict.Refused, verdict.Tolerated = ratchet(check(s.object, before), verdict.Refused)
		}
		if len(verdict.Warnings) > 0 {
			verdict.Warnings, _ = ratchet(check(s.warnings, before), verdict.Warnings)
		}
		verdict.Refused = append(verdict.Refused, checkChange(s.change, before, after)...)
		verdict.Warnings = append(verdict.Warnings, checkChange(s.changeWarnings, before, after)...)
	}
	verdict.Warnings = append(verdict.Warnings, check(s.reminders, after)...)
	return verdict
}

func (s ruleSet[T]) list() []Rule {
	var all []Rule
	for i, r := range slices.Concat(s.object, s.warnings, s.reminders) {
		all = append(all, Rule{Name: r.name, Warning: i >= len(s.object)})
	}
	for i, r := range slices.Concat(s.change, s.changeWarnings) {
		all = append(all, Rule{Name: r.name, Warning: i >= len(s.change)})
	}
	return all
}

func checkChange[T any](rules []changeRule[T], before, after *T) []Fault {
	var faults []Fault
	for _, r := range rules {
		faults = append(faults, named(r.name, r.check(before, after))...)
	}
	return faults
}

func check[T any](rules []rule[T], subject *T) []Fault {
	var faults []Fault
	for _, r := range rules {
		faults = append(faults, named(r.name, r.check(subject))...)
	}
	return faults
}

func named(name string, faults []Fault) []Fault {
	for i := range faults {
		faults[i].Rule = name
	}
	return faults
}

// ratchet lets each stored fault excuse one found fault that is the same and no worse.
func ratchet(stored, found []Fault) (refused, tolerated []Fault) {
	excuses := map[faultKey][]int64{}
	// Mildest first, so that a grave stored fault is not used up on a mild one.
	slices.SortStableFunc(stored, func(a, b Fault) int { return cmp.Compare(a.excess, b.excess) })
	for _, fault := range stored {
		key := fault.key()
		excuses[key] = append(excuses[key], fault.excess)
	}
	for _, fault := range found {
		key := fault.key()
		left := excuses[key]
		i, _ := slices.BinarySearch(left, fault.excess)
		if i == len(left) {
			refused = append(refused, fault)
			continue
		}
		copy(left[1:], left[:i])
		excuses[key] = left[1:]
		tolerated = append(tolerated, fault)
	}
	return refused, tolerated
}
