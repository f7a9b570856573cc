package render_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var awkwardTexts = []string{
	"two words", "a\ntimeout 77", "a\"\r\ntimeout \"77", `"`, `'`, `\`, `\x41\n`, "# no comment", " padded\t", "ünï✓", `""`, "\x7f\x01",
}

var _ = Describe("valkey.conf, on a real server,", func() {
	bootWith := func(config v1alpha2.Config) string {
		GinkgoHelper()
		node := bareNode("{}")
		node.Spec.Config = config
		return boot(loopback.ServerOptions{Config: must(render.NodeDirectives(node)).File()})
	}

	It("keeps any text as one value", func() {
		random, texts := rand.New(rand.NewPCG(1, 2)), append([]string{""}, awkwardTexts...)
		var mixed strings.Builder
		for range 300 {
			mixed.WriteRune(rune(1 + random.IntN(200)))
		}
		for _, text := range append(texts, mixed.String()) {
			server := bootWith(v1alpha2.Config{"primaryauth": v1alpha2.ConfigString(text)})
			Expect(loopback.Config(server, "primaryauth")).To(Equal(text))
			Expect(loopback.Config(server, "timeout")).To(Equal("0"))
		}
	})

	It("takes numbers, booleans, aliases and lists, and passes over what the operator owns", func() {
		server := bootWith(parse[v1alpha2.Config](`{Slave-Priority: 7, appendonly: true, databases: 4, save: "900 1 60 5",
			client-output-buffer-limit: "pubsub 1 2 3", port: 7000, requirepass: word, cluster-enabled: true}`))
		for name, want := range map[string]any{
			"replica-priority": "7", "appendonly": "yes", "databases": "4", "save": "900 1 60 5", "client-output-buffer-limit": HaveSuffix("pubsub 1 2 3"),
			"port": "6379", "requirepass": "", "cluster-enabled": "no",
		} {
			Expect([]string{must(loopback.Config(server, name))}).To(ConsistOf(want), name)
		}
	})

	DescribeTable("is not rendered from", func(name, value string) {
		Expect(render.NodeDirectives(bareNode(fmt.Sprintf("config: {%q: %s}", name, value)))).Error().To(stallAt(fmt.Sprintf("spec.config[%q]", name)))
	},
		Entry("a name with a line break", "timeout 1\nmaxclients", "1"),
		Entry("an empty name", "", "1"),
		Entry("a list", "save", "[900, 1]"),
		Entry("a fraction", "timeout", "1.5"),
		Entry("an include", "Include", "other.conf"),
	)
})

var _ = Describe("users.acl", func() {
	system := map[string][]byte{"_operator": []byte("o"), "_replication": []byte("r"), "_exporter": []byte("e")}
	bootWith := func(users []v1alpha2.User, passwords map[string][]string) string {
		GinkgoHelper()
		acl := must(render.UsersACL(users, passwords)).WithSystemUsers(system)
		Expect(must(render.ParseACL(acl.File())).WithSystemUsers(system).Revision()).To(Equal(acl.Revision()), "a node arrives at its cluster's revision")
		return boot(loopback.ServerOptions{Config: "aclfile users.acl", Files: map[string]string{"users.acl": acl.File()}})
	}

	It("keeps any password as it is, and only as a hash", func() {
		var rules []string
		for _, text := range awkwardTexts {
			rules = append(rules, render.PasswordRule([]byte(text)))
		}
		Expect(rules).To(HaveEach(MatchRegexp(`^#[0-9a-f]{64}$`)))
		server := bootWith([]v1alpha2.User{{Name: "app"}}, map[string][]string{"app": rules})
		for _, text := range awkwardTexts {
			Expect(loopback.Ask(server, "AUTH", "app", text)).To(Equal("OK"))
		}
		Expect(loopback.Ask(server, "AUTH", "app", "two")).Error().To(MatchError(HavePrefix("WRONGPASS")))
	})

	It("keeps quotes and brackets in names and patterns as text", func() {
		words := []string{`"a`, `it's`, `(open`, `close)`, `#hash`, `ünï✓`, `+@all`}
		var users []v1alpha2.User
		for _, word := range words {
			users = append(users, v1alpha2.User{Name: "u" + word, Keys: &v1alpha2.KeyPatterns{ReadOnly: []string{word}}, Commands: &v1alpha2.CommandRules{Allow: []string{"get"}}})
		}
		server := bootWith(users, nil)
		for _, word := range words {
			Expect(loopback.Ask(server, "ACL", "DRYRUN", "u"+word, "GET", word)).To(Equal("OK"))
			Expect(loopback.Ask(server, "ACL", "DRYRUN", "u"+word, "GET", "other")).To(ContainSubstring("no permissions"))
		}
	})

	It("applies allow, then deny, then permissions, which may span lines", func() {
		server := bootWith(parse[[]v1alpha2.User](`[{name: app, keys: {readWrite: ["*"]}, commands: {allow: ["@string"], deny: [set, append]}, permissions: "+append\n(+lpush\n~list)"}]`), nil)
		for _, allowed := range [][]string{{"GET", "a"}, {"APPEND", "a", "v"}, {"LPUSH", "list", "v"}} {
			Expect(loopback.Ask(server, append([]string{"ACL", "DRYRUN", "app"}, allowed...)...)).To(Equal("OK"))
		}
		Expect(loopback.Ask(server, "ACL", "DRYRUN", "app", "SET", "a", "v")).To(ContainSubstring("no permissions"))
		Expect(loopback.Ask(server, "ACL", "USERS")).To(Equal("_exporter\n_operator\n_replication\n_rescue\napp\ndefault"))
	})

	DescribeTable("is not rendered from", func(user, field string) {
		Expect(render.UsersACL([]v1alpha2.User{parse[v1alpha2.User](user)}, nil)).Error().To(stallAt("spec.users[0]." + field))
	},
		Entry("a name with a line break", `{name: "a\nuser b"}`, "name"),
		Entry("a system user's name", `{name: _operator}`, "name"),
		Entry("a pattern with a space", `{name: a, keys: {readOnly: ["a +@all"]}}`, "keys.readOnly"),
		Entry("a channel with a line break", `{name: a, channels: {patterns: ["a\nuser b"]}}`, "channels.patterns"),
		Entry("two commands in one", `{name: a, commands: {deny: ["get +@all"]}}`, "commands.deny"),
		Entry("an unclosed selector", `{name: a, permissions: "(+get ~a) (+set"}`, "permissions"),
		Entry("a lone bracket", `{name: a, permissions: "("}`, "permissions"),
		Entry("a control character", `{name: a, permissions: "+get\0"}`, "permissions"),
	)

	DescribeTable("is refused by line, never by its text, for", func(line string) {
		Expect(render.ParseACL("user a on\n" + line)).Error().To(And(stallAt("users.acl, line 2"), Not(MatchError(ContainSubstring("hunter2")))))
	},
		Entry("a comment", "# hunter2"), Entry("a second definition", "user a >hunter2"), Entry("an unclosed selector", "user b >hunter2 (+get"),
	)
})
