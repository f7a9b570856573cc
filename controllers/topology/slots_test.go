package topology_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/topology"
)

// bitmap is the obvious set, to compare Slots with. It is small, so that ranges often touch and overlap.
type bitmap uint64

func randomBitmap(random *rand.Rand) (b bitmap) {
	for range random.IntN(7) {
		b |= (1<<random.IntN(16) - 1) << random.IntN(64)
	}
	return b
}

// slots is the canonical form of the bitmap, with bit 0 at the given slot.
func (b bitmap) slots(base int) (s topology.Slots) {
	for i := range 64 {
		switch {
		case b>>i&1 == 0:
		case i > 0 && b>>(i-1)&1 == 1:
			s[len(s)-1].Last++
		default:
			s = append(s, topology.Range{First: base + i, Last: base + i})
		}
	}
	return s
}

func (b bitmap) highest(n int) (taken bitmap, count int) {
	for i := 63; i >= 0 && count < n; i-- {
		if b>>i&1 == 1 {
			taken, count = taken|1<<i, count+1
		}
	}
	return taken, count
}

var _ = Describe("Slots", func() {
	DescribeTable("agree with a bitmap", func(base int) {
		random := rand.New(rand.NewPCG(1, uint64(base)))
		for range 2000 {
			x, y, n := randomBitmap(random), randomBitmap(random), random.IntN(40)
			a, b := x.slots(base), y.slots(base)
			top, _ := x.highest(n)
			_, count := x.highest(64)
			parsed, err := topology.ParseSlots(b.String() + " " + a.String())
			Expect(err).NotTo(HaveOccurred())
			Expect([]any{
				a.Union(b), a.Without(b), a.Intersect(b), a.Highest(n), parsed,
				a.Overlaps(b), a.Equal(b), a.Empty(), a.Count(), a, b,
			}).To(Equal([]any{
				(x | y).slots(base), (x &^ y).slots(base), (x & y).slots(base), top.slots(base), (x | y).slots(base),
				x&y != 0, x == y, x == 0, count, x.slots(base), y.slots(base),
			}), "a = %v, b = %v, n = %d", a, b, n)
		}
	},
		Entry("at the first slots", 0),
		Entry("at the last slots", topology.SlotCount-64),
	)

	It("are shared out evenly, each slot once", func() {
		for _, parts := range []int{1, 2, 3, 7, 120, 1000, topology.SlotCount} {
			var all topology.Slots
			for part := range parts {
				share := topology.EvenShare(part, parts)
				Expect(share.Count() - topology.SlotCount/parts).To(BeElementOf(0, 1))
				Expect(all.Overlaps(share)).To(BeFalse())
				all = all.Union(share)
			}
			Expect(all).To(Equal(topology.AllSlots()))
		}
	})

	DescribeTable("refuse bad text, and name it", func(word string) {
		Expect(topology.ParseSlots("1 " + word)).Error().To(MatchError(ContainSubstring(word)))
	},
		Entry(nil, "16384"), Entry(nil, "5-4"), Entry(nil, "-1"), Entry(nil, "1-"), Entry(nil, "1-2-3"), Entry(nil, "07"), Entry(nil, "x"),
	)
})
