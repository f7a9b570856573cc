package clusters_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// storeNode stores a node that claims the cluster db.
func (s site) storeNode(ctx context.Context, name, shard, index, spec string) {
	GinkgoHelper()
	Expect(unchecked.Create(ctx, s.manifest("ValkeyNode", name, fmt.Sprintf(
		"{metadata: {labels: {valkey.io/cluster: db, valkey.io/shard-index: %q, valkey.io/node-index: %q}}, spec: %s}", shard, index, spec)))).To(Succeed())
}

var _ = Describe("Strays that were stored before the webhooks", Ordered, ContinueOnFailure, func() {
	const live, malformed, squatter = "db-0-7", "odd", "db-0-1"
	var (
		s           site
		liveServer  *loopback.Session
		connections string
	)
	connectionsSeen := func() string {
		stats, err := liveServer.Do("INFO", "stats")
		Expect(err).NotTo(HaveOccurred())
		var count string
		Expect(fmt.Sscanf(stats, "# Stats\r\ntotal_connections_received:%s", &count)).To(Equal(1))
		return count
	}

	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		By("running a server with the passwords that the cluster will have")
		passwords := &corev1.Secret{ObjectMeta: s.named("internal-db-system-passwords"), Type: "valkey.io/acl", StringData: map[string]string{
			"_operator": "shared-operator-word", "_replication": "shared-replication-word", "_exporter": "shared-exporter-word",
		}}
		passwords.Labels = map[string]string{"app.kubernetes.io/managed-by": "valkey-operator"}
		Expect(server.Client.Create(ctx, passwords)).To(Succeed())
		s.storeNode(ctx, live, "0", "7", "{systemPasswordsSecretName: internal-db-system-passwords}")
		Eventually(s.node).WithArguments(ctx, live).Should(haveCondition(v1alpha2.ConditionACLApplied, metav1.ConditionTrue))
		ip := s.pod(ctx, live).Status.PodIP
		Eventually(loopback.Probe).WithArguments(ip, 6380, "/readyz").Should(MatchError(ContainSubstring("owns no slots")), "the agent has connected")

		withOperatorStopped(ctx, agentImage, func() {
			s.storeNode(ctx, malformed, "first", "01", "{}")
			s.storeNode(ctx, squatter, "0", "1", "{}")
			Expect(unchecked.Create(ctx, s.manifest("ValkeyCluster", "db", "spec: {shards: 1, replicas: 1}"))).To(Succeed())
			var err error
			liveServer, err = loopback.Dial(ip)
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(liveServer.Close)
			connections = connectionsSeen()
		})
	})

	It("do not hold the cluster out of Ready, even in a member's name", func(ctx SpecContext) {
		s.awaitReady(ctx)
		addresses := s.addresses(ctx)
		delete(addresses, live)
		expectFormed(addresses, 1, 1)
		Expect(addresses).To(And(HaveKey("db-0-0"), HaveKey("db-0-2")))
	})

	It("are named in a condition and an event", func(ctx SpecContext) {
		named := And(mentioning(live), mentioning(malformed), mentioning(squatter))
		Expect(s.cluster(ctx)).To(haveCondition(v1alpha2.ConditionStrayNodes, metav1.ConditionTrue, named))
		Eventually(s.events).WithArguments(ctx, "StrayNodes").Should(ContainElement(And(named, HaveField("InvolvedObject.Name", "db"))))
		for _, name := range []string{live, malformed, squatter} {
			Eventually(s.node).WithArguments(ctx, name).Should(haveCondition(v1alpha2.ConditionReady, metav1.ConditionFalse, withReason(v1alpha2.ReasonStray)))
		}
	})

	It("are never dialled or met, though the cluster's password works", func(ctx SpecContext) {
		Consistently(connectionsSeen).Should(Equal(connections))
		Expect(liveServer.Do("CLUSTER", "INFO")).To(And(ContainSubstring("cluster_known_nodes:1\r"), ContainSubstring("cluster_stats_messages_received:0\r")))
		password := get[corev1.Secret](ctx, s, "internal-db-system-passwords").Data["_operator"]
		Expect(dial(s.pod(ctx, live).Status.PodIP).Do("AUTH", "_operator", string(password))).To(Equal("OK"))
	})

	It("do not count against the disruption budget", func(ctx SpecContext) {
		Expect(get[policyv1.PodDisruptionBudget](ctx, s, "valkey-db").Spec.Selector.MatchExpressions).To(ConsistOf(And(
			HaveField("Operator", metav1.LabelSelectorOpNotIn), HaveField("Values", ContainElements(live, malformed)))))
	})

	It("get no new pod when the one that they had goes", func(ctx SpecContext) {
		// A finalizer keeps the pod terminating for as long as the operator needs on a loaded machine.
		pod := s.pod(ctx, live)
		Expect(server.Client.Patch(ctx, pod, mergePatch("metadata: {finalizers: [example.com/slow]}"))).To(Succeed())
		Expect(server.Client.Delete(ctx, pod)).To(Succeed())
		Eventually(find[appsv1.StatefulSet]).WithArguments(ctx, s, "valkey-"+live).Should(HaveField("Spec.Replicas", HaveValue(BeZero())))
		Expect(server.Client.Patch(ctx, pod, mergePatch("metadata: {finalizers: null}"))).To(Succeed())
		Eventually(s.addresses).WithArguments(ctx).ShouldNot(HaveKey(live))
		Consistently(s.addresses, "1s").WithArguments(ctx).ShouldNot(HaveKey(live))
	})

	It("get no pod, and are not deleted when the cluster shrinks or goes", func(ctx SpecContext) {
		s.settle(ctx, "{replicas: 0}")
		for _, name := range []string{malformed, squatter} {
			Expect(find[appsv1.StatefulSet](ctx, s, "valkey-"+name)).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		}
		Expect(server.Client.Delete(ctx, s.cluster(ctx), client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		Eventually(func() map[string]string { return s.inventory(ctx, owner) }).ShouldNot(HaveKey("ValkeyCluster/db"))
		for _, name := range []string{live, malformed, squatter} {
			Expect(s.node(ctx, name).ObjectMeta).To(And(HaveField("DeletionTimestamp", BeNil()), HaveField("OwnerReferences", BeEmpty())))
		}
		Consistently(func() bool {
			_, err := find[appsv1.StatefulSet](ctx, s, "valkey-"+malformed)
			return apierrors.IsNotFound(err)
		}, "2s").Should(BeTrue())
	})
})

var _ = It("A restored cluster adopts its ownerless nodes and restarts nothing", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 1, replicas: 1}")
	s.fill(ctx, 20, "")
	runs, owners := s.runs(ctx), s.inventory(ctx, owner)

	Expect(server.Client.Delete(ctx, s.cluster(ctx), client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
	Eventually(func() map[string]string { return s.inventory(ctx, owner) }).Should(And(Not(HaveKey("ValkeyCluster/db")), HaveKeyWithValue("ValkeyNode/db-0-0", "")))
	s.form(ctx, "{shards: 1, replicas: 1}")

	Expect(s.inventory(ctx, owner)).To(Equal(owners))
	Expect(s.cluster(ctx)).To(lackCondition(v1alpha2.ConditionStrayNodes))
	Expect(s.runs(ctx)).To(Equal(runs))
	s.expectKeys(ctx, 20, "")
})
