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
	object   []rule[T]
	change   []changeRule[T]
	warnings []rule[T]
}

// judge runs every rule. On create, before is nil.
func (s ruleSet[T]) judge(before, after *T) Verdict {
	verdict := Verdict{Refused: check(s.object, after), Warnings: check(s.warnings, after)}
	if before == nil {
		return verdict
	}
	verdict.Refused, verdict.Tolerated = ratchet(check(s.object, before), verdict.Refused)
	for _, r := range s.change {
		verdict.Refused = append(verdict.Refused, named(r.name, r.check(before, after))...)
	}
	return verdict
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
	// Mildest first, so that a grave stored fault is not used up on a mild one.
	slices.SortStableFunc(stored, func(a, b Fault) int { return cmp.Compare(a.excess, b.excess) })
	for _, fault := range found {
		i := slices.IndexFunc(stored, func(old Fault) bool { return fault.excess <= old.excess && fault.sameAs(old) })
		if i < 0 {
			refused = append(refused, fault)
			continue
		}
		stored = slices.Delete(stored, i, i+1)
		tolerated = append(tolerated, fault)
	}
	return refused, tolerated
}
