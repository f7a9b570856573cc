package clusters_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// replaceNode deletes a member by hand, and waits until it has a new pod.
func (s site) replaceNode(ctx context.Context, name string) {
	GinkgoHelper()
	old := s.addresses(ctx)[name]
	Expect(server.Client.Delete(ctx, s.node(ctx, name), client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
	Eventually(s.addresses).WithArguments(ctx).Should(HaveKeyWithValue(name, Not(BeElementOf("", old))))
}

// awaitServers waits until the servers make a whole cluster, whatever the status says.
func (s site) awaitServers(ctx context.Context, shards, replicas int) {
	GinkgoHelper()
	Eventually(func() error {
		return InterceptGomegaFailure(func() { expectFormed(s.addresses(ctx), shards, replicas) })
	}).Should(Succeed())
}

// awaitWhole suits a fault, which leaves the generation as it was, so that Ready may be from before it.
func (s site) awaitWhole(ctx context.Context, shards, replicas int) {
	GinkgoHelper()
	s.awaitServers(ctx, shards, replicas)
	s.awaitReady(ctx)
}

var _ = Describe("Repair", Ordered, ContinueOnFailure, func() {
	var s site
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, "{shards: 1, replicas: 1}")
		s.fill(ctx, 20, "")
	})
	service, secret, configMap := corev1.SchemeGroupVersion.WithKind("Service"), corev1.SchemeGroupVersion.WithKind("Secret"), corev1.SchemeGroupVersion.WithKind("ConfigMap")
	statefulSet, budget := appsv1.SchemeGroupVersion.WithKind("StatefulSet"), policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")

	DescribeTable("undoes a hand edit, with no restart", func(ctx SpecContext, kind schema.GroupVersionKind, name, edit string) {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(kind)
		content := func() []any { return []any{object.Object["spec"], object.Object["data"], object.GetLabels()} }
		read := func() ([]any, error) {
			err := server.Client.Get(ctx, client.ObjectKey{Namespace: string(s), Name: name}, object)
			return content(), err
		}
		before, err := read()
		Expect(err).NotTo(HaveOccurred())
		runs := s.runs(ctx)

		if edit == "" {
			Expect(server.Client.Delete(ctx, object)).To(Succeed())
		} else {
			Expect(server.Client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, []byte("["+edit+"]")))).To(Succeed())
			Expect(content()).NotTo(Equal(before))
		}
		// Less than the resync, so that only a watch can have seen it.
		Eventually(read).WithTimeout(45 * time.Second).Should(Equal(before))
		Expect(s.runs(ctx)).To(Equal(runs))
	},
		Entry("a Service's selector", service, "valkey-db", `{"op":"add","path":"/spec/selector/extra","value":"x"}`),
		Entry("a port added to a Service", service, "valkey-db", `{"op":"add","path":"/spec/ports/-","value":{"name":"extra","port":80}}`),
		Entry("a Service's labels removed", service, "valkey-db", `{"op":"remove","path":"/metadata/labels"}`),
		Entry("a deleted Service", service, "valkey-db-shard-0", ""),
		Entry("the budget", budget, "valkey-db", `{"op":"replace","path":"/spec/minAvailable","value":99}`),
		Entry("the budget's labels removed", budget, "valkey-db", `{"op":"remove","path":"/metadata/labels"}`),
		Entry("a key added to a ConfigMap", configMap, "valkey-db-0-0-config", `{"op":"add","path":"/data/extra","value":"x"}`),
		Entry("a deleted ConfigMap", configMap, "valkey-db-0-1-config", ""),
		Entry("an emptied ACL file", secret, "internal-db-acl", `{"op":"replace","path":"/data/users.acl","value":"Cg=="}`),
		Entry("a sidecar added to a workload", statefulSet, "valkey-db-0-0", `{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"extra","image":"x"}}`),
		Entry("a workload's update strategy", statefulSet, "valkey-db-0-0", `{"op":"replace","path":"/spec/updateStrategy","value":{"type":"RollingUpdate"}}`),
		Entry("a workload's agent image", statefulSet, "valkey-db-0-0", `{"op":"replace","path":"/spec/template/spec/initContainers/0/image","value":"other"}`),
		Entry("a member's spec", v1alpha2.GroupVersion.WithKind("ValkeyNode"), "db-0-1", `{"op":"add","path":"/spec/podLabels","value":{"extra":"x"}}`),
	)

	It("brings a deleted primary's pod back into its shard, and forgets its ghost", func(ctx SpecContext) {
		primary := s.cluster(ctx).Status.Topology[0].Primary
		pod := s.pod(ctx, primary)
		Expect(server.Client.Delete(ctx, pod)).To(Succeed())
		Eventually(s.addresses).WithArguments(ctx).Should(HaveKeyWithValue(primary, Not(BeElementOf("", pod.Status.PodIP))))
		s.awaitWhole(ctx, 1, 1)
		s.expectKeys(ctx, 20, "")
	})

	It("restarts a server that exited, and gives it back its data", func(ctx SpecContext) {
		primary := s.cluster(ctx).Status.Topology[0].Primary
		Expect(loopback.Ask(s.pod(ctx, primary).Status.PodIP, "SHUTDOWN", "NOSAVE", "NOW")).Error().To(HaveOccurred(), "the connection closes")
		Eventually(s.pod).WithArguments(ctx, primary).Should(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("RestartCount", int32(1)))))
		s.awaitWhole(ctx, 1, 1)
		s.expectKeys(ctx, 20, "")
	})

	It("reads one view in a pass while all agree, and all of them once a server changes", func(ctx SpecContext) {
		s.awaitReady(ctx)
		total := func(command string) (calls int) {
			for _, ip := range s.ips(ctx) {
				count, err := loopback.Calls(ip, "cluster|"+command)
				Expect(err).NotTo(HaveOccurred())
				calls += count
			}
			return calls
		}
		// Only the operator asks for migrations, once of each server in each pass.
		Eventually(func(g Gomega) {
			views, observations := total("nodes"), total("getslotmigrations")
			Expect(server.Client.Patch(ctx, s.cluster(ctx), mergePatch(fmt.Sprintf("metadata: {annotations: {nudge: n%d}}", observations)))).To(Succeed())
			Eventually(total).WithArguments("getslotmigrations").Should(BeNumerically(">=", observations+2))
			g.Expect(total("nodes") - views).To(BeNumerically("==", 1))
		}).Should(Succeed())

		former := s.cluster(ctx).Status.Topology[0].Primary
		for name, ip := range s.addresses(ctx) {
			if name != former {
				Expect(loopback.Ask(ip, "CLUSTER", "FAILOVER")).To(Equal("OK"))
				Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status.Topology", ConsistOf(HaveField("Primary", name))))
			}
		}
		s.awaitWhole(ctx, 1, 1)
	})

	It("waits, with every change, while the cluster is paused", func(ctx SpecContext) {
		s.change(ctx, "{paused: true}")
		s.await(ctx, v1alpha2.StateReady, "Paused")
		s.change(ctx, "{replicas: 2, config: {timeout: 300}}")
		Expect(server.Client.Delete(ctx, get[corev1.Service](ctx, s, "valkey-db"))).To(Succeed())
		Expect(server.Client.Delete(ctx, get[corev1.ConfigMap](ctx, s, "valkey-db-0-0-config"))).To(Succeed())
		s.await(ctx, v1alpha2.StateReconciling, "Paused")
		inventory := func() map[string]string { return s.inventory(ctx, owner) }
		var held []OmegaMatcher
		for _, name := range []string{"Service/valkey-db", "ConfigMap/valkey-db-0-0-config", "ValkeyNode/db-0-2"} {
			held = append(held, HaveKey(name))
		}
		Consistently(inventory).ShouldNot(Or(held...))
		s.expectConfig(ctx, map[string]string{"timeout": "0"})

		s.settle(ctx, "{paused: false}")
		Expect(inventory()).To(And(held...))
		s.expectConfig(ctx, map[string]string{"timeout": "300"})
		expectFormed(s.addresses(ctx), 1, 2)
	})
})

var _ = It("Someone else's objects under the cluster's names are reported and left alone", func(ctx SpecContext) {
	s := newSite(ctx)
	service := &corev1.Service{ObjectMeta: s.named("valkey-db"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	configMap := &corev1.ConfigMap{ObjectMeta: s.named("valkey-db-0-0-config"), Data: map[string]string{"mine": "yes"}}
	Expect(errors.Join(server.Client.Create(ctx, service), server.Client.Create(ctx, configMap))).To(Succeed())
	s.create(ctx, "{shards: 1}")

	Expect(s.await(ctx, v1alpha2.StateFailed, v1alpha2.ReasonOwnershipClash)).To(mentioning("Service valkey-db "))
	Expect(server.Client.Delete(ctx, service, client.Preconditions{ResourceVersion: &service.ResourceVersion})).To(Succeed(), "it is unchanged")
	Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status", And(withReason(v1alpha2.ReasonOwnershipClash), mentioning("ConfigMap valkey-db-0-0-config"))))
	Expect(server.Client.Delete(ctx, configMap, client.Preconditions{ResourceVersion: &configMap.ResourceVersion})).To(Succeed(), "it is unchanged")
	s.awaitReady(ctx)
})

var _ = It("A bare node that starts without its newest data says so, until that is acknowledged", func(ctx SpecContext) {
	s := newSite(ctx)
	object := s.launch(ctx, s.manifest("ValkeyNode", "db", "spec: {}"))
	lost := ContainElement(HaveKeyWithValue("type", v1alpha2.ConditionDataLost))
	Expect(conditionsOf(ctx, object)).NotTo(lost)
	Expect(loopback.Ask(s.ips(ctx)[0], "SHUTDOWN", "NOSAVE")).Error().To(HaveOccurred())
	Eventually(conditionsOf).WithContext(ctx).WithArguments(object).Should(lost)
	acknowledge := `metadata: {annotations: {valkey.io/acknowledge-loss: "` + time.Now().Add(time.Second).Format(time.RFC3339) + `"}}`
	Expect(server.Client.Patch(ctx, object, mergePatch(acknowledge))).To(Succeed())
	Eventually(conditionsOf).WithContext(ctx).WithArguments(object).ShouldNot(lost)
})
