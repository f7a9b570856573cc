package probe

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/catalog"
)

func TestGenerate(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Catalog generator")
}

func binaries() []string {
	if list := filepath.SplitList(os.Getenv("VALKEY_SERVERS")); len(list) > 0 {
		return list
	}
	return []string{"valkey-server"}
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = Describe("The embedded catalog", func() {
	for _, binary := range binaries() {
		Context("against "+binary, func() {
			var (
				p       *prober
				release *catalog.Release
			)

			BeforeEach(func() {
				path, err := exec.LookPath(binary)
				Expect(err).NotTo(HaveOccurred(), "install Valkey (micromamba create -p DIR -c conda-forge valkey-server), "+
					"then put DIR/bin on PATH or list the binaries in VALKEY_SERVERS, separated by colons")
				p = &prober{lab: lab{binary: must(filepath.Abs(path)), root: must(os.MkdirTemp("", "catalog"))}}
				DeferCleanup(os.RemoveAll, p.root)
				p.server = must(p.start(noPort))
				DeferCleanup(p.server.stop)

				var running catalog.Release
				Expect(p.version(&running)).To(Succeed())
				var known bool
				release, known = catalog.ForVersion(running.ProbedVersion)
				Expect(known).To(BeTrue(), "add the release: go run ./cmd/generate catalog %s", binary)
			})

			It("is what the generator writes, having seen each default restored", func() {
				out := GinkgoT().TempDir()
				Expect(Write(out, []string{binary})).To(Succeed())
				// Another patch release of the same minor must give the same data.
				withoutVersion := func(dir string) []string {
					lines := strings.Split(string(must(os.ReadFile(filepath.Join(dir, release.String()+".json")))), "\n")
					Expect(lines[3]).To(ContainSubstring("probedVersion"))
					return lines[4:]
				}
				Expect(withoutVersion(out)).To(BeComparableTo(withoutVersion("../../../../api/catalog/releases")))
			})

			It("has every listed name, and no other but the hidden ones", func() {
				listed := must(p.server.configGet("*"))
				for _, directive := range release.Directives {
					for _, name := range append([]string{directive.Name}, directive.Aliases...) {
						Expect(must(p.server.configGet(name))).To(HaveKey(name))
						_, visible := listed[name]
						Expect(visible).To(Equal(!directive.Hidden), name)
						delete(listed, name)
					}
				}
				Expect(listed).To(BeEmpty())
			})

			It("calls mutable exactly what CONFIG SET takes", func() {
				for _, directive := range release.Directives {
					value := must(p.server.configGet(directive.Name))[directive.Name]
					complaint := must(p.server.configSet(directive.Name, value))
					taken := complaint == ""
					Expect(taken).To(Equal(directive.Mutable), "%s: %s", directive.Name, complaint)
				}
			})

			It("has aliases that change their directive", func() {
				for _, directive := range release.Directives {
					if directive.Mutable && directive.Aliases != nil {
						alias := directive
						alias.Name = directive.Aliases[0]
						Expect(p.server.moveOffDefault(&alias)).To(BeTrue())
						Expect(p.server.configGet(directive.Name)).NotTo(HaveKeyWithValue(directive.Name, directive.Default))
					}
				}
			})

			It("has ranges and choices that parse", func() {
				for _, directive := range release.Directives {
					values := directive.Values
					if bounds := directive.Range; bounds != nil && directive.Type != catalog.TypeOctal {
						values = []string{strconv.FormatInt(bounds.Min, 10), strconv.FormatUint(bounds.Max, 10)}
					}
					for _, value := range values {
						Expect(p.parse(&directive, value)).To(BeEmpty(), "%s %s", directive.Name, value)
					}
				}
			})

			It("would not be written with a default that does not restore", func() {
				partial := catalog.Directive{Name: "client-output-buffer-limit", Default: "normal 0 0 0", Mutable: true}
				Expect(p.checkDefault(&partial)).To(MatchError(ContainSubstring("leaves")))
			})

			It("has commands and categories that ACL rules take", func() {
				rules := []string{"ACL", "SETUSER", "probe"}
				for _, command := range release.Commands {
					rules = append(rules, "+"+command.Name)
				}
				for _, category := range release.Categories {
					rules = append(rules, "-@"+category)
				}
				Expect(p.server.do(rules...).ToString()).To(Equal("OK"))
			})

			It("reads memory as the server does", func() {
				numbers := []string{"", "0", "1", "010", "4096", "-1", "+1", "1.5", "1e3", "0x10", " 1", "1 ",
					strings.Repeat("0", 126) + "1", strings.Repeat("0", 127) + "1"}
				units := []string{"", "b", "B", "k", "kb", "Kb", "m", "MB", "g", "gB", "tb", "Gi", "bb", "%", "gb ", "\u212a"}
				for _, number := range numbers {
					for _, unit := range units {
						const name = "auto-aof-rewrite-min-size"
						bytes, ok := catalog.ParseMemory(number + unit)
						Expect(ok).To(Equal(must(p.server.configSet(name, number+unit)) == ""), "%q", number+unit)
						if ok {
							Expect(p.server.configGet(name)).To(HaveKeyWithValue(name, strconv.FormatInt(bytes, 10)))
						}
					}
				}
			})
		})
	}
})

var _ = Describe("The generator", func() {
	It("names the fix for bad arguments, and writes nothing", func() {
		out := GinkgoT().TempDir()
		missing := filepath.Join(out, "missing")
		Expect(Write(out, nil)).To(MatchError(ContainSubstring("name at least one")))
		Expect(Write(missing, binaries())).To(MatchError(ContainSubstring("set -out")))
		Expect(Write(out, []string{missing})).To(MatchError(ContainSubstring(missing)))
		Expect(os.ReadDir(out)).To(BeEmpty())
	})
})
