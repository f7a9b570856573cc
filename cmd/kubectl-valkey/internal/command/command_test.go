package command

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
	// No spec may reach the cluster of whoever runs it.
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_MASTER", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	RunSpecs(t, "kubectl-valkey")
}

type outcome struct {
	Code           int
	Stdout, Stderr string
}

func invoke(stdin string, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := Run(context.Background(), "dev", append([]string{"kubectl-valkey"}, args...), strings.NewReader(stdin), &stdout, &stderr)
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
	Entry(nil, "validate -f - --context prod", "validate reads no cluster; leave out --context"),
	Entry(nil, "migrate -f - -n shop", "migrate reads no cluster; leave out --namespace"),
	Entry(nil, "status", "no cluster is configured"),
	Entry(nil, "preflight", "no cluster is configured"),
	Entry(nil, "pause vk/a", "no cluster is configured"),
	Entry(nil, "status --context absent", `"absent"`),
	Entry(nil, "status --kubeconfig absent.yaml", "absent.yaml"),
	Entry(nil, "status -o yaml", "text or json"),
	Entry(nil, "status a -A", "leave out the name"),
	Entry(nil, "status --interval 5s", "add --watch"),
	Entry(nil, "status -w --interval 0", "100ms or more"),
	Entry(nil, "status pod/a", `"pod" is not a kind`),
	Entry(nil, "status shop/vkc/a", "namespace with -n"),
	Entry(nil, "status vkc/", "not an object's name"),
	Entry(nil, "resume ..", "not an object's name"),
	Entry(nil, "restart", "no object named"),
	Entry(nil, "restart a b", "give one NAME"),
	Entry(nil, "restart a --timeout 1m", "add --wait"),
	Entry(nil, "failover a --timeout -1s", "0 for no limit"),
	Entry(nil, "failover a --to=", "--to is empty"),
	Entry(nil, "failover a --shard one", "--shard"),
	Entry(nil, "preflight a", "unknown command"),
)

var _ = Describe("with no cluster", func() {
	It("version prints one line and succeeds", func() {
		for _, args := range [][]string{{"version"}, {"version", "--client"}, {"--version"}} {
			Expect(invoke("", args...)).To(Equal(outcome{0, "kubectl valkey version dev\n", ""}))
		}
		Expect(invoke("", "version", "-o", "json").Stdout).To(MatchJSON(`{"client": "dev", "operators": []}`))
	})

	It("completion offers commands and no names, in silence", func() {
		Expect(invoke("", "__completeNoDesc", "re").Stdout).To(Equal("restart\nrestore\nresume\n:4\n"))
		Expect(invoke("", "__completeNoDesc", "status", "").Stdout).To(Equal(":4\n"))
		for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
			Expect(invoke("", "completion", shell).Stdout).To(ContainSubstring("kubectl-valkey"))
		}
	})

	It("the help of validate lists no flag that it refuses", func() {
		Expect(invoke("", "validate", "--help").Stdout).To(And(ContainSubstring("--namespace"), Not(ContainSubstring("--kubeconfig"))))
		Expect(invoke("", "status", "--help").Stdout).To(ContainSubstring("--kubeconfig"))
	})
})
