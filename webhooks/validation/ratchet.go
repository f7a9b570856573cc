package validation

import (
	"cmp"
	"slices"

	"valkey.io/valkey-operator/webhooks/validation/fault"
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

// rule judges a write of a T. On create, before is nil.
type rule[T any] struct {
	Rule
	judge func(before, after *T) (brought, stored fault.List)
}

// refuse makes a rule of a check on one state. The check needs no care for stored objects: the ratchet has that.
func refuse[T any](name string, check func(*T, *fault.List)) rule[T] {
	return rule[T]{Rule{Name: name}, func(before, after *T) (found, stored fault.List) {
		if check(after, &found); before == nil || len(found) == 0 {
			return found, nil
		}
		check(before, &stored)
		return ratchet(stored, found)
	}}
}

// refuseChange makes a rule of a check on an update. The check must find nothing where the two states are equal.
func refuseChange[T any](name string, check func(before, after *T, faults *fault.List)) rule[T] {
	return rule[T]{Rule{Name: name}, func(before, after *T) (found, _ fault.List) {
		if before != nil {
			check(before, after, &found)
		}
		return found, nil
	}}
}

// warn gives a warning once, on the write that brings its cause.
func warn[T any](name string, check func(*T, *fault.List)) rule[T] {
	return rule[T]{Rule{Name: name, Warning: true}, refuse(name, check).judge}
}

// warnChange gives a warning about an update.
func warnChange[T any](name string, check func(before, after *T, faults *fault.List)) rule[T] {
	return rule[T]{Rule{Name: name, Warning: true}, refuseChange(name, check).judge}
}

// remind gives a warning on every write.
func remind[T any](name string, check func(*T, *fault.List)) rule[T] {
	r := warn(name, check)
	return rule[T]{r.Rule, func(_, after *T) (_, _ fault.List) { return r.judge(nil, after) }}
}

// ruleSet holds rules about a T, in the order in which their faults are reported.
type ruleSet[T any] []rule[T]

// judge runs every rule. Where the object has no T, after is nil and nothing is found.
func (s ruleSet[T]) judge(before, after *T) (verdict Verdict) {
	if after == nil {
		return verdict
	}
	for _, r := range s {
		if brought, stored := r.judge(before, after); r.Warning {
			verdict.add(Verdict{Warnings: r.named(brought)})
		} else {
			verdict.add(Verdict{Refused: r.named(brought), Tolerated: r.named(stored)})
		}
	}
	return verdict
}

func (s ruleSet[T]) list() (all []Rule) {
	for _, r := range s {
		all = append(all, r.Rule)
	}
	return all
}

func (r Rule) named(faults []Fault) []Fault {
	for i := range faults {
		faults[i].Rule = r.Name
	}
	return faults
}

// ratchet lets each stored fault excuse one found fault that is the same and no worse.
func ratchet(stored, found []Fault) (refused, tolerated []Fault) {
	excuses := map[string][]int64{}
	// A found fault takes the smallest stored Excess that covers it, so that a larger one is left for another.
	slices.SortStableFunc(stored, func(a, b Fault) int { return cmp.Compare(a.Excess, b.Excess) })
	for _, f := range stored {
		key := f.Key()
		excuses[key] = append(excuses[key], f.Excess)
	}
	for _, f := range found {
		key := f.Key()
		left := excuses[key]
		i, _ := slices.BinarySearch(left, f.Excess)
		if i == len(left) {
			refused = append(refused, f)
			continue
		}
		copy(left[1:], left[:i])
		excuses[key] = left[1:]
		tolerated = append(tolerated, f)
	}
	return refused, tolerated
}
