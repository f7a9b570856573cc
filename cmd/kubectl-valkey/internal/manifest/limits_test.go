package manifest_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

// aliased is a value of size bytes, and count aliases of it.
func aliased(size, count int) string {
	return "a: &a " + strings.Repeat("x", size) + "\nb: [" + strings.Repeat("*a,", count) + "]\n"
}

func doubling(levels int) string {
	text := "a0: &a0 [x]\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

var _ = DescribeTable("input past a limit is refused before it fills the memory", func(text func() string, line int, says string) {
	data := []byte(text())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	file := manifest.Parse("f", data)
	runtime.ReadMemStats(&after)
	Expect(file.Problems).To(ConsistOf(And(HaveField("Message", ContainSubstring(says)), HaveField("Line", line))))
	Expect(file.Documents).To(BeEmpty())
	Expect(after.TotalAlloc-before.TotalAlloc).To(BeNumerically("<", 768<<20), "all that was allocated, freed or not")
},
	Entry("a large file", func() string { return strings.Repeat("x", 16<<20+1) }, 0, "limit of 16 MiB, so"),
	Entry("many lines", func() string { return strings.Repeat("\n", 1_000_001) }, 0, "limit of 1000000 lines"),
	Entry("many YAML documents", func() string { return strings.Repeat("a: 1\n---\n", 400_000) }, 0, "limit of 10000 documents"),
	Entry("many JSON documents", func() string { return strings.Repeat("{}", 8_000_000) }, 0, "limit of 10000 documents"),
	Entry("many list items", func() string { return "kind: List\nitems: [" + strings.Repeat("1,", 10_000) + "]" }, 0, "limit of 10000 documents"),
	Entry("many values in all", func() string { return strings.Repeat("a: '"+strings.Repeat(",", 140_000)+"'\n---\n", 4) }, 0, "limit of 500000 values"),
	Entry("a large document", func() string { return "a: " + strings.Repeat("x", 4<<20) }, 1, "limit of 4 MiB; split it"),
	Entry("text that JSON escapes", func() string { return "a: x" + strings.Repeat("<", 1<<20) }, 1, "limit of 4 MiB"),
	Entry("a dense document", func() string { return "a: {" + strings.Repeat("a,", 2_000_000) + "}" }, 1, "limit of 150000 values"),
	Entry("dense JSON", func() string { return `{"a": [` + strings.Repeat("1,", 2_000_000) + "1]}" }, 1, "limit of 150000 values"),
	Entry("deep nesting", func() string { return "a: " + strings.Repeat("[", 201) + strings.Repeat("]", 201) }, 1, "limit of 200 levels"),
	Entry("aliases of a long value", func() string { return head + aliased(500_000, 100_000) }, 4, "aliases written out, this document has more than the limit of 4 MiB"),
	Entry("aliases of aliases", func() string { return doubling(100) }, 16, "limit of 150000 values"),
	Entry("merge keys", func() string {
		return "a: &a {k: " + strings.Repeat("x", 1<<20) + "}\nb:\n" + strings.Repeat("- <<: *a\n", 5000)
	}, 6, "limit of 4 MiB"),
	Entry("aliases in many documents", func() string { return strings.Repeat(aliased(10_000, 400)+"---\n", 80) }, 0, "limit of 16 MiB with its aliases"),
	Entry("aliases above a fault, whose line is searched for", func() string { return aliased(500_000, 10_000) + "c: *absent\n" }, 3, "unknown anchor"),
	Entry("an alias inside its anchor", func() string { return "a: &a [*a]\n" }, 1, "contains itself"),
)

var _ = Describe("the limits", func() {
	It("leave room for aliases, and for the largest object that is stored", func() {
		file := manifest.Parse("f", []byte(head+aliased(1000, 3000)))
		Expect(file.Problems).To(BeEmpty())
		Expect(file.Documents[0].Objects[0].Content["b"]).To(HaveLen(3000))
	})

	It("keep the line of a fault in a document with aliases", func() {
		Expect(manifest.Parse("f", []byte(aliased(1, 1)+"spec:\n    a: {}\n  b: 1\nc: 1\n")).Problems).To(ConsistOf(HaveField("Line", 5)))
	})

	It("end a pipe that never does", func() {
		Expect(manifest.Load([]string{manifest.Stdin}, false, rand.Reader).Problems).To(ConsistOf(HaveField("Message", ContainSubstring("limit of 16 MiB"))))
	})

	It("hold for all files together, and are reported once", func() {
		directory := GinkgoT().TempDir()
		for _, name := range []string{"a.yaml", "b.yaml", "c.yaml"} {
			Expect(os.WriteFile(filepath.Join(directory, name), []byte(strings.Repeat("\n", 600_000)), 0o600)).To(Succeed())
		}
		Expect(manifest.Load([]string{directory}, false, nil).Problems).To(ConsistOf(HaveField("File", HaveSuffix("b.yaml"))))
	})

	DescribeTable("list 100 problems of a file", func(text string) {
		problems := manifest.Parse("f", []byte(text)).Problems
		Expect(problems).To(HaveLen(101))
		Expect(problems[100].Message).To(HavePrefix("more problems follow"))
	},
		Entry("in one document", head+strings.Repeat("a: 1\n", 1000)),
		Entry("in many", strings.Repeat("a: [\n---\n", 1000)),
		Entry("between them", strings.Repeat("--- a\n", 1000)),
	)
})
