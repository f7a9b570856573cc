package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

func TestCommand(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "kubectl-valkey")
}

type outcome struct {
	Code           int
	Stdout, Stderr string
}

func invoke(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := run(context.Background(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func read(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// directoryWith writes files, by relative path, into a new directory.
func directoryWith(files map[string]string) string {
	GinkgoHelper()
	directory := GinkgoT().TempDir()
	for name, text := range files {
		path := filepath.Join(directory, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
		Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	}
	return directory
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
		Expect(err).NotTo(HaveOccurred())
		return encoded
	}
}

var _ = DescribeTable("a file as people save it gives the result of a clean one", func(save func(string) string) {
	legacy := read("testdata/legacy.yaml")
	Expect(invoke(save(legacy), "validate", "-f", "-")).To(And(HaveField("Code", 1), Equal(invoke(legacy, "validate", "-f", "-"))))

	path := filepath.Join(directoryWith(map[string]string{"a.yaml": save(legacy)}), "a.yaml")
	Expect(invoke("", "migrate", "-f", path, "--in-place")).To(HaveField("Code", 0))
	Expect(read(path)).To(Equal(save(read("testdata/migrated.yaml"))))
},
	Entry("CRLF", crlf),
	Entry("a byte-order mark", func(text string) string { return "\ufeff" + text }),
	Entry("a mark on each document", func(text string) string { return strings.ReplaceAll(text, "---\n", "---\n\ufeff") }),
	Entry("UTF-16 LE", utf16(unicode.LittleEndian)),
	Entry("UTF-16 BE", utf16(unicode.BigEndian)),
	Entry("Latin-1 comments", func(text string) string { return strings.ReplaceAll(text, "# ", "# \xe9 ") }),
	Entry("no last line break", func(text string) string { return strings.TrimSuffix(text, "\n") }),
	Entry("empty documents", func(text string) string { return text + "...\n---\n--- # nothing\n# here\n---\nnull\n---" }),
)

var _ = DescribeTable("bad usage and unreadable input exit with 2", func(args, says string) {
	result := invoke("", strings.Fields(args)...)
	Expect(result.Code).To(Equal(2))
	Expect(result.Stdout + result.Stderr).To(ContainSubstring(says))
},
	Entry(nil, "validate", "give -f"),
	Entry(nil, "validate a.yaml", "put -f before"),
	Entry(nil, "valdate", "Did you mean"),
	Entry(nil, "validate --nope", "kubectl valkey validate --help"),
	Entry(nil, "validate -f - -o xml", "text or json"),
	Entry(nil, "validate -f - --old -", "only once"),
	Entry(nil, "validate -f absent.yaml", "absent.yaml: error: no such file"),
	Entry(nil, "validate -f testdata/migrated.yaml --old absent.yaml", "absent.yaml: error"),
	Entry(nil, "validate -f -", "no Kubernetes objects found"),
	Entry(nil, "migrate -f -", "no Kubernetes objects found"),
	Entry(nil, "migrate -f - --in-place", "needs files"),
)
