package validation_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation"
)

func TestValidation(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Validation")
}

func object(version, kind, metadata, spec string) conversion.Object {
	GinkgoHelper()
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, "{apiVersion: valkey.io/%s, kind: %s, metadata: {%s}, spec: {%s}}", version, kind, metadata, spec))
	Expect(err).NotTo(HaveOccurred())
	decoded, err := conversion.Decode(data)
	Expect(err).NotTo(HaveOccurred())
	return decoded
}

func cluster(version, spec string) conversion.Object {
	return object(version, "ValkeyCluster", "", "shards: 1, "+spec)
}

func node(version, spec string) conversion.Object { return object(version, "ValkeyNode", "", spec) }

// instance takes a version only to fit where cluster and node do: a Valkey has one.
func instance(_, spec string) conversion.Object { return object("v1alpha2", "Valkey", "name: v", spec) }

// labelled builds a node from "cluster/shard/node" or "cluster/shard/node/instance/index", where "-" leaves a label out.
func labelled(values string) conversion.Object {
	var labels []string
	for i, value := range strings.Split(values, "/") {
		if value != "-" {
			labels = append(labels, fmt.Sprintf("valkey.io/%s: %q", []string{"cluster", "shard-index", "node-index", "instance", "instance-index"}[i], value))
		}
	}
	return object("v1alpha2", "ValkeyNode", "labels: {"+strings.Join(labels, ", ")+"}", "")
}

func rulesOf(faults []validation.Fault) []string {
	names := []string{}
	for _, fault := range faults {
		names = append(names, fault.Rule)
	}
	return names
}

func review(old, sent conversion.Object) validation.Verdict {
	GinkgoHelper()
	verdict, err := validation.Review(validation.Write{Object: sent, Old: old})
	Expect(err).NotTo(HaveOccurred())
	return verdict
}

// create stands for the old side of a row that is no update.
const create = "create"

// expectRefused checks which rules refuse a write and, for all rules alike, that the object passes once stored.
func expectRefused(build func(string) conversion.Object, old, sent string, rules []string) {
	GinkgoHelper()
	var stored conversion.Object
	if old != create {
		stored = build(old)
	}
	Expect(rulesOf(review(stored, build(sent)).Refused)).To(ConsistOf(rules))
	Expect(review(build(sent), build(sent)).Refused).To(BeEmpty())
}

func describeRow(old, sent string, rules ...string) string {
	return fmt.Sprintf("%s => %s: %v", old, sent, rules)
}

const (
	short     = "GracePeriodTooShort"
	malformed = "TopologyLabelMalformed"
	changed   = "TopologyLabelChanged"
	partial   = "TopologyLabelsIncomplete"
	mixed     = "TopologyLabelsMixed"
	period    = "terminationGracePeriodSeconds: "
	volume    = "persistence: {size: 2Gi}"
	oldTLS    = "tls: {certificate: {secretName: s}}"
	newTLS    = "tls: {certificates: {server: {secretName: s}}}"
)

var _ = DescribeTable("topology labels", func(old, sent string, rules ...string) { expectRefused(labelled, old, sent, rules) }, describeRow,
	Entry(nil, create, "-/-/-"),
	Entry(nil, create, "c/0/16383"),
	Entry(nil, create, "c/16384/99999999999999999999", malformed, malformed),
	Entry(nil, create, "c/+1/-1", malformed, malformed),
	Entry(nil, create, "c/00/1.0", malformed, malformed),
	Entry(nil, create, "//", malformed, malformed, malformed),
	Entry(nil, create, "c/-/-", partial, partial),
	Entry(nil, create, "-/x/0", partial, malformed),
	Entry(nil, "c/0/0", "d/1/1", changed, changed, changed),
	Entry(nil, "c/0/0", "-/-/-", changed, changed, changed),
	Entry(nil, "c/x/0", "c/1/0"),
	Entry(nil, "c/x/y", "c/1/y"),
	Entry(nil, "c/x/0", "c/y/0", malformed),
	Entry(nil, "c/x/0", "d/1/0", changed),
	Entry(nil, "c/x/0", "-/-/-"),
	Entry(nil, "c/-/-", "c/0/-"),

	Entry(nil, create, "-/-/-/v/0"),
	Entry(nil, create, "-/-/-/v/-", partial),
	Entry(nil, create, "-/-/-/-/0", partial),
	Entry(nil, create, "-/-/-//01", malformed, malformed),
	Entry(nil, create, "-/-/-/v/16384", malformed),
	Entry(nil, "-/-/-/v/0", "-/-/-/w/1", changed, changed),
	Entry(nil, "-/-/-/v/0", "-/-/-", changed, changed),
	Entry(nil, "-/-/-/v/x", "-/-/-/v/1"),
	Entry(nil, "-/-/-/v/x", "-/-/-/w/1", changed),
	Entry(nil, "-/-/-/v/x", "-/-/-"),
	Entry(nil, create, "c/0/0/v/0", mixed),
	Entry(nil, create, "c/0/0/v/-", mixed),
	Entry(nil, "c/0/0", "c/0/0/v/0", mixed),
	Entry(nil, "-/-/-/v/0", "c/0/0/v/0", mixed),
	Entry(nil, "-/-/-/v/0", "c/0/0", changed, changed),
	Entry(nil, "c/0/0/v/-", "c/0/0/v/0", mixed),
	Entry(nil, "c/0/0/v/0", "c/0/0"),
	Entry(nil, "c/0/0/v/0", "-/-/-/v/0", changed, changed, changed),
	Entry(nil, "-/0/-/v/0", "-/-/-/v/0"),
)

var _ = DescribeTable("the fields of every kind, in every version", func(old, sent string, rules ...string) {
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		expectRefused(func(spec string) conversion.Object { return cluster(version, spec) }, old, sent, rules)
		expectRefused(func(spec string) conversion.Object { return node(version, spec) }, old, sent, rules)
	}
	if !strings.Contains(strings.ToLower(sent), "cluster-") { // instance_test.go has those
		expectRefused(func(spec string) conversion.Object { return instance("", spec) }, old, sent, rules)
	}
}, describeRow,
	Entry(nil, create, period+"14", short),
	Entry(nil, create, period+"11, config: {CLUSTER-manual-failover-timeout: 1}"),
	Entry(nil, create, period+"15, config: {shutdown-timeout: 10}"),
	Entry(nil, create, period+"15, config: {Shutdown-Timeout: 11}", short),
	Entry(nil, create, period+"1, config: {shutdown-timeout: 0}", short, short),
	Entry(nil, create, "config: {cluster-manual-failover-timeout: 2147483647, shutdown-timeout: 0}"),
	Entry(nil, create, "config: {cluster-manual-failover-timeout: 2147483648, shutdown-timeout: -1}", "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, create, `config: {cluster-manual-failover-timeout: 0, shutdown-timeout: "010"}`, "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, create, `config: {cluster-manual-failover-timeout: " 5", shutdown-timeout: true}`, "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, create, `config: {loglevel: notice, list-max-listpack-size: -4, appendonly: false, save: ""}`),
	Entry(nil, create, `config: {a: null, shutdown-timeout: 1.5}`, "InvalidConfigType", "InvalidConfigType"),
	Entry(nil, create, `config: {a: [], b: {}}`, "InvalidConfigType", "InvalidConfigType"),
	Entry(nil, `config: {a: []}`, `config: {a: [], hz: 1}`),
	Entry(nil, `config: {requirepass: [a]}`, `config: {requirepass: [b]}`, "InvalidConfigType"),
	Entry(nil, create, "workloadType: Deployment, "+volume, "PersistenceOnDeployment"),
	Entry(nil, create, "persistence: {size: lots}", "UnreadableSpec"),
	Entry(nil, "persistence: {size: lots}", volume),
	Entry(nil, "", "workloadType: StatefulSet"),
	Entry(nil, "", "workloadType: Deployment", "WorkloadTypeChanged"),
	Entry(nil, "", volume, "PersistenceToggled"),
	Entry(nil, volume, "", "PersistenceToggled"),
	Entry(nil, volume, "persistence: {size: 2048Mi, reclaimPolicy: Delete}"),
	Entry(nil, volume, "persistence: {size: 2G}", "VolumeShrunk"),
	Entry(nil, `persistence: {size: "1e99"}`, volume, "VolumeShrunk"),
	Entry(nil, volume, `persistence: {size: 3Gi, storageClassName: ""}`, "StorageClassChanged"),
	Entry(nil, "persistence: {size: 2Gi, storageClassName: a}", volume, "StorageClassChanged"),
)

var _ = DescribeTable("a v1alpha1 cluster", func(old, sent string, rules ...string) {
	expectRefused(func(spec string) conversion.Object { return cluster("v1alpha1", spec) }, old, sent, rules)
}, describeRow,
	Entry(nil, create, "shards: null", "ShardsMissing"),
	Entry(nil, create, "tls: {}", "CertificateMissing"),
	Entry(nil, create, "networking: {tls: {certificates: {server: {}}}}", "CertificateMissing"),
	Entry(nil, create, "networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}"),
	Entry(nil, "", oldTLS, "TLSToggled"),
	Entry(nil, "networking: {"+newTLS+"}", "networking: {}", "TLSToggled"),
	Entry(nil, oldTLS, "networking: {"+newTLS+"}"),
	Entry(nil, oldTLS, "tls: {certificate: {secretName: other}}"),
	Entry(nil, create, oldTLS+", networking: {"+oldTLS+"}"),
	Entry(nil, create, "tls: {certificate: {secretName: other}}, networking: {"+oldTLS+"}", "ConflictingSpellings"),
	Entry(nil, "priorityClassName: a", "priorityClassName: a, replicas: 1"),
	Entry(nil, "priorityClassName: a", ""),
	Entry(nil, "priorityClassName: a", "priorityClassName: b", "LegacyFields"),
	Entry(nil, "priorityClassName: a", "priorityClassName: a, scheduling: {priorityClassName: b}", "ConflictingSpellings"),
	Entry(nil, create, "podDisruptionBudget: 1, "+period+"1", "InvalidDisruptionBudget", short),
	Entry(nil, create, "rollout: {maxParallelShards: 1}"),
	Entry(nil, create, "rollout: {maxParallelShards: 1%}"),
	Entry(nil, create, "rollout: {maxParallelShards: 100%}"),
	Entry(nil, create, "rollout: {maxParallelShards: 0}", "InvalidRollout"),
	Entry(nil, create, "rollout: {maxParallelShards: 101%}", "InvalidRollout"),
	Entry(nil, create, `rollout: {maxParallelShards: "2"}`, "InvalidRollout"),
	Entry(nil, "users: [{name: _a}]", "users: [{name: b_}, {name: _a}]"),
	Entry(nil, "users: [{name: _a}]", "users: [{name: _b}]", "ReservedUserName"),
)

var _ = DescribeTable("a v1alpha1 node", func(old, sent string, rules ...string) {
	expectRefused(func(spec string) conversion.Object { return node("v1alpha1", spec) }, old, sent, rules)
}, describeRow,
	Entry(nil, create, "affinity: {}, priorityClassName: a"),
	Entry(nil, create, "tls: {certificate: {}}", "CertificateMissing"),
	Entry(nil, oldTLS, newTLS),
	Entry(nil, "", newTLS, "TLSToggled"),
	Entry(nil, oldTLS, "", "TLSToggled"),
)

var _ = Describe("the ratchet", func() {
	It("refuses a grace period exactly when its shortfall grows", func() {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func() (conversion.Object, int) {
			seconds, millis := 1+random.IntN(25), 1+random.IntN(15_000)
			spec := fmt.Sprintf("%s%d, config: {cluster-manual-failover-timeout: %d}", period, seconds, millis)
			return cluster("v1alpha2", spec), max(0, (millis+999)/1000+10-seconds)
		}
		for range 1000 {
			old, before := draw()
			sent, after := draw()
			refused := len(review(old, sent).Refused) > 0
			Expect(refused).To(Equal(after > before), "%v => %v", old, sent)
		}
	})
})

var _ = Describe("a message", func() {
	It("stays on one line and repeats only the start of a long value", func() {
		faults := review(nil, cluster("v1alpha2", `config: {save: [`+strings.Repeat("long, ", 500)+`]}, podLabels: {"a\nb": c}`)).Refused
		Expect(faults).To(HaveLen(2))
		Expect(faults[0].String()).To(MatchRegexp(`^spec.config\[save\]: Invalid value: .{100}\.\.\.: must be[^\n]*$`))
		Expect(faults[1].String()).To(MatchRegexp(`^spec.podLabels\[a b\]: [^\n]*$`))
	})
})

var _ = DescribeTable("Stored", func(marker, applied, spec string, rules ...string) {
	metadata := fmt.Sprintf("annotations: {valkey.io/legacy-fields: %q, kubectl.kubernetes.io/last-applied-configuration: %q}", marker, applied)
	faults, err := validation.Stored(&unstructured.Unstructured{Object: object("v1alpha2", "ValkeyCluster", metadata, "shards: 1, "+spec)}, false)
	Expect(err).NotTo(HaveOccurred())
	Expect(rulesOf(faults)).To(ConsistOf(rules))
},
	Entry("finds a flat field", "spec.affinity", "", "scheduling: {affinity: {}}", "LegacyFields"),
	Entry("passes a marked field that is gone", "spec.affinity", "", ""),
	Entry("passes a field whose manifest has moved", "spec.affinity", `{"spec":{"scheduling":{"affinity":{}}}}`, "scheduling: {affinity: {}}"),
	Entry("passes spellings that are only deprecated", "spec.tls,spec.podDisruptionBudget", "", "podDisruptionBudget: {mode: Cluster}, networking: {"+newTLS+"}"),
	Entry("finds a flat field that was pruned", "", `{"spec":{"affinity":{}}}`, "", "LegacyFieldsLost"),
)
