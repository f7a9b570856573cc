package validation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

var _ = Describe("A ValkeyImport", func() {
	build := func(spec, state string) conversion.Object {
		GinkgoHelper()
		data, err := yaml.YAMLToJSON([]byte("{apiVersion: valkey.io/v1alpha2, kind: ValkeyImport, metadata: {name: i}, status: {state: " + state + "}, spec: {target: {kind: Valkey, name: v}, " + spec + "}}"))
		Expect(err).NotTo(HaveOccurred())
		object, err := conversion.Decode(data)
		Expect(err).NotTo(HaveOccurred())
		return object
	}
	expect := func(old conversion.Object, spec, pattern string) {
		GinkgoHelper()
		said := admission.SaidUnder("", admission.Review(old, build(spec, "Pending")))
		admission.ExpectSaid(said, pattern)
		Expect(said).NotTo(ContainElement(ContainSubstring("hunter2")))
	}

	DescribeTable("with this spec draws", func(spec, pattern string) { expect(nil, spec, pattern) }, admission.DescribeSaid,
		Entry(nil, "source: {address: 'Old.shop.svc.:6379', tls: {}, sentinel: {primaryName: a b}}", ""),
		Entry(nil, "source: {address: '[fd00::1]:26379', credentialsSecret: {name: old, passwordKey: redis-password}}", ""),
		Entry(nil, "source: {address: old}", "refuses InvalidImport: .*address: must be HOST:PORT"),
		Entry(nil, "source: {address: 'old:0'}", "refuses InvalidImport: .*address"),
		Entry(nil, "source: {address: 'old:65536'}", "refuses InvalidImport: .*address"),
		Entry(nil, "source: {address: ':6379'}", "refuses InvalidImport: .*address"),
		Entry(nil, "source: {address: 'redis://:hunter2@old:6379'}", "refuses InvalidImport: .*no URL"),
		Entry(nil, "source: {address: 'old:1', credentialsSecret: {name: old, passwordKey: 'hunter2!'}}", "refuses InvalidImport: .*not the password"),
		Entry(nil, "source: {address: 'old:1', sentinel: {credentialsSecret: {name: ''}}}", "refuses InvalidImport: .*sentinel.credentialsSecret.name"),
		Entry(nil, "source: {address: 'old:1', tls: {caSecret: {}}}", "refuses InvalidImport: .*caSecret.name"),
		Entry(nil, "source: {address: 'old:1', tls: {serverName: '*.shop'}}", "refuses InvalidImport: .*serverName"),
		Entry(nil, "source: {address: 'old:1'}, resources: {limits: {cpu: '1e999'}}", "refuses InvalidImport: .*out of range"),
		Entry(nil, "source: {address: 'old:1'}, cutover: true", "refuses UnknownField: .*cutOver"),
	)

	It("can take back a cut-over until the target is opened", func() {
		const source = "source: {address: 'old:1'}"
		expect(build(source+", cutOver: true", "Copied"), source, "")
		expect(build(source+", cutOver: true", "Opening"), source, "refuses CutOverUndone")
	})
})
