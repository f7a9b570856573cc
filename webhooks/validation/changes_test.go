package validation_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

func called(kind, name, spec string) conversion.Object {
	return admission.Object("v1alpha2", kind, "name: "+name, spec)
}

var _ = DescribeTable("the longest name", func(kind, spec string, longest int) {
	Expect(admission.Review(nil, called(kind, strings.Repeat("a", longest), spec)).Refused).To(BeEmpty())
	Expect(admission.Review(nil, called(kind, strings.Repeat("a", longest+1), spec)).Refused).To(ConsistOf(
		And(HaveField("Rule", "NameTooLong"), HaveField("Detail", ContainSubstring("at most %d characters", longest)))))
},
	EntryDescription("of a %s with {%s} is %d"),
	Entry(nil, "ValkeyCluster", "shards: 1", 41),
	Entry(nil, "ValkeyCluster", "shards: 10, replicas: 9", 41),
	Entry(nil, "ValkeyCluster", "shards: 11, replicas: 10", 39),
	Entry(nil, "ValkeyCluster", "shards: 101, workloadType: Deployment", 46),
	Entry(nil, "Valkey", "", 43),
	Entry(nil, "Valkey", "replicas: 9", 43),
	Entry(nil, "Valkey", "replicas: 10", 42),
	Entry(nil, "Valkey", "replicas: 10, workloadType: Deployment", 47),
	Entry(nil, "ValkeyNode", "", 45),
	Entry(nil, "ValkeyNode", "workloadType: Deployment", 63),
	Entry(nil, "ValkeyNode", "workloadType: Deployment, announceHostname: a", 56),
)

var _ = DescribeTable("a limit", func(most int, path string, spec func(int) string) {
	build := func(n int) conversion.Object { return admission.Cluster("v1alpha2", "image: a, "+spec(n)) }
	Expect(admission.Review(nil, build(most)).Refused).To(BeEmpty())
	Expect(admission.PlacesOf(admission.Review(nil, admission.Cluster("v1alpha2", "image: A, "+spec(most+1))).Refused)).To(ConsistOf("LimitExceeded "+path), "no other rule runs")
	Expect(admission.Review(build(most+2), build(most+1)).Refused).To(BeEmpty())
	Expect(admission.Review(build(most+1), build(most+2)).Refused).To(HaveLen(1))
},
	Entry("on shards", 1000, "spec.shards", func(n int) string { return fmt.Sprint("shards: ", n) }),
	Entry("on replicas", 50, "spec.replicas", func(n int) string { return fmt.Sprint("replicas: ", n) }),
	Entry("on servers", 800, "spec.shards", func(n int) string { return fmt.Sprint("replicas: 4, shards: ", n) }),
	Entry("on users", 1000, "spec.users", func(n int) string { return "users: [" + admission.Repeated(n, "{name: u%d}") + "]" }),
	Entry("on the size of users", 511, "spec.users", func(n int) string {
		return "users: [{name: a, keys: {readOnly: [" + strings.Repeat("k", n<<10) + "]}}]"
	}),
	Entry("on directives", 1000, "spec.config", func(n int) string { return "config: {" + admission.Repeated(n, "module.a%d: 1") + "}" }),
	Entry("on the size of config", 127, "spec.config", func(n int) string { return "config: {module.a: " + strings.Repeat("v", n<<10) + "}" }),
	Entry("on containers", 32, "spec.containers", func(n int) string { return "containers: [" + admission.Repeated(n, "{name: c%d, image: a}") + "]" }),
	Entry("on what is merged", 256, "spec.containers", func(n int) string {
		return "containers: [{name: server, env: [" + admission.Repeated(n, "{name: V%d}") + "]}]"
	}),
)

var _ = DescribeTable("a quantity that would take minutes to read", func(spec, path string) {
	Expect(admission.PlacesOf(admission.Review(nil, admission.Cluster("v1alpha2", spec)).Refused)).To(ConsistOf("UnreadableSpec " + path))
},
	EntryDescription("%[2]s"),
	Entry(nil, `persistence: {size: "1e-999999999"}`, "spec.persistence.size"),
	Entry(nil, `exporter: {resources: {limits: {cpu: "1E+0999999999"}}}`, "spec.exporter.resources.limits[cpu]"),
	Entry(nil, `containers: [{name: a, env: [{name: A, value: "1e999", valueFrom: {resourceFieldRef: {divisor: "1e999999999"}}}]}]`,
		"spec.containers[0].env[0].valueFrom.resourceFieldRef.divisor"),
)

const (
	unreported = "state: Initializing"
	unstarted  = "observedGeneration: 1"
	tlsOnly    = "networking: {tls: {certificates: {server: {secretName: a}}}}"
	bothWays   = "networking: {tls: {certificates: {server: {secretName: a}}, allowPlaintext: true}}"
	pinnedToA  = "scheduling: {zone: {pinning: {zones: [a]}}}"
	pinnedToB  = "scheduling: {zone: {pinning: {zones: [b]}}}"
)

var _ = DescribeTable("a change, given the stored status", func(status, old, sent string, rules ...string) {
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		stored := admission.Cluster(version, old)
		stored["status"] = admission.Node(version, status)["spec"]
		Expect(admission.RulesOf(admission.Review(stored, admission.Cluster(version, sent)).Refused)).To(ConsistOf(rules))
	}
},
	func(status, old, sent string, rules ...string) string {
		return status + ": " + admission.DescribeRow(old, sent, rules...)
	},
	Entry(nil, "usedMemory: 200Mi", "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 256Mi}}", "MemoryBelowData"),
	Entry(nil, "usedMemory: 190Mi", "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 256Mi}}"),
	Entry(nil, "usedMemory: 200Mi", "", "resources: {limits: {memory: 256Mi}}", "MemoryBelowData"),
	Entry(nil, "usedMemory: 200Mi", "resources: {limits: {memory: 128Mi}}", "resources: {limits: {memory: 256Mi}}"),
	Entry(nil, "usedMemory: 200Mi", "", "config: {maxmemory: 100mb}", "MemoryBelowData"),
	Entry(nil, "usedMemory: 200Mi", "", "config: {maxmemory: 100mb, maxmemory-policy: allkeys-lru}"),
	Entry(nil, "usedMemory: 600Mi", volume, "persistence: {size: 1Gi}", "VolumeBelowData"),
	Entry(nil, "usedMemory: 500Mi", volume, "persistence: {size: 1Gi}"),
	Entry(nil, "usedMemory: 600Mi", "", "persistence: {size: 1Gi}", "VolumeBelowData"),
	Entry(nil, "usedMemory: 1100Mi", volume, "persistence: {size: 2Gi, storageClassName: a}", "VolumeBelowData"),
	Entry(nil, "usedMemory: 2Gi", volume, "persistence: {size: 3Gi}"),
	Entry(nil, "usedMemory: 600Mi, volumeSize: 1Gi", volume, "persistence: {size: 1Gi}"),
	Entry(nil, "listeners: Plaintext", "", tlsOnly),
	Entry(nil, "listeners: Plaintext", tlsOnly, ""),
	Entry(nil, "listeners: TLS", tlsOnly, "", "TLSToggled"),
	Entry(nil, "listeners: TLS", tlsOnly, bothWays),
	Entry(nil, "listeners: TLS", bothWays, "", "TLSToggled"),
	Entry(nil, "listeners: Both", bothWays, ""),
	Entry(nil, unreported, tlsOnly, bothWays, "TLSToggled"),
	Entry(nil, unstarted+", listeners: TLS", tlsOnly, ""),
	Entry(nil, unreported, pinnedToA, pinnedToB, "PinningChanged"),
	Entry(nil, unstarted, pinnedToA, pinnedToB),
	Entry(nil, unstarted+", topology: [{index: 0, serverIDs: {a: b}}]", pinnedToA, pinnedToB, "PinningChanged"),
	Entry(nil, unstarted+", volumeSize: 2Gi", pinnedToA+", "+volume, pinnedToB+", "+volume, "PinningChanged"),
	Entry(nil, unreported, pinnedToA, ""),
	Entry(nil, unreported, "", pinnedToA),
	Entry(nil, unreported, "image: valkey/valkey:7.2", "image: valkey/valkey:8.1"),
	Entry(nil, unreported, "image: valkey/valkey:8.1", "image: valkey/valkey:8.0", "ImageTooOld"),
)

var _ = DescribeTable("a change of a node's volume, given the stored status", func(status, old, sent string, rules ...string) {
	stored := admission.Node("v1alpha2", old)
	stored["status"] = admission.Node("v1alpha2", status)["spec"]
	Expect(admission.RulesOf(admission.Review(stored, admission.Node("v1alpha2", sent)).Refused)).To(ConsistOf(rules))
},
	func(status, old, sent string, rules ...string) string {
		return status + ": " + admission.DescribeRow(old, sent, rules...)
	},
	Entry(nil, unreported, volume, "persistence: {size: 1Gi}", "VolumeShrunk"),
	Entry(nil, unstarted, volume, "persistence: {size: 1Mi}"),
	Entry(nil, unstarted+", volumeSize: 1Gi", volume, "persistence: {size: 1024Mi}"),
	Entry(nil, unstarted+", volumeSize: 1Gi", volume, "persistence: {size: 1G}", "VolumeShrunk"),
	Entry(nil, unstarted+", volumeSize: 5Gi", volume, "persistence: {size: 3Gi}"),
	Entry(nil, unstarted+", volumeSize: 5Gi", volume, "persistence: {size: 1Gi}", "VolumeShrunk"),
	Entry(nil, unstarted, volume, "persistence: {size: 2Gi, storageClassName: a}"),
	Entry(nil, unstarted+", volumeSize: 2Gi", volume, "persistence: {size: 2Gi, storageClassName: a}", "StorageClassChanged"),
	Entry(nil, unstarted+", podName: a", volume, "persistence: {size: 2Gi, storageClassName: a}", "StorageClassChanged"),
	Entry(nil, unreported, "persistence: {size: 2Gi, storageClassName: A}", "persistence: {size: 2Gi, storageClassName: a}"),
	Entry(nil, unstarted, volume, "", "PersistenceToggled"),
)

var _ = DescribeTable("the warnings on a cluster of six pods", func(old, sent string, starts ...string) {
	build := func(spec string) conversion.Object {
		return called("ValkeyCluster", "c", "shards: 3, replicas: 1, "+spec)
	}
	var stored conversion.Object
	if old != admission.Create {
		stored = build(old)
	}
	verdict := admission.Review(stored, build(sent))
	Expect(verdict.Refused).To(BeEmpty())
	matchers := []any{}
	for _, start := range starts {
		matchers = append(matchers, WithTransform(fmt.Stringer.String, HavePrefix("%s", start)))
	}
	Expect(verdict.Warnings).To(ConsistOf(matchers...))
	Expect(admission.Review(build(sent), build(sent+", rollout: {maxParallelShards: 2}")).Warnings).To(BeEmpty(), "an unrelated edit")
}, admission.DescribeRow,
	Entry(nil, admission.Create, "replicas: 0", "spec.replicas: with no replica and no volume"),
	Entry(nil, admission.Create, "replicas: 0, "+volume),
	Entry(nil, "", "replicas: 0", "spec.replicas: with no replica and no volume"),
	Entry(nil, volume, "replicas: 0, "+volume, "spec.replicas: this removes the last replica"),
	Entry(nil, admission.Create, "users: [{name: a}]", "spec.users[0].commands.allow"),
	Entry(nil, admission.Create, "users: [{name: a, permissions: +ping}, {name: default, enabled: false}]"),
	Entry(nil, admission.Create, "users: [{name: default, nopass: true, commands: {allow: [ping]}}]"),
	Entry(nil, admission.Create, "users: [{name: default, nopass: true, permissions: ~* +@all}]", "spec.users[0].nopass"),
	Entry(nil, admission.Create, "exporter: {}"),
	Entry(nil, admission.Create, "exporter: {enabled: false, image: a}"),
	Entry(nil, "", "shards: 5, replicas: 2, config: {timeout: 5}, users: [{name: default, permissions: +ping}]"),
	Entry(nil, "", "image: valkey/valkey:9.1.0, terminationGracePeriodSeconds: 30, scheduling: {}"),
	Entry(nil, "", "shards: 5, config: {timeout: 5, TCP-backlog: 100}", "spec.config[TCP-backlog]: this change restarts 6 of 6 pods"),
	Entry(nil, "config: {tcp-backlog: 100}", "shards: 2", "spec.config[tcp-backlog]: this change restarts 4 of 4 pods"),
	Entry(nil, "", "config: {shutdown-timeout: 60}", "spec.config: this change restarts 6 of 6 pods"),
	Entry(nil, "", "podLabels: {a: b}, resources: {limits: {cpu: 1}}, config: {hz: 20}, paused: true",
		"spec.resources: this change restarts 6 of 6 pods, as does that of spec.podLabels, once the cluster is no longer paused"),
	Entry(nil, "", "scheduling: {node: {spread: {primaries: {mode: Required}}}}", "spec.scheduling.node.spread.primaries.mode: this change restarts 3 of 6 pods"),
	Entry(nil, "scheduling: {nodeSelector: {topology.kubernetes.io/zone: a}}", "scheduling: {zone: {pinning: {zones: [a, b, c]}}}", "spec.scheduling: this change restarts 4 of 6 pods"),
	Entry(nil, "resources: {limits: {memory: 1Gi}}", "resources: {limits: {memory: 2Gi}}", "spec.resources: this change resizes the pods in place"),
	Entry(nil, "", "resources: {limits: {memory: 2Gi}}",
		"spec.resources: this change restarts 6 of 6 pods; they cannot be resized in place, since the QoS class would change from BestEffort to Burstable"),
	Entry(nil, "", volume, "spec.persistence: this change replaces the pods one copy at a time, and gives each a volume"),
	Entry(nil, volume, "persistence: null", "spec.persistence: this change replaces the pods one copy at a time, and the data then lasts"),
	Entry(nil, volume, "persistence: {size: 1Gi}", "spec.persistence.size: this change replaces the pods one copy at a time, and deletes their present claims"),
	Entry(nil, volume, "persistence: {size: 3Gi}"),
	Entry(nil, "persistence: {size: 2Gi, storageClassName: a}", volume),
	Entry(nil, "image: valkey/valkey:9.1.1", "image: valkey/valkey:9.1", "spec.image: this change restarts"),
	Entry(nil, "", "image: valkey/valkey:9.0.3", "spec.image: this change restarts", "spec.image: valkey/valkey:9.0.3 is a downgrade from valkey/valkey:9.1.0; an older server"),
)

var _ = Describe("the warning of a restart", func() {
	It("names the restart annotation, and what a lone node loses", func() {
		annotated := admission.Object("v1alpha2", "ValkeyNode", "annotations: {valkey.io/restart: now}", "")
		Expect(admission.Review(admission.Node("v1alpha2", ""), annotated).Warnings).To(ConsistOf(WithTransform(fmt.Stringer.String,
			Equal("metadata.annotations[valkey.io/restart]: this change restarts 1 pod; it has no volume, so its data is lost"))))
	})

	It("is left out where the write is refused", func() {
		Expect(admission.Review(admission.Node("v1alpha2", ""), admission.Node("v1alpha2", "serviceAccountName: A")).Warnings).To(BeEmpty())
	})
})
