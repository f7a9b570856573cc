package differential

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

var fuzzVersions = []string{"9.0.3", "9.1.0", "nightly"}

// FuzzConfig holds that an accepted config renders, and that one key never becomes two lines.
func FuzzConfig(f *testing.F) {
	for name, values := range samples {
		for i, value := range values {
			f.Add(name, value, uint8(i*5))
		}
	}
	for i, value := range slices.Concat(numbers, sizes) {
		f.Add([]string{"maxmemory-clients", "hz", "loadmodule", "logfile", "json.depth"}[i%5], value, uint8(i))
	}
	f.Fuzz(func(t *testing.T, name, value string, variant uint8) {
		g := NewWithT(t)
		// The API server holds only valid UTF-8.
		config := v1alpha2.Config{strings.ToValidUTF8(name, "?"): v1alpha2.ConfigString(value)}
		m, version := mode{Clustered: variant&1 == 0, TLS: variant&2 == 0}, fuzzVersions[int(variant>>2)%len(fuzzVersions)]
		applied, node := m.objects(version, config)
		verdict, err := review(applied)
		g.Expect(err).NotTo(HaveOccurred())
		for _, fault := range slices.Concat(verdict.Refused, verdict.Warnings) {
			g.Expect(fault.String()).NotTo(ContainSubstring("\n"))
		}
		if len(verdict.Refused) > 0 {
			return
		}
		directives, err := render.NodeDirectives(node)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(strings.Count(directives.File(), "\n")).To(Equal(len(directives.Boot) + len(directives.Live)))
	})
}

// FuzzACL holds that an accepted user renders as that user alone, with one rule per entry, and that no message shows a password.
func FuzzACL(f *testing.F) {
	f.Add("app", "app:*", "config|get", "(~a:* +get) db=0,1 -@dangerous", uint8(1))
	f.Add("default", "*", "@all", "resetkeys %R~a &b >pw <pw", uint8(0))
	f.Add("a b", "a\nuser b", "gett", "+get (~a:* +set", uint8(2))
	f.Fuzz(func(t *testing.T, name, pattern, command, permissions string, variant uint8) {
		const password = "s3cr3t-Zq9"
		all := strings.Join([]string{name, pattern, command, permissions}, " ")
		if !utf8.ValidString(all) || strings.Contains(all, password) {
			return
		}
		if variant&4 != 0 {
			permissions += " >" + password + " +" + password
		}
		g := NewWithT(t)
		cluster := newCluster(fuzzVersions[int(variant)%len(fuzzVersions)])
		cluster.Spec.Users = []v1alpha2.User{{
			Name: name, Permissions: permissions,
			Keys:     &v1alpha2.KeyPatterns{ReadWrite: []string{pattern}},
			Channels: &v1alpha2.ChannelPatterns{Patterns: []string{pattern}},
			Commands: &v1alpha2.CommandRules{Allow: []string{command}},
		}}
		verdict, err := review(cluster)
		g.Expect(err).NotTo(HaveOccurred())
		for _, fault := range slices.Concat(verdict.Refused, verdict.Warnings) {
			g.Expect(fault.String()).NotTo(ContainSubstring(password))
		}
		if len(verdict.Refused) > 0 {
			return
		}
		acl, err := renderUsers(cluster.Spec.Users)
		g.Expect(err).NotTo(HaveOccurred())
		others := slices.DeleteFunc(slices.Clone(acl), func(user render.ACLUser) bool {
			return slices.Contains(render.SystemUsers, user.Name) || user.Name == agent.RescueUser || user.Name == "default" && name != "default"
		})
		g.Expect(others).To(HaveExactElements(HaveField("Name", name)))
		g.Expect(others[0].Rules[2:5]).To(Equal([]string{"~" + pattern, "&" + pattern, "+" + command}))
	})
}
