package command

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

var _ = Describe("import --from-config", func() {
	const sample = "testdata/import/redis.conf"
	convert := func(text string, args ...string) outcome {
		return invoke(text, append([]string{"import", "shop", "--from-config", "-"}, args...)...)
	}

	It("prints the old settings and users, says what it left out, and shows no password", func() {
		got := invoke("", "import", "shop", "--from-config", sample)
		Expect(got.Code).To(BeZero())
		Expect(got.Stdout).To(MatchYAML(`
apiVersion: valkey.io/v1alpha2
kind: Valkey
metadata: {name: shop}
spec:
  replicas: 1
  resources: {limits: {memory: 3Gi}}
  persistence: {size: 9Gi}
  config: {appendonly: "yes", hash-max-listpack-entries: "1024", maxmemory: 2gb, maxmemory-policy: allkeys-lru, notify-keyspace-events: Ex, save: 900 1 300 10}
  users:
  - {name: app, passwordSecret: {name: shop-users, keys: [app, app.2]}, permissions: "~app:* resetchannels -@all +@read +@write"}
  - {name: default, passwordSecret: {name: shop-users, keys: [default]}, permissions: "~* &* +@all"}
  - {name: old, enabled: false, resetpass: true}
`))
		for _, text := range []string{
			":3: port: the operator sets it", ":4: logfile: it belongs to the old machine", ":6: masterauth", ":15: rename-command: deny", ":16: timeout: ",
			":17: no-such-directive: Valkey 9.1 has no such", ":18: include: pass that file", ":21: user odd: ", "for some: rdbcompression\n", "Secret shop-users under app, app.2",
		} {
			Expect(got.Stderr).To(ContainSubstring(text))
		}
		Expect(got.Stdout + got.Stderr).NotTo(ContainSubstring("hunter2"))
		Expect(got.Stderr).NotTo(ContainSubstring("password of user odd"))
	})

	It("prints what admission accepts, with the import beside it", func() {
		got := convert("save \"\"\n", "--from", "old:6379", "--credentials-secret", "old", "--tls")
		Expect(got.Stdout).To(And(ContainSubstring("kind: ValkeyImport"), ContainSubstring("tls: {}"), Not(ContainSubstring("persistence"))))
		Expect(got.Stderr).To(And(ContainSubstring("no maxmemory"), ContainSubstring("shop-connection")))
		Expect(invoke(got.Stdout, "validate", "-f", "-").Code).To(BeZero())
	})

	DescribeTable("reads a file as it was saved", func(save func(string) string) {
		Expect(convert(save(read(sample)))).To(Equal(convert(read(sample))))
	},
		Entry("on Windows", crlf),
		Entry("by PowerShell", utf16(unicode.LittleEndian)),
		Entry("with a byte-order mark and indents", func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", " \n\t") }),
		Entry("in Latin-1", func(text string) string { return strings.ReplaceAll(text, "é", "\xe9") }),
	)

	DescribeTable("refuses", func(text, cause string) {
		got := convert(text)
		Expect(got).To(And(HaveField("Code", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
		Expect(got.Stderr).NotTo(ContainSubstring("hunter2"))
	},
		Entry("an open quote", "\nrequirepass \"hunter2\n", ":2: has a quote"),
		Entry("a line with no value", "hunter2\n", ":1: is no directive"),
		Entry("YAML", "maxmemory: 1gb\n", ":1: is no directive"),
		Entry("an empty file", "# nothing\n", "has no directive"),
		Entry("a file past the limit", strings.Repeat("#\n", 1<<19+1), "more than 1 MiB"),
	)
})
