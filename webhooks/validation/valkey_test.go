package validation_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
	"valkey.io/valkey-operator/webhooks/validation"
)

var _ = Describe("A Valkey", func() {
	const (
		ranges  = "service.beta.kubernetes.io/load-balancer-source-ranges"
		nightly = `image: "example.com/valkey:nightly", `
		closed  = "users: [{name: default, enabled: false}], "
	)
	build := func(spec string) conversion.Object { return admission.Valkey("", "replicas: 1, "+spec) }

	DescribeTable("that is created draws no more than", func(spec, pattern string) {
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(nil, build(spec))), pattern)
		Expect(admission.Review(build(spec), build(spec))).To(And(HaveField("Refused", BeEmpty()), HaveField("Warnings", BeEmpty())))
	}, admission.DescribeSaid,
		Entry(nil, "failover: {mode: Operator}", ""),
		Entry(nil, "failover: {mode: None}", ""),
		Entry(nil, "replicas: 0, failover: {mode: Operator}, "+volume, ""),
		Entry(nil, "replicas: 0", "warns NoRedundancy: .*the server loses its data"),
		Entry(nil, "replicas: 2147483647", "refuses LimitExceeded: spec.replicas: asks for 2147483647 replicas, and"),

		Entry(nil, period+"15", ""),
		Entry(nil, period+"14", `refuses GracePeriodTooShort: .*at least 15 = 5 s to hand over to a replica \+ 10; raise it to 15, or remove`),
		Entry(nil, period+"15, config: {cluster-manual-failover-timeout: 60000}", "refuses OwnedDirective"),
		Entry(nil, "config: {cluster-manual-failover-timeout: 5s}", "refuses OwnedDirective"),

		Entry(nil, "config: {Cluster-Databases: 4}", "refuses OwnedDirective: .*; set databases$"),
		Entry(nil, "containers: [{name: server, args: [--cluster-databases, '4']}]", "refuses InvalidServerArgument: .*; set databases$"),
		Entry(nil, nightly+"config: {cluster-brand-new: 1}", "refuses OwnedDirective: .*use a ValkeyCluster"),
		Entry(nil, "config: {databases: 4, shutdown-on-sigterm: safe, maxclients: 4}", ""),
		Entry(nil, "config: {maxclients: 3}", "refuses UnusableDirective: .*at least 4, since the operator and replicas count"),
		Entry(nil, "config: {min-replicas-to-write: 1}", ""),
		Entry(nil, "config: {min-replicas-to-write: 2}", "warns UnverifiedDirective: .*with 1 replicas, every write is refused"),
		Entry(nil, "config: {min-replicas-to-write: 2, min-replicas-max-lag: 0}", ""),
		Entry(nil, "config: {slave-priority: 0}", "warns IneffectiveDirective: .*spec.failover.mode"),
		Entry(nil, "config: {replica-priority: 0}, failover: {mode: None}", ""),
		Entry(nil, "config: {replica-priority: 0}, replicas: 0, "+volume, ""),
		Entry(nil, "containers: [{name: a, image: a, ports: [{containerPort: 16379}]}]", ""),

		Entry(nil, "networking: {discovery: {preferredEndpointType: IP}}", ""),
		Entry(nil, "networking: {discovery: {preferredEndpointType: Hostname}}", "refuses ClusterOnlySetting"),
		Entry(nil, "networking: {"+newTLS+", clusterDomain: "+strings.Repeat("a.", 111)+"a}", ""),
		Entry(nil, "networking: {"+newTLS+", clusterDomain: "+strings.Repeat("a.", 111)+"ab}", "refuses InvalidHostname: .*valkey-v-replicas"),
		Entry(nil, "scheduling: {node: {spread: {primaries: {mode: Required}, pods: {mode: Required}}}}", "warns IneffectiveSpread"),
		Entry(nil, "scheduling: {zone: {spread: {primaries: {mode: Required}}, pinning: {zones: [a]}}}", "warns IneffectiveSpread"),
		Entry(nil, "scheduling: {node: {spread: {primaries: {mode: Disabled}}}}", ""),
		Entry(nil, "scheduling: {zone: {spread: {shard: {mode: Required}, pods: {mode: Required}}}}", "refuses SpreadConflict"),

		Entry(nil, "podLabels: {valkey.io/instance: v, valkey.io/peer-service: valkey-v}", ""),
		Entry(nil, "podLabels: {valkey.io/instance: w}", "refuses OwnedPodMetadata"),
		Entry(nil, `podLabels: {valkey.io/instance-index: "0"}`, "refuses OwnedPodMetadata"),
		Entry(nil, "podLabels: {app.kubernetes.io/instance: v-0}", "refuses OwnedPodMetadata"),
		Entry(nil, "podLabels: {valkey.io/role: primary}", "refuses OwnedPodMetadata"),
		Entry(nil, "podLabels: {valkey.io/cluster: c}", "refuses OwnedPodMetadata"),

		Entry(nil, "services: {primary: {annotations: {Example.com/A: b c}}}", ""),
		Entry(nil, "services: {replicas: {annotations: {a/b/c: d}}}", `refuses InvalidServiceAnnotation: spec.services.replicas.annotations\[a/b/c\]`),
		Entry(nil, "services: {primary: {annotations: {valkey.io/managed-annotations: a}}}", "refuses InvalidServiceAnnotation: .*operator owns"),
		Entry(nil, closed+"services: {primary: {type: LoadBalancer, annotations: {"+ranges+": '10.0.0.0/8, ::1/128'}}}", ""),
		Entry(nil, closed+"services: {primary: {type: LoadBalancer, annotations: {"+ranges+": 10.0.0.1}}}", "refuses InvalidServiceAnnotation: .*address ranges"),
		Entry(nil, "services: {replicas: {type: NodePort}}, users: [{name: default, nopass: true, permissions: +ping}]", "refuses OpenService: spec.services.replicas.type"),
		Entry(nil, "services: {replicas: {type: NodePort}}", ""),
		Entry(nil, "users: [{name: default, permissions: +ping}], services: {replicas: {type: NodePort}}", ""),

		Entry(nil, oldTLS, "refuses LegacyFields: spec.tls: .*a Valkey has no such field; write it as spec.networking.tls"),
	)

	It("counts the operator's own annotation towards a Service's size", func() {
		sized := func(n int) conversion.Object {
			return build("services: {primary: {annotations: {a: " + strings.Repeat("x", n) + "}}}")
		}
		most := 256<<10 - len("a"+"valkey.io/managed-annotations"+"a")
		Expect(admission.Review(nil, sized(most)).Refused).To(BeEmpty())
		Expect(admission.PlacesOf(admission.Review(nil, sized(most+1)).Refused)).To(ConsistOf("InvalidServiceAnnotation spec.services.primary.annotations"))
	})

	It("refuses every spelling of what cluster mode or the operator owns, in config and in args, and so does its node", func() {
		names := []string{"replicaof", "slaveof", "primaryauth", "masterauth", "primaryuser", "masteruser",
			"replica-read-only", "slave-read-only", "repl-ping-replica-period", "repl-ping-slave-period"}
		for _, release := range catalog.Releases() {
			for _, directive := range release.Directives {
				if strings.HasPrefix(directive.Name, "cluster-") {
					names = append(names, directive.Name)
				}
			}
		}
		Expect(names).To(ContainElement("cluster-node-timeout"))
		for _, name := range names {
			spec := fmt.Sprintf("config: {%s: 2}, containers: [{name: server, args: [--%s, '1']}]", strings.ToUpper(name), name)
			member := admission.Object("v1alpha2", "ValkeyNode", `labels: {valkey.io/instance: v, valkey.io/instance-index: "0"}`, spec)
			for _, sent := range []conversion.Object{build(spec), member} {
				Expect(admission.RulesOf(admission.Review(nil, sent).Refused)).To(ConsistOf("OwnedDirective", "InvalidServerArgument"), name)
			}
		}
	})

	DescribeTable("that is changed draws no more than", func(old, sent, pattern string) {
		admission.ExpectSaid(admission.SaidUnder("", admission.Review(build(old), build(sent))), pattern)
	}, EntryDescription("from {%s} to {%s}: %q"),
		Entry(nil, "", "replicas: 3, failover: {mode: None}, services: {primary: {annotations: {a: b}}}", ""),
		Entry(nil, "", "replicas: 0", "warns NoRedundancy"),
		Entry(nil, volume, volume+", replicas: 0", "warns RedundancyRemoved: .*last replica, so the Valkey is down"),
		Entry(nil, "replicas: 2, config: {min-replicas-to-write: 2}", "config: {min-replicas-to-write: 2}", "warns .*NOREPLICAS"),
		Entry(nil, "replicas: 0", "replicas: 0, serviceAccountName: a", "warns PodsRestart: spec.serviceAccountName: this change restarts 1 of 1 pods$"),
		Entry(nil, "", "paused: true, serviceAccountName: a", "warns PodsRestart: .*2 of 2 pods, once the Valkey is no longer paused$"),
		Entry(nil, "", "networking: {"+newTLS+"}", "refuses TLSToggled: .*wait for status.listeners"),
		Entry(nil, period+"10", period+"9", "refuses GracePeriodTooShort"),
	)

	It("warns of fewer databases", func() {
		Expect(admission.PlacesOf(admission.Review(build(""), build("config: {databases: 4}")).Warnings)).To(ContainElement("DatabasesRemoved spec.config[databases]"))
	})

	It("keeps its zones once it has had a primary", func() {
		for status, rules := range map[string][]string{unstarted: {}, unstarted + ", primary: v-0": {"PinningChanged"}} {
			stored := build(pinnedToA)
			stored["status"] = admission.Node("v1alpha2", status)["spec"]
			Expect(admission.RulesOf(admission.Review(stored, build(pinnedToB)).Refused)).To(Equal(rules))
		}
	})

	It("that is stored shows each fault once", func() {
		faults, err := validation.Stored(&unstructured.Unstructured{Object: build("affinity: {}, config: {replicaof: a 1}")}, false)
		Expect(err).NotTo(HaveOccurred())
		Expect(admission.RulesOf(faults)).To(ConsistOf("LegacyFields", "OwnedDirective"))
	})

	It("has no v1alpha1", func() {
		Expect(validation.Review(validation.Write{Object: admission.Object("v1alpha1", "Valkey", "", "")})).Error().To(MatchError(ContainSubstring("only version")))
	})
})

var _ = DescribeTable("A failover request", func(kind, spec, old, sent, pattern string) {
	build := func(value string) conversion.Object {
		if value == "-" {
			return called(kind, "c", spec)
		}
		return admission.Object("v1alpha2", kind, fmt.Sprintf("name: c, annotations: {valkey.io/failover: %q}", value), spec)
	}
	var stored conversion.Object
	if old != admission.Create {
		stored = build(old)
	}
	admission.ExpectSaid(admission.SaidUnder("metadata", admission.Review(stored, build(sent))), pattern)
	Expect(admission.Review(build(sent), build(sent))).To(And(HaveField("Refused", BeEmpty()), HaveField("Tolerated", BeEmpty())))
}, EntryDescription("on a %s {%s}, from %q to %q: %q"),
	Entry(nil, "Valkey", "replicas: 2", "-", "c-2", ""),
	Entry(nil, "Valkey", "replicas: 2", "c-2", "c-0@12:00@again", ""),
	Entry(nil, "Valkey", "replicas: 2", "-", "c-3@a", `refuses InvalidFailoverRequest: .*Valkey's ValkeyNodes \(c-0 to c-2\)`),
	Entry(nil, "Valkey", "replicas: 2", "c-3@a", "c-3@b", "refuses InvalidFailoverRequest"),
	Entry(nil, "Valkey", "replicas: 2", "-", "c-01", "refuses InvalidFailoverRequest"),
	Entry(nil, "Valkey", "replicas: 2", "-", "c-0-1", "refuses InvalidFailoverRequest"),
	Entry(nil, "Valkey", "replicas: 2", "-", "", "refuses InvalidFailoverRequest"),
	Entry(nil, "Valkey", "replicas: 2", "nobody", "-", ""),
	Entry(nil, "Valkey", "replicas: 0", "-", "c-1", ""),
	Entry(nil, "Valkey", "replicas: 0", "-", "c-2", `refuses InvalidFailoverRequest: .*\(c-0\)`),
	Entry(nil, "Valkey", "replicas: 1", admission.Create, "c-5@restored", ""),
	Entry(nil, "Valkey", "replicas: 1", admission.Create, "d-1", "refuses InvalidFailoverRequest"),
	Entry(nil, "ValkeyCluster", "shards: 3, replicas: 1", "-", "c-2-1@a", ""),
	Entry(nil, "ValkeyCluster", "shards: 3, replicas: 1", "-", "c-3-0", `refuses InvalidFailoverRequest: .*\(c-0-0 to c-2-1\)`),
	Entry(nil, "ValkeyCluster", "shards: 3, replicas: 1", "-", "c-1", "refuses InvalidFailoverRequest"),
	Entry(nil, "ValkeyNode", "", "-", "anything", ""),
)
