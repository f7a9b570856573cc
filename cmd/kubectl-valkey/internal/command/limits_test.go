package command

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func valkeyWith(spec string) string {
	return "apiVersion: valkey.io/v1alpha2\nkind: Valkey\nmetadata: {name: v}\nspec: {replicas: 1, " + spec + "}\n"
}

func entries(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+", ", i)
	}
	return text.String()
}

var _ = DescribeTable("aliases that expand past the limit are unusable input", func(args ...string) {
	result := invoke(valkeyWith("a: &a "+strings.Repeat("x", 500_000)+", b: ["+strings.Repeat("*a,", 1000)+"]"), args...)
	Expect(result.Code).To(Equal(2))
	Expect(result.Stdout + result.Stderr).To(ContainSubstring("<stdin>:4: error: with its aliases written out"))
},
	Entry("to validate", "validate", "-f", "-"),
	Entry("as the old objects", "validate", "-f", "testdata/migrated.yaml", "--old", "-"),
	Entry("to migrate", "migrate", "-f", "-"),
)

var _ = DescribeTable("validate lists 100 errors of an object", func(spec string) {
	result := invoke(valkeyWith(spec), "validate", "-f", "-")
	Expect(result.Code).To(Equal(1))
	Expect(strings.Count(result.Stdout, ": error: ")).To(Equal(101))
	Expect(result.Stdout).To(ContainSubstring("there are more errors; correct those that are listed, and run this again [NotListed]"))
},
	Entry("from the rules", "podLabels: {"+entries(1000, "a %d: b")+"}"),
	Entry("from the types in a list", "users: [{name: a, keys: {readOnly: ["+entries(40_000, "%d")+"]}}]"),
	Entry("from the types in a map", "podLabels: {"+entries(40_000, "a%d: 1")+"}"),
	Entry("from missing fields", "containers: ["+entries(40_000, "{image: a%d}")+"]"),
	Entry("from unknown fields", entries(40_000, "a%d: 1")),
)

var _ = Describe("validate", func() {
	It("does not let warnings take the place of an error", func() {
		result := invoke(valkeyWith("image: a, podLabels: {a b: c}, config: {"+entries(500, "module.a%d: 1")+"}"), "validate", "-f", "-")
		Expect(result.Code).To(Equal(1))
		Expect(result.Stdout).To(And(ContainSubstring("[InvalidPodMetadata]"), ContainSubstring("there are more warnings")))
	})

	It("lists one error for each object once a report is long", func() {
		result := invoke(strings.Repeat(valkeyWith(entries(100, "a%d: 1"))+"---\n", 110), "validate", "-f", "-")
		Expect(result.Stdout).To(ContainSubstring("0 accepted, 110 refused"))
		Expect(strings.Count(result.Stdout, "[UnknownField]")).To(Equal(101*100 + 9))
	})

	It("refuses an object that no request can carry", func() {
		result := invoke(valkeyWith("")+"status: {message: "+strings.Repeat("x", 3<<20)+"}\n", "validate", "-f", "-")
		Expect(result.Code).To(Equal(1))
		Expect(result.Stdout).To(ContainSubstring("the API server takes at most 3145728"))
	})
})
