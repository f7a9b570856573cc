package rules

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/webhooks/validation"
)

func TestRules(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Page of rules")
}

var _ = Describe("The page of rules", func() {
	var sections []section
	BeforeEach(func() { Expect(yaml.UnmarshalStrict(examples, &sections)).To(Succeed()) })

	It("has examples that draw the same rule on a Valkey, in words that suit it", func() {
		tried := 0
		for _, section := range sections {
			for _, entry := range section.Rules {
				if entry.Kind != "" || entry.Version != "" || entry.ClusterOnly {
					continue
				}
				entry.Kind, entry.Spec = "Valkey", "replicas: 1, "+entry.Spec
				if entry.Old != nil {
					entry.Old = new("replicas: 1, " + *entry.Old)
				}
				fault, err := entry.run()
				Expect(err).NotTo(HaveOccurred(), entry.Rule)
				// These name an API field, a default domain or the other kind.
				names := strings.NewReplacer("spread.shard", "", "cluster.local", "", "ValkeyCluster", "", "keep Cluster", "")
				Expect(names.Replace(fault.Detail)).NotTo(MatchRegexp("(?i)shard|slot|cluster"), entry.Rule)
				tried++
			}
		}
		Expect(tried).To(BeNumerically(">", 45))
	})

	It("shows every rule once, and the warnings under their own title", func() {
		var shown []validation.Rule
		for _, section := range sections {
			for _, entry := range section.Rules {
				shown = append(shown, validation.Rule{Name: entry.Rule, Warning: section.Title == "Warnings"})
			}
		}
		Expect(shown).To(ConsistOf(validation.Rules()), "each rule needs one example in examples.yaml")
	})

	It("is current", func() {
		written, err := os.ReadFile("../../../../docs/reference/rules.md")
		Expect(err).NotTo(HaveOccurred())
		Expect(Page()).To(Equal(string(written)), "run: make generate")
	})

	DescribeTable("is not written with an example", func(e example, says string) {
		Expect(e.run()).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry("that draws nothing", example{Rule: "InvalidName"}, "must draw that rule"),
		Entry("that breaks a second rule", example{Rule: "InvalidName", Name: "a.b", Spec: "image: A"}, "spec.image"),
		Entry("that is no YAML", example{Rule: "InvalidName", Spec: "["}, "yaml"),
	)
})
