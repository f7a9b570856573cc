package limits_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

var _ = DescribeTable("the rules of one user", func(most int, format, each string) {
	admission.ExpectLimit(admission.Builders[:3], most, "LimitExceeded spec.users[1]", func(n int) string {
		entries := admission.Repeated(n, each)
		if strings.HasPrefix(format, "permissions") {
			entries = strings.ReplaceAll(entries, ",", "")
		}
		return "users: [{name: a}, {name: b, " + fmt.Sprintf(format, entries) + "}]"
	})
},
	Entry("as key patterns", 1999, "keys: {readWrite: [%s]}", "k%d"),
	Entry("across lists", 1996, "keys: {readOnly: [a], writeOnly: [%s]}, commands: {allow: [get], deny: [set]}", "k%d"),
	Entry("as channels", 1999, "channels: {patterns: [%s]}", "c%d"),
	Entry("as passwords", 2000, "passwordSecret: {keys: [%s]}", "p%d"),
	Entry("as permissions", 1999, `permissions: "%s"`, "~k%d"),
	Entry("in one selector", 1998, `permissions: "(%s +get)"`, "~k%d"),
	Entry("as selectors", 1999, `permissions: "%s"`, "(~k%d)"),
)

var _ = Describe("the rules of all users", func() {
	user := func(name string, patterns int) string {
		return "{name: " + name + ", keys: {readWrite: [" + admission.Repeated(patterns, "k%d") + "]}}, "
	}

	It("have a limit together", func() {
		admission.ExpectLimit(admission.Builders[1:3], 999, "LimitExceeded spec.users", func(n int) string {
			return "users: [" + admission.Repeated(10, strings.TrimSuffix(user("u%d", 1899), ", ")) + user("last", n) + "]"
		})
	})

	It("let a stored user move in the list, and excuse no other", func() {
		stored := admission.Valkey("", "users: ["+user("a", 3000)+"]")
		Expect(admission.Review(stored, admission.Valkey("", "users: ["+user("b", 1)+user("a", 3000)+"]")).Refused).To(BeEmpty())
		Expect(admission.PlacesOf(admission.Review(stored, admission.Valkey("", "users: ["+user("b", 3000)+user("a", 1)+"]")).Refused)).To(ConsistOf("LimitExceeded spec.users[0]"))
	})
})

var _ = Describe("the size", func() {
	It("of a pod's fields is reported at the largest", func() {
		admission.ExpectLimit(admission.Builders, 140<<10-len(`{"a":""}[{"args":[""],"image":"a","name":"a"}]`), "LimitExceeded spec.podAnnotations", func(n int) string {
			return "containers: [{name: a, image: a, args: [" + admission.Letters(100<<10) + "]}], podAnnotations: {a: " + admission.Letters(n) + "}"
		})
	})

	It("of the whole spec leaves room for the status", func() {
		admission.ExpectLimit(admission.Builders[1:3], 439, "LimitExceeded spec.users", func(n int) string {
			return "podAnnotations: {a: " + admission.Letters(200<<10) + "}, users: [{name: a, keys: {readOnly: [" + admission.Letters(n<<10) + "]}}]"
		})
	})

	It("counts once for each server", func() {
		admission.ExpectLimit(admission.Builders[:2], 327, "LimitExceeded spec.podAnnotations", func(n int) string {
			return fmt.Sprintf("shards: %d, podAnnotations: {a: %s}", n, admission.Letters(100<<10))
		})
	})

	It("of sidecars' lists is bounded", func() {
		admission.ExpectLimit(admission.Builders, 2000, "LimitExceeded spec.containers", func(n int) string {
			return "containers: [{name: a, image: a, env: [" + admission.Repeated(n, "{name: V%d}") + "]}]"
		})
	})

	It("of an issued certificate is bounded only where it names each server", func() {
		spec := func(shards int, endpoint, source string) string {
			return fmt.Sprintf("shards: %d, replicas: 1, networking: {discovery: {preferredEndpointType: %s}, tls: {certificates: {server: {%s}}}}", shards, endpoint, source)
		}
		build := func(spec string) conversion.Object {
			return admission.Object("v1alpha2", "ValkeyCluster", "name: c, namespace: default", spec)
		}
		admission.ExpectLimit([]func(string) conversion.Object{build}, 666, "LimitExceeded spec.networking.tls.certificates.server.issuerRef", func(n int) string {
			return spec(n, "Hostname", "issuerRef: {name: ca}")
		})
		Expect(admission.Review(nil, build(spec(1000, "IP", "issuerRef: {name: ca}"))).Refused).To(BeEmpty())
		Expect(admission.Review(nil, build(spec(1000, "Hostname", "secretName: wildcard"))).Refused).To(BeEmpty())
	})

	DescribeTable("of a request is bounded, also in a write that leaves the spec alone", func(kind, spec, key, prefix string) {
		build := func(n int) conversion.Object {
			return admission.Object("v1alpha2", kind, fmt.Sprintf("name: c, annotations: {%s: %s}", key, prefix+admission.Letters(n-len(prefix))), spec)
		}
		Expect(admission.Review(build(10), build(1024)).Refused).To(BeEmpty())
		Expect(admission.PlacesOf(admission.Review(build(10), build(1025)).Refused)).To(ConsistOf("LimitExceeded metadata.annotations[" + key + "]"))
		Expect(admission.Review(build(1025), build(1025)).Refused).To(BeEmpty())
	},
		EntryDescription("%[3]s on a %[1]s"),
		Entry(nil, "Valkey", "", "valkey.io/restart", ""),
		Entry(nil, "ValkeyCluster", "shards: 1", "valkey.io/failover", "c-0-0@"),
		Entry(nil, "ValkeyNode", "", "valkey.io/discard-data", ""),
	)
})
