package nearest_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/webhooks/validation/nearest"
)

func TestNearest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Nearest")
}

var words = slices.Values([]string{"get", "set", "maxmemory", "maxmemory-clients", "maxmemory-policy"})

var _ = DescribeTable("Word", func(word, meant string) {
	best, found := nearest.Word(word, words)
	Expect(best).To(Equal(meant))
	Expect(found).To(Equal(meant != ""))
},
	Entry("forgives a dropped letter", "maxmemory-polcy", "maxmemory-policy"),
	Entry("counts a swap as one slip", "gte", "get"),
	Entry("ignores case", "SETT", "set"),
	Entry("takes the first of equals", "bet", "get"),
	Entry("allows a short word only one slip", "gxx", ""),
	Entry("offers nothing for a long word", strings.Repeat("get", 1000), ""),
)

func BenchmarkLongWord(b *testing.B) {
	word := strings.Repeat("maxmemory", 100_000)
	for b.Loop() {
		nearest.Word(word, words)
	}
}
