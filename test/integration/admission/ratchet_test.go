package admission_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func refusedFor(text string) OmegaMatcher {
	return MatchError(MatchRegexp(`(?s)is invalid.*\Q%s\E`, text))
}

var _ = Describe("a stored object with a fault", func() {
	It("takes other edits and improvements, but nothing worse", func(ctx SpecContext) {
		Expect(patchStored(ctx, "vkc/short", `spec: {shards: 2}`)).To(HaveField("Stderr", ContainSubstring("accepted because it is already stored")))
		Expect(patchStored(ctx, "valkeyclusters.v1alpha1.valkey.io/short", `spec: {terminationGracePeriodSeconds: 12}`)).Error().NotTo(HaveOccurred())
		for _, worse := range []string{`spec: {terminationGracePeriodSeconds: 11}`, `spec: {config: {Cluster-Manual-Failover-Timeout: 5001}}`} {
			_, err := patchStored(ctx, "vkc/short", worse)
			Expect(err).To(refusedFor("must be at least"))
		}
		Expect(patchStored(ctx, "vkc/short", `spec: {terminationGracePeriodSeconds: 15}`)).To(HaveField("Stderr",
			Equal("Warning: spec.terminationGracePeriodSeconds: this change restarts 2 of 2 pods\n")))
	})

	It("can have a malformed label repaired, and then keeps it", func(ctx SpecContext) {
		_, err := patchStored(ctx, "vkn/malformed", `metadata: {labels: {valkey.io/shard-index: z}}`)
		Expect(err).To(refusedFor("decimal integer"))
		Expect(patchStored(ctx, "vkn/malformed", `metadata: {labels: {valkey.io/shard-index: "1"}}`)).Error().NotTo(HaveOccurred())
		_, err = patchStored(ctx, "vkn/malformed", `metadata: {labels: {valkey.io/shard-index: "2"}}`)
		Expect(err).To(refusedFor("cannot be changed"))
		_, err = patchStored(ctx, "vkn/malformed", `metadata: {labels: null}`)
		Expect(err).To(refusedFor("cannot be changed or removed"))
	})

	DescribeTable("can lose its finalizer", func(ctx SpecContext, object string) {
		Expect(server.Kubectl(ctx, "", "delete", "-n", "stored", object, "--wait=false")).Error().NotTo(HaveOccurred())
		Expect(patchStored(ctx, object, `metadata: {finalizers: null}`)).Error().NotTo(HaveOccurred())
		Expect(server.Kubectl(ctx, "", "get", "-n", "stored", object, "--ignore-not-found")).To(HaveField("Stdout", BeEmpty()))
	}, Entry("cluster", "vkc/held"), Entry("node", "valkeynodes.v1alpha1.valkey.io/held"))

	It("does not break a typed list with config values of any type", func(ctx SpecContext) {
		var list v1alpha2.ValkeyClusterList
		Expect(server.Client.List(ctx, &list, client.InNamespace("stored"))).To(Succeed())
		Expect(list.Items).To(ContainElement(HaveField("Spec.Config", HaveKeyWithValue("save", HaveField("Raw", MatchJSON("[900,1]"))))))
	})
})

var _ = Describe("the operator's own writes", func() {
	It("skip the spec rules of a node, and no others", func(ctx SpecContext) {
		asOperator, err := client.New(server.OperatorConfig, client.Options{Scheme: server.Scheme})
		Expect(err).NotTo(HaveOccurred())
		metadata := metav1.ObjectMeta{Namespace: newNamespace(ctx), Name: "n", OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "valkey.io/v1alpha2", Kind: "ValkeyCluster", Name: "c", UID: "1", Controller: new(true),
		}}}
		short := v1alpha2.ServerSpec{TerminationGracePeriodSeconds: new(int64(1))}
		node := &v1alpha2.ValkeyNode{ObjectMeta: metadata, Spec: v1alpha2.ValkeyNodeSpec{ServerSpec: short}}

		Expect(server.Client.Create(ctx, node.DeepCopy())).To(MatchError(apierrors.IsInvalid, "IsInvalid"), "an owner reference earns nothing")
		Expect(asOperator.Create(ctx, node.DeepCopy())).To(Succeed())

		node.Name, node.Labels = "m", map[string]string{v1alpha2.LabelCluster: "c"}
		Expect(asOperator.Create(ctx, node)).To(refusedFor(v1alpha2.LabelShardIndex))
		node.Labels = map[string]string{v1alpha2.LabelInstance: "v"}
		Expect(asOperator.Create(ctx, node)).To(refusedFor(v1alpha2.LabelInstanceIndex))
		node.Labels[v1alpha2.LabelInstanceIndex] = "0"
		Expect(asOperator.Create(ctx, node)).To(Succeed())
		node.Labels[v1alpha2.LabelInstanceIndex] = "1"
		Expect(asOperator.Update(ctx, node)).To(refusedFor("cannot be changed"))
		instance := &v1alpha2.Valkey{ObjectMeta: metadata, Spec: v1alpha2.ValkeySpec{ServerSpec: short}}
		Expect(asOperator.Create(ctx, instance)).To(refusedFor("must be at least 15"))
		cluster := &v1alpha2.ValkeyCluster{ObjectMeta: metadata, Spec: v1alpha2.ValkeyClusterSpec{Shards: 1, ServerSpec: short}}
		Expect(asOperator.Create(ctx, cluster)).To(refusedFor("must be at least 15"))
	})
})

var _ = Describe("with the operator down", func() {
	It("writes fail closed", func(ctx SpecContext) {
		Expect(operator.Stop()).To(Succeed())
		DeferCleanup(startOperator)
		node := &v1alpha2.ValkeyNode{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "n"}}
		Expect(server.Client.Create(ctx, node)).To(MatchError(ContainSubstring("failed calling webhook")))
	})
})
