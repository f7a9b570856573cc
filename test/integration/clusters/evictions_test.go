package clusters_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// evict leaves the decision to the webhook: with no disruption controller here, it first has the budget allow one.
func (s site) evict(ctx context.Context, pod *corev1.Pod) error {
	budget := get[policyv1.PodDisruptionBudget](ctx, s, "valkey-db")
	budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: budget.Generation, DisruptionsAllowed: 1}
	if err := server.Client.Status().Update(ctx, budget); err != nil {
		return err
	}
	return server.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{ObjectMeta: s.named(pod.Name)})
}

func waitFor(reason string) OmegaMatcher {
	return And(MatchError(apierrors.IsTooManyRequests, "IsTooManyRequests"), MatchError(ContainSubstring(reason)))
}

var _ = DescribeTableSubtree("An eviction", func(kind, shape, first string) {
	ready := ContainElement(And(HaveKeyWithValue("type", "Ready"), HaveKeyWithValue("status", "True")))

	It("of a sole copy with no volume passes once a temporary replica has the data", func(ctx SpecContext) {
		s := newSite(ctx)
		object := s.launch(ctx, s.manifest(kind, "db", "spec: {"+shape+"}"))
		s.fill(ctx, 50, "")
		Expect(get[policyv1.PodDisruptionBudget](ctx, s, "valkey-db").Spec.MinAvailable).To(HaveValue(Equal(intstr.FromInt32(1))))
		evicted := s.pod(ctx, first)
		Eventually(s.evict).WithContext(ctx).WithArguments(evicted).Should(Succeed())
		Eventually(s.pods).WithContext(ctx).Should(ConsistOf(And(HaveField("Name", evicted.Name), HaveField("UID", Not(Equal(evicted.UID))))))
		Eventually(conditionsOf).WithContext(ctx).WithArguments(object).Should(ready)
		s.expectKeys(ctx, 50, "")
		Expect(conditionsOf(ctx, object)).NotTo(ContainElement(HaveKeyWithValue("type", v1alpha2.ConditionDataLost)))
	})

	It("of a primary is refused with the reason while its ready replica is not in sync", func(ctx SpecContext) {
		s := newSite(ctx)
		s.launch(ctx, s.manifest(kind, "db", "spec: {replicas: 1, "+shape+"}"))
		primary := s.pod(ctx, first)
		Expect(fields(primary.Status.PodIP, "INFO", "replication")).To(HaveKeyWithValue("role", "master"))
		Expect(loopback.Ask(primary.Status.PodIP, "SET", "small", "value")).To(Equal("OK"))
		// The replica misses more than the backlog holds, and the full sync that follows does not end.
		session := dial(primary.Status.PodIP)
		for _, command := range [][]string{
			{"CONFIG", "SET", "rdb-key-save-delay", "100000000", "repl-backlog-size", "1"}, {"MULTI"}, {"CLIENT", "KILL", "TYPE", "replica"},
			{"SET", "large", strings.Repeat("x", 200000)}, {"SET", "large", strings.Repeat("y", 200000)}, {"DEL", "large"}, {"EXEC"},
		} {
			Expect(session.Do(command...)).Error().NotTo(HaveOccurred())
		}
		Eventually(fields).WithArguments(primary.Status.PodIP, "INFO", "persistence").Should(HaveKeyWithValue("rdb_bgsave_in_progress", "1"))
		Eventually(s.evict).WithContext(ctx).WithArguments(primary).Should(waitFor("to be ready and in sync"))
		Expect(s.pod(ctx, first)).To(And(HaveField("UID", primary.UID), HaveField("DeletionTimestamp", BeNil())))
	})
},
	Entry("in a cluster", "ValkeyCluster", "shards: 1", "db-0-0"),
	Entry("in a Valkey", "Valkey", "", "db-0"),
)

var _ = It("The eviction of a pod that is no set's member passes at once, whatever its name", func(ctx SpecContext) {
	s := newSite(ctx)
	s.launch(ctx, s.manifest("ValkeyNode", "db", "spec: {}"))
	pod := s.pod(ctx, "db")
	Expect(server.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{ObjectMeta: s.named(pod.Name)})).To(Succeed())
})
