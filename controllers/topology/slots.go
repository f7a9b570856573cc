package topology

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// SlotCount is the number of hash slots in every cluster.
const SlotCount = 16384

// Range is a run of slots, both ends included.
type Range struct {
	First int
	Last  int
}

// Slots is a set of slots, held as sorted ranges that neither overlap nor touch.
// Its methods never change their receiver.
type Slots []Range

// AllSlots is the set of every slot.
func AllSlots() Slots { return Slots{{0, SlotCount - 1}} }

// EvenShare is the part'th of parts contiguous shares whose sizes differ by at most one.
func EvenShare(part, parts int) Slots {
	first, next := part*SlotCount/parts, (part+1)*SlotCount/parts
	if first == next {
		return nil
	}
	return Slots{{first, next - 1}}
}

// ParseSlots reads ranges such as "0-5460 9000", separated by spaces.
func ParseSlots(text string) (Slots, error) {
	var ranges Slots
	for word := range strings.FieldsSeq(text) {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, firstOK := ParseIndex(from)
		last, lastOK := ParseIndex(to)
		if !firstOK || !lastOK || first > last {
			return nil, fmt.Errorf("%q is not a slot range", word)
		}
		ranges = append(ranges, Range{first, last})
	}
	return ranges.Union(nil), nil
}

// String is the inverse of ParseSlots.
func (s Slots) String() string {
	words := make([]string, len(s))
	for i, r := range s {
		words[i] = strconv.Itoa(r.First)
		if r.Last != r.First {
			words[i] += "-" + strconv.Itoa(r.Last)
		}
	}
	return strings.Join(words, " ")
}

// Count is the number of slots.
func (s Slots) Count() int {
	n := 0
	for _, r := range s {
		n += r.Last - r.First + 1
	}
	return n
}

// Empty reports whether the set has no slot.
func (s Slots) Empty() bool { return len(s) == 0 }

// Has reports whether the set has a slot.
func (s Slots) Has(slot int) bool { return s.Overlaps(Slots{{slot, slot}}) }

// Equal reports whether both sets have the same slots.
func (s Slots) Equal(other Slots) bool { return slices.Equal(s, other) }

// Union is the slots in either set.
func (s Slots) Union(other Slots) Slots {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b Range) int { return a.First - b.First })
	var merged Slots
	for _, r := range all {
		if last := len(merged) - 1; last >= 0 && r.First <= merged[last].Last+1 {
			merged[last].Last = max(merged[last].Last, r.Last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// Without is the slots of s that other lacks.
func (s Slots) Without(other Slots) Slots {
	var rest Slots
	for _, r := range s {
		for len(other) > 0 && other[0].Last < r.First {
			other = other[1:]
		}
		for _, cut := range other {
			if cut.First > r.Last {
				break
			}
			if cut.First > r.First {
				rest = append(rest, Range{r.First, cut.First - 1})
			}
			r.First = cut.Last + 1
		}
		if r.First <= r.Last {
			rest = append(rest, r)
		}
	}
	return rest
}

// Intersect is the slots in both sets.
func (s Slots) Intersect(other Slots) Slots { return s.Without(s.Without(other)) }

// Overlaps reports whether the sets share a slot.
func (s Slots) Overlaps(other Slots) bool {
	for len(s) > 0 && len(other) > 0 {
		switch {
		case s[0].Last < other[0].First:
			s = s[1:]
		case other[0].Last < s[0].First:
			other = other[1:]
		default:
			return true
		}
	}
	return false
}

// Backward yields each slot, highest first.
func (s Slots) Backward() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range slices.Backward(s) {
			for slot := r.Last; slot >= r.First; slot-- {
				if !yield(slot) {
					return
				}
			}
		}
	}
}

// Highest is the n highest slots, or all of them if there are fewer.
func (s Slots) Highest(n int) Slots {
	var taken Slots
	for i := len(s) - 1; i >= 0 && n > 0; i-- {
		r := Range{max(s[i].First, s[i].Last-n+1), s[i].Last}
		n -= r.Last - r.First + 1
		taken = append(taken, r)
	}
	slices.Reverse(taken)
	return taken
}
