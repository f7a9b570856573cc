package manifest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"valkey.io/valkey-operator/cmd/kubectl-valkey/internal/manifest"
)

func TestManifest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifest")
}

const (
	head     = "apiVersion: valkey.io/v1alpha2\nkind: ValkeyCluster\n"
	jsonHead = `{"apiVersion": "valkey.io/v1alpha2", "kind": "ValkeyCluster"`
)

var _ = DescribeTable("unreadable input gets its line and cause", func(text string, line int, cause string) {
	problems := manifest.Parse("f", []byte("# one\n---\n"+text)).Problems
	if strings.HasPrefix(text, "{") {
		problems = manifest.Parse("f", []byte("\n\n"+text)).Problems
	}
	Expect(problems).To(HaveLen(1))
	Expect(problems[0].Message).To(ContainSubstring(cause))
	Expect(problems[0].Line).To(Equal(line+2), problems[0].Message)
},
	Entry("duplicate key", head+"spec:\n  shards: 1\n  shards: 2\n", 5, `duplicate key "shards", first given on line 6`),
	Entry("keys that are one to kubectl", head+"spec:\n  on: 1\n  \"true\": 2\n", 5, `duplicate key "true"`),
	Entry("duplicate in JSON", jsonHead+",\n\"spec\": {\"a\": 1,\n\"a\": 2}}", 3, `duplicate key "a"`),
	Entry("missing separator", head+"apiVersion: v1\n", 3, "put --- between objects"),
	Entry("second items", "kind: List\nitems: [{apiVersion: valkey.io/v1alpha2}]\nitems: []\n", 3, `duplicate key "items"`),
	Entry("tab", head+"spec:\n\tshards: 1\n", 4, "not tabs"),
	Entry("too little indentation", head+"spec:\n    a: {}\n  b: 1\nc: 1\n", 5, "indentation"),
	Entry("too much indentation", head+"spec:\n  a: 1\n    b: 1\nc: 1\n", 5, "indentation"),
	Entry("no space after the colon", head+"a:1\n\n# c\nb: 1\n", 3, "space after the colon"),
	Entry("open quote", head+"a: \"x\nb: 1\nc: 1\n", 3, "close the quote"),
	Entry("open bracket", head+"a: [1\nb: 1\nc: 1\n", 4, "closing bracket"),
	Entry("unknown anchor", head+"a: 1\nb: *x\nc: 1\n", 4, "unknown anchor"),
	Entry("bare star", head+"a: [*]\n", 3, "quotes"),
	Entry("infinity", head+"a: .inf\nb: 1\n", 3, "no such number"),
	Entry("null key", head+"a:\n  ~: 1\nb: 1\n", 4, "a key must be text"),
	Entry("template", head+"a: {{ .Values.a }}\nb: 1\n", 3, "helm template"),
	Entry("Markdown fence", "```yaml\n"+head, 1, "code fence"),
	Entry("no-break space", "apiVersion:\u00a0valkey.io/v1alpha2\nkind: ValkeyCluster\n", 1, "no-break"),
	Entry("comment before JSON", "// c\n{\n  \"a\": 1\n}\n", 1, "comment"),
	Entry("comment in JSON", jsonHead+"\n  // c\n}\n", 2, "comment"),
	Entry("control character", head+"a: \x01\nb: 1\n", 3, "control characters"),
	Entry("byte-order mark", head+"\ufeff---\n"+head, 3, "byte-order mark"),
	Entry("content after a separator", head+"--- {a: 1}\n", 3, "only a comment after ---"),
	Entry("content after the end", head+"...\nspec: {}\n", 4, "ignore the rest"),
	Entry("JSON without a comma", jsonHead+",\n\"a\": {}\n\"b\": 2}", 3, "invalid JSON"),
	Entry("JSON cut short", jsonHead+",\n\"a\": 1\n", 2, "ends too early"),
	Entry("bare array", "["+jsonHead+"}]", 1, "items of a List"),
)

var _ = Describe("Parse", func() {
	It("reads the documents around a broken one", func() {
		file := manifest.Parse("f", []byte(head+"---\na: [\n---\n"+head))
		Expect(file.Problems).To(HaveLen(1))
		Expect(file.Documents).To(HaveLen(2))
	})

	It("passes over a duplicate key in another kind", func() {
		file := manifest.Parse("f", []byte("kind: Pod\nowner: valkey.io/v1alpha2\na: 1\na: 2\n"))
		Expect(file.Problems).To(BeEmpty())
		Expect(file.Documents[0].Others).To(HaveLen(1))
	})

	It("names the cause where lines end in CR, or the encoding is unknown", func() {
		Expect(manifest.Parse("f", []byte(strings.ReplaceAll(head+"---\n"+head, "\n", "\r"))).Problems).To(ConsistOf(HaveField("Message", ContainSubstring("CR alone"))))
		Expect(manifest.Parse("f", []byte("a\x00:\x00")).Problems).To(ConsistOf(HaveField("Message", ContainSubstring("save it as UTF-8"))))
		Expect(manifest.Parse("f", []byte("\xff\xfea\x00:")).Problems).To(ConsistOf(HaveField("Message", ContainSubstring("damaged UTF-16"))))
	})

	It("finds a field where its value is written, through anchors and merge keys", func() {
		object := manifest.Parse("f", []byte(head+"a: &a\n  x.y: [é, 2]\n  z: 1\nspec:\n  <<: *a\n  z: 2\n")).Documents[0].Objects[0]
		for field, want := range map[string]manifest.Position{
			"spec.x.y[1]": {File: "f", Line: 4, Column: 12}, "spec[x.y]": {File: "f", Line: 4, Column: 3},
			"spec.z": {File: "f", Line: 8, Column: 3}, "spec.absent": {File: "f", Line: 6, Column: 1},
		} {
			path, _ := manifest.Resolve(map[string]any(object.Content), field)
			Expect(object.Position(path)).To(Equal(want), field)
		}
	})
})

var _ = Describe("Save", func() {
	It("changes no file, and leaves nothing behind, if one cannot be written", func() {
		directory := GinkgoT().TempDir()
		a, b := filepath.Join(directory, "a.yaml"), filepath.Join(directory, "b.yaml")
		Expect(errors.Join(os.WriteFile(a, []byte(head), 0o600), os.WriteFile(b, []byte(head), 0o600))).To(Succeed())
		files := manifest.Load([]string{directory}, false, nil).Files
		Expect(os.WriteFile(b, []byte("edited"), 0o600)).To(Succeed())

		Expect(manifest.Save([]manifest.Revision{{File: files[0], Text: "x"}, {File: files[1], Text: "x"}})).To(MatchError(ContainSubstring("changed it meanwhile")))
		Expect(os.ReadFile(a)).To(BeEquivalentTo(head))
		Expect(os.ReadFile(b)).To(BeEquivalentTo("edited"))
		Expect(os.ReadDir(directory)).To(HaveLen(2))
	})
})

// kubectlReads decodes a file with the calls that kubectl makes.
func kubectlReads(data []byte) (values []any, err error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder())), 4096)
	for {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		var value any
		if len(document.Raw) > 0 && json.Unmarshal(document.Raw, &value) == nil && value != nil {
			values = append(values, value)
		}
	}
}

// FuzzParse checks that where both read an object of ours from a file, it is the same one.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		head + "a: [yes, 010, 1e3, 1.0, ~]\n1: x\n", "---\n---\n" + head + "--- # c\n" + head, jsonHead + "}" + jsonHead + "}",
		jsonHead + "}\n---\n" + head, "\ufeff" + head + "a: &a {b: 1}\r\nc: {b: 2, <<: *a}\r\nd: |+\n  x\n\n", "{apiVersion: valkey.io/v1}", "---#",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := manifest.Parse("f", data)
		want, err := kubectlReads(data)
		if len(file.Problems) > 0 || err != nil {
			return
		}
		if len(want) != len(file.Documents) {
			t.Fatalf("read %d documents, and kubectl %d", len(file.Documents), len(want))
		}
		for i, document := range file.Documents {
			var got any
			if encoded, err := json.Marshal(document.Value); err != nil || json.Unmarshal(encoded, &got) != nil {
				t.Fatalf("document %d is not JSON", i)
			}
			if len(document.Objects) > 0 && !reflect.DeepEqual(got, want[i]) {
				t.Fatalf("read %v, and kubectl %v", got, want[i])
			}
		}
	})
}
