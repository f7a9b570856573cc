package validation_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
	"valkey.io/valkey-operator/webhooks/validation"
)

var _ = Describe("Access", func() {
	const (
		balanced = "networking: {external: {mode: LoadBalancer"
		issued   = "networking: {tls: {certificates: {server: {issuerRef: {name: ca}, extraNames: "
		policy   = "networking: {networkPolicy: {clients: "
		app      = "users: [{name: app, preset: ReadWrite, "
		open     = `annotations: {valkey.io/open-default-user: "true"}`
	)
	DescribeTable("on either kind draws no more than", func(spec, pattern string) {
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(nil, admission.Valkey("", "replicas: 1, "+spec))), pattern)
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(nil, admission.Cluster("v1alpha2", "replicas: 1, "+spec))), pattern)
	}, admission.DescribeSaid,
		Entry(nil, app+"connectionSecret: {name: app}}]", ""),
		Entry(nil, app+"connectionSecret: {name: App}}]", "refuses InvalidConnectionSecret: .*no Secret can have"),
		Entry(nil, app+"passwordSecret: {name: app}, connectionSecret: {name: app}}]", "refuses InvalidConnectionSecret: .*users' passwords"),
		Entry(nil, app+"connectionSecret: {name: app}}, {name: b, preset: Admin, connectionSecret: {name: app}}]", `refuses InvalidConnectionSecret: spec.users\[1\].*user "app"`),
		Entry(nil, app+"resetpass: true, connectionSecret: {name: app}}]", "refuses InvalidConnectionSecret: .*has none in a Secret"),
		Entry(nil, app+`permissions: "~app:*"}]`, "refuses InvalidPermissions"),
		Entry(nil, app+`keys: {readOnly: [a]}, permissions: "~app:*"}]`, ""),
		Entry(nil, "users: [{name: app, preset: ReadOnly, keys: {writeOnly: [a]}}]", "warns WritesNotGiven"),

		Entry(nil, balanced+", hostname: cache.example.com, annotations: {example.com/a: b}}}", ""),
		Entry(nil, balanced+", hostname: 192.0.2.7}}", "refuses InvalidExternal: .*must be a DNS name"),
		Entry(nil, balanced+", hostname: 'cache.example.com:6379'}}", "refuses InvalidExternal: .*must be a DNS name"),
		Entry(nil, balanced+", annotations: {a/b/c: d}}}", "refuses InvalidExternal"),
		Entry(nil, balanced+", hostname: a.example, annotations: {external-dns.alpha.kubernetes.io/hostname: b.example}}}", "refuses InvalidExternal: .*for each Service"),
		Entry(nil, balanced+"}}, "+app+"nopass: true}]", `refuses OpenService: .*"app" needs no password`),
		Entry(nil, balanced+"}}, "+app+"permissions: nopass}]", "refuses OpenService"),
		Entry(nil, balanced+"}}, "+app+"nopass: true, enabled: false}]", ""),

		Entry(nil, issued+"[cache.example.com, '*.example.com', 192.0.2.7, '2001:db8::7']}}}}", ""),
		Entry(nil, issued+"[Cache]}}}}", "refuses InvalidExtraName"),
		Entry(nil, "networking: {tls: {certificates: {server: {secretName: own, extraNames: [a.example]}}}}", "refuses InvalidExtraName: .*set issuerRef"),

		Entry(nil, policy+"[{podSelector: {}}, {ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}}", ""),
		Entry(nil, policy+"[{}]}}", "refuses InvalidNetworkPolicy: .*either an ipBlock"),
		Entry(nil, policy+"[{podSelector: {}, ipBlock: {cidr: 10.0.0.0/8}}]}}", "refuses InvalidNetworkPolicy: .*either an ipBlock"),
		Entry(nil, policy+"[{ipBlock: {cidr: 10.0.0.1/8}}]}}", "refuses InvalidNetworkPolicy: .*address range"),
		Entry(nil, policy+"[{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/8]}}]}}", "refuses InvalidNetworkPolicy: .*smaller range"),
		Entry(nil, policy+"[{podSelector: {matchLabels: {a: b c}}}]}}", "refuses InvalidNetworkPolicy"),
		Entry(nil, policy+"[{podSelector: {}}]}, external: {mode: NodePort}}", "warns ClientsShutOut: .*add an ipBlock"),
	)

	DescribeTable("on a cluster draws no more than", func(spec, pattern string) {
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(nil, admission.Cluster("v1alpha2", "replicas: 1, "+spec))), pattern)
	}, admission.DescribeSaid,
		Entry(nil, balanced+", sourceRanges: [192.0.2.0/24]}}", "warns ClientsShutOut: .*ranges of the pods"),
		Entry(nil, balanced+"}, discovery: {preferredEndpointType: Hostname}}", "refuses InvalidExternal: spec.networking.discovery"),
		Entry(nil, balanced+"}}, config: {cluster-announce-client-port: 7000}", "refuses InvalidExternal: spec.config"),
		Entry(nil, balanced+", hostname: "+strings.Repeat("a.", 124)+"a}}", "refuses InvalidExternal: .*more than 253"),
	)

	valkey := func(metadata, spec string) conversion.Object {
		return admission.Object("v1alpha2", "Valkey", "name: v, "+metadata, spec)
	}

	It("cannot be opened by the annotation once it is exposed, nor exposed while it is open", func() {
		exposed := balanced + "}}"
		for _, before := range [][2]string{{"", exposed}, {open, ""}} {
			verdict := admission.Review(valkey(before[0], before[1]), valkey(open, exposed))
			Expect(verdict.Refused).To(ConsistOf(And(HaveField("Rule", "OpenService"), HaveField("Detail", ContainSubstring("removing the annotation")))))
		}
	})

	It("cannot be opened in the write that ends its exposure", func() {
		Expect(admission.RulesOf(admission.Review(valkey("", balanced+"}}"), valkey(open, "")).Refused)).To(ConsistOf("OpenService"))
	})

	It("lets only the operator mark a Valkey as open behind a load balancer", func() {
		const spec = "services: {primary: {type: LoadBalancer}}"
		Expect(admission.RulesOf(admission.Review(valkey("", spec), valkey(open, spec)).Refused)).To(ConsistOf("OpenService"))
		Expect(validation.Review(validation.Write{Old: valkey("", spec), Object: valkey(open, spec), ByOperator: true})).To(HaveField("Refused", BeEmpty()))
	})

	DescribeTable("of a cluster changes only where the announced address goes on working", func(old, sent string, rules ...string) {
		build := func(external string) conversion.Object {
			return admission.Cluster("v1alpha2", "networking: {external: {"+external+"}}")
		}
		Expect(admission.RulesOf(admission.Review(build(old), build(sent)).Refused)).To(ConsistOf(rules))
	},
		Entry(nil, "mode: NodePort", "mode: LoadBalancer, hostname: a.example"),
		Entry(nil, "mode: LoadBalancer", "mode: NodePort", "ExternalChanged"),
		Entry(nil, "mode: NodePort, hostname: a.example", "mode: NodePort", "ExternalChanged"),
	)
})
