package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var _ = DescribeTable("a volume's size falls back to what the stored status says took effect", func(ctx SpecContext, version, kind string) {
	namespace := newNamespace(ctx)
	resize := func(size string) error {
		_, err := example{Kind: kind}.apply(ctx, namespace, version, fields(`{persistence: {size: `+size+`}}`))
		return err
	}
	report := func(status string) {
		GinkgoHelper()
		Expect(server.Kubectl(ctx, "", "patch", "-n", namespace, kind+"/c", "--subresource=status", "--type=merge", "-p", toJSON(fields("status: "+status)))).
			Error().NotTo(HaveOccurred())
	}
	Expect(resize("9Ti")).To(Succeed())
	report("{observedGeneration: 1}")
	Expect(resize("5Gi")).To(Succeed())
	if kind == "ValkeyNode" {
		report("{volumeSize: 2Gi}")
		Expect(resize("1Gi")).To(refusedFor("set 2Gi or more"))
	} else {
		// No new volume of either size could hold this, so only a growth that is taken back passes.
		report("{volumeSize: 2Gi, usedMemory: 1500Mi}")
		Expect(resize("1Gi")).To(refusedFor("must hold that twice"))
	}
	Expect(resize("2Gi")).To(Succeed())
},
	EntryDescription("%[1]s %[2]s"),
	Entry(nil, "v1alpha1", "ValkeyCluster"), Entry(nil, "v1alpha2", "ValkeyCluster"),
	Entry(nil, "v1alpha2", "Valkey"),
	Entry(nil, "v1alpha1", "ValkeyNode"), Entry(nil, "v1alpha2", "ValkeyNode"),
)

func refusalsByRule() map[string]float64 {
	families, err := metrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	counts := map[string]float64{}
	for _, family := range families {
		if family.GetName() == "valkey_operator_admission_refusals_total" {
			for _, metric := range family.GetMetric() {
				counts[metric.GetLabel()[0].GetValue()] = metric.GetCounter().GetValue()
			}
		}
	}
	return counts
}

var _ = Describe("the refusals metric", func() {
	It("counts a refused write once for each rule, and nothing else", func(ctx SpecContext) {
		want := refusalsByRule()
		Expect(want).To(HaveKey("MarkerExtended"), "a rule has its series before it first refuses")
		example{Spec: fields(`{replicas: 0}`), Want: "warn", Says: "replica"}.holds(ctx, "v1alpha2")
		example{Spec: fields(`{podLabels: {a b: c, d e: f}, serviceAccountName: A}`), Want: "deny", Says: "podLabels"}.holds(ctx, "v1alpha2")
		want["InvalidPodMetadata"]++
		want["InvalidReference"]++
		Expect(refusalsByRule()).To(Equal(want))
	})
})
