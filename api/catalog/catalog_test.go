package catalog_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/catalog"
)

func TestCatalog(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Catalog")
}

// newest stands for the last release, so that adding one changes no test.
const newest = "newest"

func name(want string) string {
	if all := catalog.Releases(); want == newest {
		return all[len(all)-1].String()
	}
	return want
}

var _ = DescribeTable("ForImage",
	func(image, want string, wantKnown bool) {
		release, known := catalog.ForImage(image)
		Expect(release.String()).To(Equal(name(want)))
		Expect(known).To(Equal(wantKnown))
	},
	EntryDescription("%q is %s, known: %t"),
	Entry(nil, "valkey/valkey:9.0.3", "9.0", true),
	Entry(nil, "valkey:9.1.77", "9.1", true),
	Entry(nil, "valkey:9.0", "9.0", true),
	Entry(nil, "valkey:v9.0.1", "9.0", true),
	Entry(nil, "valkey:9.0-alpine3.23", "9.0", true),
	Entry(nil, "valkey:9.0.3-debian-12-r0", "9.0", true),
	Entry(nil, "valkey:9.1.0-rc1", "9.1", true),
	Entry(nil, "registry.test:5000/team/valkey:9.0.3@sha256:9f86d081", "9.0", true),
	Entry(nil, "[::1]:5000/valkey:9.0", "9.0", true),
	Entry(nil, "valkey:8.1.7", "9.0", false),
	Entry(nil, "valkey:8", "9.0", false),
	Entry(nil, "valkey:99.0.0", newest, false),
	Entry(nil, "valkey:99", newest, false),
	Entry(nil, "registry.test:9/valkey", newest, false),
	Entry(nil, "valkey@sha256:9", newest, false),
	Entry(nil, "valkey:latest", newest, false),
	Entry(nil, "valkey:9abcdef", newest, false),
	Entry(nil, "valkey:99999999999999999999", newest, false),
	Entry(nil, "", newest, false),
)

var _ = Describe("ForVersion", func() {
	It("knows the version of every probed server", func() {
		Expect(len(catalog.Releases())).To(BeNumerically(">=", 2))
		for _, want := range catalog.Releases() {
			release, known := catalog.ForVersion(want.ProbedVersion)
			Expect(release).To(BeIdenticalTo(want))
			Expect(known).To(BeTrue())
		}
	})

	It("takes the newest of a major for the bare major, and for a minor that it lacks", func() {
		bare, known := catalog.ForVersion("9-alpine")
		Expect(known).To(BeFalse(), "that tag moves on to releases that the catalog lacks")
		later, known := catalog.ForVersion("9.99.0")
		Expect(known).To(BeFalse())
		Expect(bare).To(BeIdenticalTo(later))
		Expect(bare.Major).To(Equal(9))
		Expect(bare.Minor).To(BeNumerically(">=", 1))
	})
})

var _ = Describe("A release", func() {
	older, _ := catalog.ForVersion("9.0")
	release, _ := catalog.ForVersion("9.1")

	DescribeTable("describes a directive",
		func(name string, want catalog.Directive) {
			directive, found := release.Directive(name)
			Expect(found).To(BeTrue())
			Expect(directive).To(Equal(want))
		},
		Entry("by an alias in any case", "MasterAuth", catalog.Directive{
			Name: "primaryauth", Aliases: []string{"masterauth"}, Mutable: true, Type: catalog.TypeString,
		}),
		Entry("that is immutable and unset", "slaveof", catalog.Directive{
			Name: "replicaof", Aliases: []string{"slaveof"}, Type: catalog.TypeSpecial,
		}),
		Entry("that is protected and hidden", "lua-enable-insecure-api", catalog.Directive{
			Name: "lua-enable-insecure-api", Aliases: []string{"lua-enable-deprecated-api"},
			Default: "no", Protected: true, Hidden: true, Type: catalog.TypeBool,
		}),
		Entry("with a range", "databases", catalog.Directive{
			Name: "databases", Default: "16", Type: catalog.TypeInteger, Range: &catalog.Range{Min: 1, Max: 1<<31 - 1},
		}),
		Entry("in octal", "unixsocketperm", catalog.Directive{
			Name: "unixsocketperm", Default: "0", Type: catalog.TypeOctal, Range: &catalog.Range{Max: 0o777},
		}),
		Entry("with flags", "shutdown-on-sigterm", catalog.Directive{
			Name: "shutdown-on-sigterm", Default: "default", Mutable: true, Type: catalog.TypeFlags,
			Values: []string{"default", "save", "nosave", "now", "force", "safe", "failover"},
		}),
	)

	It("holds nothing of the prober's own setup", func() {
		for _, release := range catalog.Releases() {
			for name, want := range map[string]string{"port": "6379", "bind": "* -::*", "unixsocket": "", "dir": "."} {
				directive, _ := release.Directive(name)
				Expect(directive).To(And(HaveField("Name", name), HaveField("Default", want)))
			}
		}
	})

	It("lacks what its server lacks", func() {
		for _, name := range []string{"hash-seed", "dynamic-hz", "include", "", "tcp-\u212aeepalive"} {
			_, found := older.Directive(name)
			Expect(found).To(BeFalse(), name)
		}
		_, found := release.Directive("hash-seed")
		Expect(found).To(BeTrue())
	})

	It("has commands, subcommands and categories", func() {
		command, _ := release.Command("Config|SET")
		Expect(command).To(Equal(catalog.Command{Name: "config|set", Categories: []string{"admin", "dangerous", "slow"}}))
		_, found := release.Command("config|info")
		Expect(found).To(BeFalse())
		for _, command := range release.Commands {
			Expect(release.Categories).To(ContainElements(command.Categories))
		}
	})
})

var _ = DescribeTable("ParseMemory at the edge of int64",
	func(text string, want int64, wantOK bool) {
		bytes, ok := catalog.ParseMemory(text)
		Expect(bytes).To(Equal(want))
		Expect(ok).To(Equal(wantOK))
	},
	Entry(nil, "9223372036854775807", int64(1<<63-1), true),
	Entry(nil, "9223372036854775808", int64(0), false),
	Entry(nil, "8589934591gb", int64(1<<63-1<<30), true),
	Entry(nil, "8589934592gb", int64(0), false),
	Entry(nil, "17179869185gb", int64(0), false),
)
