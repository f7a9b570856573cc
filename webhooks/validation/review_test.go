package validation_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
	"valkey.io/valkey-operator/webhooks/validation"
)

func TestValidation(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Validation")
}

// labelled builds a node from "cluster/shard/node" or "cluster/shard/node/instance/index", where "-" leaves a label out.
func labelled(values string) conversion.Object {
	var labels []string
	for i, value := range strings.Split(values, "/") {
		if value != "-" {
			labels = append(labels, fmt.Sprintf("valkey.io/%s: %q", []string{"cluster", "shard-index", "node-index", "instance", "instance-index"}[i], value))
		}
	}
	return admission.Object("v1alpha2", "ValkeyNode", "labels: {"+strings.Join(labels, ", ")+"}", "")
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

var _ = DescribeTable("topology labels", func(old, sent string, rules ...string) { admission.ExpectRefused(labelled, old, sent, rules) }, admission.DescribeRow,
	Entry(nil, admission.Create, "-/-/-"),
	Entry(nil, admission.Create, "c/0/16383"),
	Entry(nil, admission.Create, "c/16384/99999999999999999999", malformed, malformed),
	Entry(nil, admission.Create, "c/+1/-1", malformed, malformed),
	Entry(nil, admission.Create, "c/00/1.0", malformed, malformed),
	Entry(nil, admission.Create, "//", malformed, malformed, malformed),
	Entry(nil, admission.Create, "c/-/-", partial, partial),
	Entry(nil, admission.Create, "-/x/0", partial, malformed),
	Entry(nil, "c/0/0", "d/1/1", changed, changed, changed),
	Entry(nil, "c/0/0", "-/-/-", changed, changed, changed),
	Entry(nil, "c/x/0", "c/1/0"),
	Entry(nil, "c/x/y", "c/1/y"),
	Entry(nil, "c/x/0", "c/y/0", malformed),
	Entry(nil, "c/x/0", "d/1/0", changed),
	Entry(nil, "c/x/0", "-/-/-"),
	Entry(nil, "c/-/-", "c/0/-"),

	Entry(nil, admission.Create, "-/-/-/v/0"),
	Entry(nil, admission.Create, "-/-/-/v/-", partial),
	Entry(nil, admission.Create, "-/-/-/-/0", partial),
	Entry(nil, admission.Create, "-/-/-//01", malformed, malformed),
	Entry(nil, admission.Create, "-/-/-/v/16384", malformed),
	Entry(nil, "-/-/-/v/0", "-/-/-/w/1", changed, changed),
	Entry(nil, "-/-/-/v/0", "-/-/-", changed, changed),
	Entry(nil, "-/-/-/v/x", "-/-/-/v/1"),
	Entry(nil, "-/-/-/v/x", "-/-/-/w/1", changed),
	Entry(nil, "-/-/-/v/x", "-/-/-"),
	Entry(nil, admission.Create, "c/0/0/v/0", mixed),
	Entry(nil, admission.Create, "c/0/0/v/-", mixed),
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
		admission.ExpectRefused(func(spec string) conversion.Object { return admission.Cluster(version, spec) }, old, sent, rules)
		admission.ExpectRefused(func(spec string) conversion.Object { return admission.Node(version, spec) }, old, sent, rules)
	}
	if !strings.Contains(strings.ToLower(sent), "cluster-") { // valkey_test.go has those
		admission.ExpectRefused(func(spec string) conversion.Object { return admission.Valkey("", spec) }, old, sent, rules)
	}
}, admission.DescribeRow,
	Entry(nil, admission.Create, period+"14", short),
	Entry(nil, admission.Create, period+"11, config: {CLUSTER-manual-failover-timeout: 1}"),
	Entry(nil, admission.Create, period+"15, config: {shutdown-timeout: 10}"),
	Entry(nil, admission.Create, period+"15, config: {Shutdown-Timeout: 11}", short),
	Entry(nil, admission.Create, period+"1, config: {shutdown-timeout: 0}", short, short),
	Entry(nil, admission.Create, "config: {cluster-manual-failover-timeout: 2147483647, shutdown-timeout: 0}"),
	Entry(nil, admission.Create, "config: {cluster-manual-failover-timeout: 2147483648, shutdown-timeout: -1}", "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, admission.Create, `config: {cluster-manual-failover-timeout: 0, shutdown-timeout: "010"}`, "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, admission.Create, `config: {cluster-manual-failover-timeout: " 5", shutdown-timeout: true}`, "InvalidTimeout", "InvalidTimeout"),
	Entry(nil, admission.Create, `config: {loglevel: notice, list-max-listpack-size: -4, appendonly: false, save: ""}`),
	Entry(nil, admission.Create, `config: {a: null, shutdown-timeout: 1.5}`, "InvalidConfigType", "InvalidConfigType"),
	Entry(nil, admission.Create, `config: {a: [], b: {}}`, "InvalidConfigType", "InvalidConfigType"),
	Entry(nil, `config: {a: []}`, `config: {a: [], hz: 1}`),
	Entry(nil, `config: {requirepass: [a]}`, `config: {requirepass: [b]}`, "InvalidConfigType"),
	Entry(nil, admission.Create, "workloadType: Deployment, "+volume, "PersistenceOnDeployment"),
	Entry(nil, admission.Create, "persistence: {size: lots}", "UnreadableSpec"),
	Entry(nil, "persistence: {size: lots}", volume),
	Entry(nil, "", "workloadType: StatefulSet"),
	Entry(nil, "", "workloadType: Deployment", "WorkloadTypeChanged"),
	Entry(nil, volume, "persistence: {size: 2048Mi, reclaimPolicy: Delete}"),
)

var _ = DescribeTable("a change of the volume, which only a node refuses", func(old, sent string, rules ...string) {
	for _, version := range []string{"v1alpha1", "v1alpha2"} {
		admission.ExpectRefused(func(spec string) conversion.Object { return admission.Node(version, spec) }, old, sent, rules)
		admission.ExpectRefused(func(spec string) conversion.Object { return admission.Cluster(version, spec) }, old, sent, nil)
	}
}, admission.DescribeRow,
	Entry(nil, "", volume, "PersistenceToggled"),
	Entry(nil, volume, "", "PersistenceToggled"),
	Entry(nil, volume, "persistence: {size: 2G}", "VolumeShrunk"),
	Entry(nil, `persistence: {size: "1e99"}`, volume, "VolumeShrunk"),
	Entry(nil, volume, `persistence: {size: 3Gi, storageClassName: ""}`, "StorageClassChanged"),
	Entry(nil, "persistence: {size: 2Gi, storageClassName: a}", volume, "StorageClassChanged"),
)

var _ = DescribeTable("a v1alpha1 cluster", func(old, sent string, rules ...string) {
	admission.ExpectRefused(func(spec string) conversion.Object { return admission.Cluster("v1alpha1", spec) }, old, sent, rules)
}, admission.DescribeRow,
	Entry(nil, admission.Create, "shards: null", "ShardsMissing"),
	Entry(nil, admission.Create, "tls: {}", "CertificateMissing"),
	Entry(nil, admission.Create, "networking: {tls: {certificates: {server: {}}}}", "CertificateMissing"),
	Entry(nil, admission.Create, "networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}"),
	Entry(nil, "", oldTLS, "TLSToggled"),
	Entry(nil, "networking: {"+newTLS+"}", "networking: {}", "TLSToggled"),
	Entry(nil, oldTLS, "networking: {"+newTLS+"}"),
	Entry(nil, oldTLS, "tls: {certificate: {secretName: other}}"),
	Entry(nil, admission.Create, oldTLS+", networking: {"+oldTLS+"}"),
	Entry(nil, admission.Create, "tls: {certificate: {secretName: other}}, networking: {"+oldTLS+"}", "ConflictingSpellings"),
	Entry(nil, "priorityClassName: a", "priorityClassName: a, replicas: 1"),
	Entry(nil, "priorityClassName: a", ""),
	Entry(nil, "priorityClassName: a", "priorityClassName: b", "LegacyFields"),
	Entry(nil, "priorityClassName: a", "priorityClassName: a, scheduling: {priorityClassName: b}", "ConflictingSpellings"),
	Entry(nil, admission.Create, "podDisruptionBudget: 1, "+period+"1", "InvalidDisruptionBudget", short),
	Entry(nil, admission.Create, "rollout: {maxParallelShards: 1}"),
	Entry(nil, admission.Create, "rollout: {maxParallelShards: 1%}"),
	Entry(nil, admission.Create, "rollout: {maxParallelShards: 100%}"),
	Entry(nil, admission.Create, "rollout: {maxParallelShards: 0}", "InvalidRollout"),
	Entry(nil, admission.Create, "rollout: {maxParallelShards: 101%}", "InvalidRollout"),
	Entry(nil, admission.Create, `rollout: {maxParallelShards: "2"}`, "InvalidRollout"),
	Entry(nil, "users: [{name: _a}]", "users: [{name: b_}, {name: _a}]"),
	Entry(nil, "users: [{name: _a}]", "users: [{name: _b}]", "ReservedUserName"),
)

var _ = DescribeTable("a v1alpha1 node", func(old, sent string, rules ...string) {
	admission.ExpectRefused(func(spec string) conversion.Object { return admission.Node("v1alpha1", spec) }, old, sent, rules)
}, admission.DescribeRow,
	Entry(nil, admission.Create, "affinity: {}, priorityClassName: a"),
	Entry(nil, admission.Create, "tls: {certificate: {}}", "CertificateMissing"),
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
			return admission.Cluster("v1alpha2", spec), max(0, (millis+999)/1000+10-seconds)
		}
		for range 1000 {
			old, before := draw()
			sent, after := draw()
			refused := len(admission.Review(old, sent).Refused) > 0
			Expect(refused).To(Equal(after > before), "%v => %v", old, sent)
		}
	})
})

var _ = Describe("a message", func() {
	It("stays on one line and repeats only the start of a long value", func() {
		faults := admission.Review(nil, admission.Cluster("v1alpha2", `config: {save: [`+strings.Repeat("long, ", 500)+`]}, podLabels: {"a\nb": c}`)).Refused
		Expect(faults).To(HaveLen(2))
		Expect(faults[0].String()).To(MatchRegexp(`^spec.config\[save\]: Invalid value: .{100}\.\.\.: must be[^\n]*$`))
		Expect(faults[1].String()).To(MatchRegexp(`^spec.podLabels\[a b\]: [^\n]*$`))
	})
})

var _ = DescribeTable("Stored", func(marker, applied, spec string, rules ...string) {
	metadata := fmt.Sprintf("annotations: {valkey.io/legacy-fields: %q, kubectl.kubernetes.io/last-applied-configuration: %q}", marker, applied)
	faults, err := validation.Stored(&unstructured.Unstructured{Object: admission.Object("v1alpha2", "ValkeyCluster", metadata, "shards: 1, "+spec)}, false)
	Expect(err).NotTo(HaveOccurred())
	Expect(admission.RulesOf(faults)).To(ConsistOf(rules))
},
	Entry("finds a flat field", "spec.affinity", "", "scheduling: {affinity: {}}", "LegacyFields"),
	Entry("passes a marked field that is gone", "spec.affinity", "", ""),
	Entry("passes a field whose manifest has moved", "spec.affinity", `{"spec":{"scheduling":{"affinity":{}}}}`, "scheduling: {affinity: {}}"),
	Entry("passes spellings that are only deprecated", "spec.tls,spec.podDisruptionBudget", "", "podDisruptionBudget: {mode: Cluster}, networking: {"+newTLS+"}"),
	Entry("finds a flat field that was pruned", "", `{"spec":{"affinity":{}}}`, "", "LegacyFieldsLost"),
)
