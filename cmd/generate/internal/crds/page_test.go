package crds

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func TestReference(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "API reference")
}

var _ = Describe("the page", func() {
	var text string
	BeforeEach(func() {
		var err error
		text, err = Page()
		Expect(err).NotTo(HaveOccurred())
	})

	It("has exactly one heading for each of its links", func() {
		links := regexp.MustCompile(`\[(\w+)\]\(#`).FindAllStringSubmatch(text, -1)
		Expect(links).NotTo(BeEmpty())
		for _, link := range links {
			Expect(strings.Count(text, "# "+link[1]+"\n")).To(Equal(1), link[1])
		}
	})

	It("keeps three cells in every row", func() {
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "|") {
				Expect(strings.Count(line, "|")-strings.Count(line, `\|`)).To(Equal(4), line)
			}
		}
	})

	It("gives what the schema demands", func() {
		Expect(text).To(MatchRegexp("`shards` \\| integer \\|.*\\*\\*Required.\\*\\* Range: 1 or more\\."))
		Expect(text).To(MatchRegexp("`reclaimPolicy` .* One of `Retain`, `Delete`. Default: `Retain`."))
	})

	It("names Kubernetes' types without expanding them, and lists shared fields once", func() {
		Expect(text).To(ContainSubstring("list of *Kubernetes* Container"))
		Expect(text).NotTo(ContainSubstring("livenessProbe"))
		Expect(strings.Count(text, "| `podSecurityContext` |")).To(Equal(1))
	})
})

var _ = DescribeTable("a field that cannot be described", func(object schema, says string) {
	_, err := (&page{}).table(reflect.TypeFor[v1alpha2.SpreadRule](), object)
	Expect(err).To(MatchError(ContainSubstring(says)))
},
	Entry("is not in the CRD", schema{}, "the CRD lacks SpreadRule.Mode"),
	Entry("has no comment", schema{Properties: map[string]schema{"mode": {}}}, "give it a doc comment"),
)
