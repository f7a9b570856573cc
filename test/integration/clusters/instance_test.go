package clusters_test

import (
	"context"
	"maps"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// A site's Valkey is called kv.

func (s site) instance(ctx context.Context) *v1alpha2.Valkey {
	GinkgoHelper()
	return get[v1alpha2.Valkey](ctx, s, "kv")
}

func (s site) patchInstance(ctx context.Context, patch string) {
	GinkgoHelper()
	Expect(server.Client.Patch(ctx, &v1alpha2.Valkey{ObjectMeta: s.named("kv")}, mergePatch(patch))).To(Succeed())
}

func (s site) awaitInstance(ctx context.Context, state v1alpha2.ClusterState, reason string) (status v1alpha2.ValkeyStatus) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		instance := s.instance(ctx)
		status = instance.Status
		g.Expect([]any{status.ObservedGeneration, status.State, status.Reason}).To(Equal([]any{instance.Generation, state, reason}), status.Message)
	}).Should(Succeed())
	return status
}

func (s site) awaitHealthy(ctx context.Context) v1alpha2.ValkeyStatus {
	GinkgoHelper()
	return s.awaitInstance(ctx, v1alpha2.StateReady, v1alpha2.ReasonHealthy)
}

// routedTo is the node that the primary Service selects.
func (s site) routedTo(ctx context.Context) string {
	GinkgoHelper()
	return get[corev1.Service](ctx, s, "valkey-kv-primary").Spec.Selector[render.LabelInstance]
}

var _ = Describe("A Valkey", Ordered, func() {
	var s site
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		Expect(server.Client.Create(ctx, s.manifest("Valkey", "kv", "spec: {replicas: 1, config: {dual-channel-replication-enabled: yes}}"))).To(Succeed())
	})

	It("names its primary and its ready replicas, also in kubectl's columns and its scale", func(ctx SpecContext) {
		Expect(s.awaitHealthy(ctx)).To(And(HaveField("Primary", "kv-0"), HaveField("ReadyReplicaNames", ConsistOf("kv-1"))))
		Expect(s.routedTo(ctx)).To(Equal("kv-0"))
		Expect(s.pod(ctx, "kv-0").Labels).To(HaveKeyWithValue(v1alpha2.LabelRole, v1alpha2.RolePrimary))
		Expect(s.pod(ctx, "kv-1").Labels).To(HaveKeyWithValue(v1alpha2.LabelRole, v1alpha2.RoleReplica))
		Expect(server.Kubectl(ctx, "", "get", "vk", "-n", string(s))).To(HaveField("Stdout", MatchRegexp(`kv +Ready +Healthy +kv-0 +1 +1 `)))
		Expect(server.Kubectl(ctx, "", "get", "vk", "kv", "-n", string(s), "--subresource", "scale", "-o", "jsonpath={.status}")).To(
			HaveField("Stdout", MatchJSON(`{"replicas": 1, "selector": "valkey.io/instance=kv,valkey.io/role notin (primary)"}`)))
		Expect(server.Kubectl(ctx, "", "scale", "vk", "kv", "-n", string(s), "--current-replicas", "1", "--replicas", "1")).To(HaveField("Stdout", ContainSubstring("scaled")))
		Expect(loopback.Ask(s.pod(ctx, "kv-0").Status.PodIP, "SET", "key", "kept")).To(Equal("OK"))
	})

	It("writes nothing while idle, and restarts nothing when the operator is upgraded", func(ctx SpecContext) {
		versions := func() map[string]string { return s.inventory(ctx, metav1.Object.GetResourceVersion) }
		runs := s.runs(ctx)
		var before map[string]string
		Eventually(func(g Gomega) {
			before = versions()
			g.Consistently(versions).WithTimeout(quiet / 2).Should(Equal(before))
		}).Should(Succeed())
		withOperatorStopped(ctx, agentImage+"-next", func() {})
		// A StatefulSet takes the new agent for its next pod.
		others := func(all map[string]string) map[string]string {
			maps.DeleteFunc(all, func(name, _ string) bool { return strings.HasPrefix(name, "StatefulSet/") })
			return all
		}
		Consistently(versions).Should(WithTransform(others, Equal(others(before))))
		Expect(s.runs(ctx)).To(Equal(runs))
	})

	It("gives its Services a type and annotations, takes them back, and leaves those of others", func(ctx SpecContext) {
		service := func() *corev1.Service { return get[corev1.Service](ctx, s, "valkey-kv-primary") }
		address := service().Spec.ClusterIP
		Expect(server.Client.Patch(ctx, service(), mergePatch("metadata: {annotations: {cloud: its own}}"))).To(Succeed())
		// Admission refuses to expose servers that need no password, as these do.
		Expect(unchecked.Patch(ctx, &v1alpha2.Valkey{ObjectMeta: s.named("kv")},
			mergePatch("spec: {services: {primary: {type: LoadBalancer, annotations: {a: '1', b: '2'}}, replicas: {type: NodePort}}}"))).To(Succeed())
		s.awaitHealthy(ctx)
		Expect(service()).To(And(HaveField("Spec.Type", corev1.ServiceTypeLoadBalancer), HaveField("Annotations", HaveKeyWithValue("b", "2"))))
		Expect(get[corev1.Service](ctx, s, "valkey-kv-replicas").Spec.Type).To(Equal(corev1.ServiceTypeNodePort))
		port := service().Spec.Ports[0].NodePort

		s.patchInstance(ctx, "spec: {services: {primary: {annotations: {b: null}}}}")
		s.awaitHealthy(ctx)
		Expect(service()).To(And(HaveField("Annotations", Not(HaveKey("b"))), HaveField("Spec.Ports", ConsistOf(HaveField("NodePort", port)))))
		Expect(server.Client.Patch(ctx, service(), mergePatch("{metadata: {annotations: {a: edited}}, spec: {selector: {app.kubernetes.io/instance: kv-1}}}"))).To(Succeed())
		Eventually(service).Should(And(HaveField("Annotations", HaveKeyWithValue("a", "1")), HaveField("Spec.Selector", HaveKeyWithValue(render.LabelInstance, "kv-0"))))

		s.patchInstance(ctx, "spec: {services: null}")
		s.awaitHealthy(ctx)
		Expect(service()).To(And(HaveField("Spec.Type", corev1.ServiceTypeClusterIP), HaveField("Spec.ClusterIP", address),
			HaveField("Annotations", Equal(map[string]string{"cloud": "its own"}))))
	})

	It("refuses a request while it is paused, and does not take it up later", func(ctx SpecContext) {
		s.patchInstance(ctx, "{metadata: {annotations: {valkey.io/failover: kv-1}}, spec: {paused: true}}")
		Expect(s.awaitInstance(ctx, v1alpha2.StateReady, "Paused").FailoverRequest).To(HaveField("Refusal", ContainSubstring("spec.paused")))
		s.patchInstance(ctx, "spec: {paused: false}")
		Expect(s.awaitHealthy(ctx).Primary).To(Equal("kv-0"))
		Eventually(s.events).WithArguments(ctx, "FailoverRefused").Should(HaveLen(1))
	})

	It("gives a request up when the replica cannot catch up, and goes on with the primary", func(ctx SpecContext) {
		primary, replica := s.pod(ctx, "kv-0").Status.PodIP, s.pod(ctx, "kv-1").Status.PodIP
		Expect(loopback.Ask(replica, "CLIENT", "PAUSE", "600000", "WRITE")).To(Equal("OK"))
		Expect(loopback.Ask(primary, "SET", "late", "1")).To(Equal("OK"))
		s.patchInstance(ctx, "metadata: {annotations: {valkey.io/failover: kv-1@behind}}")
		Eventually(s.instance).WithArguments(ctx).Should(HaveField("Status.FailoverRequest", And(HaveField("Value", "kv-1@behind"), HaveField("Refusal", Not(BeEmpty())))))
		Expect(loopback.Ask(replica, "CLIENT", "UNPAUSE")).To(Equal("OK"))
		Expect(s.awaitHealthy(ctx).Primary).To(Equal("kv-0"))
	})

	It("switches over on request, and disconnects the former primary's clients", func(ctx SpecContext) {
		old := dial(s.pod(ctx, "kv-0").Status.PodIP)
		s.patchInstance(ctx, "metadata: {annotations: {valkey.io/failover: kv-1@again}}")
		Eventually(s.instance).WithArguments(ctx).Should(HaveField("Status.FailoverRequest", Equal(&v1alpha2.FailoverRequestStatus{Value: "kv-1@again"})))
		Expect(s.awaitHealthy(ctx).Primary).To(Equal("kv-1"))
		Expect(s.routedTo(ctx)).To(Equal("kv-1"))
		Expect(old.Do("PING")).Error().To(HaveOccurred())
		Expect(s.pod(ctx, "kv-0").Labels).To(HaveKeyWithValue(v1alpha2.LabelRole, v1alpha2.RoleReplica))
	})

	It("puts back a replica that a person promoted", func(ctx SpecContext) {
		ip := s.pod(ctx, "kv-0").Status.PodIP
		Expect(loopback.Ask(ip, "REPLICAOF", "NO", "ONE")).To(Equal("OK"))
		Eventually(loopback.Fields).WithArguments(ip, "INFO", "replication").Should(HaveKeyWithValue("master_link_status", "up"))
		Expect(s.awaitHealthy(ctx).Primary).To(Equal("kv-1"))
	})

	It("keeps its primary and its data when it is restored without its status", func(ctx SpecContext) {
		runs := s.runs(ctx)
		Expect(server.Client.Delete(ctx, s.instance(ctx), client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		Eventually(func() error { return server.Client.Create(ctx, s.manifest("Valkey", "kv", "spec: {replicas: 1}")) }).Should(Succeed())
		Expect(s.awaitHealthy(ctx).Primary).To(Equal("kv-1"))
		Expect(s.runs(ctx)).To(Equal(runs))
		Expect(loopback.Ask(s.pod(ctx, "kv-1").Status.PodIP, "GET", "key")).To(Equal("kept"))
	})

	It("reports the loss of every copy, until that is acknowledged", func(ctx SpecContext) {
		before := s.runs(ctx)
		withOperatorStopped(ctx, agentImage, func() {
			Expect(server.Client.DeleteAllOf(ctx, &corev1.Pod{}, s.in())).To(Succeed())
			Eventually(s.pods).WithArguments(ctx).Should(And(HaveLen(2), HaveEach(HaveField("DeletionTimestamp", BeNil()))))
		})
		Eventually(s.instance).WithArguments(ctx).Should(haveCondition(v1alpha2.ConditionDataLost, metav1.ConditionTrue))
		losses := s.awaitHealthy(ctx).Losses
		Expect(losses).To(HaveLen(1))
		Expect(s.runs(ctx)).NotTo(ContainElement(BeElementOf(before)))
		s.patchInstance(ctx, "metadata: {annotations: {valkey.io/acknowledge-loss: '"+losses[0].UTC().Format("2006-01-02T15:04:05Z")+"'}}")
		Eventually(s.instance).WithArguments(ctx).Should(lackCondition(v1alpha2.ConditionDataLost))
	})
})

var _ = Describe("A Valkey among other people's objects", func() {
	It("does without the name of a stray, gives that no pod, and takes over no Service", func(ctx SpecContext) {
		s := newSite(ctx)
		foreign := &corev1.Service{ObjectMeta: s.named("valkey-kv-primary"), Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": "other"}, Ports: []corev1.ServicePort{{Port: 80}},
		}}
		Expect(server.Client.Create(ctx, foreign)).To(Succeed())
		Expect(unchecked.Create(ctx, s.manifest("ValkeyNode", "kv-0", "{metadata: {labels: {valkey.io/instance: kv, valkey.io/instance-index: '0'}}, spec: {}}"))).To(Succeed())
		Expect(unchecked.Create(ctx, s.manifest("ValkeyNode", "odd", "{metadata: {labels: {valkey.io/instance: kv, valkey.io/instance-index: first}}, spec: {}}"))).To(Succeed())
		Expect(server.Client.Create(ctx, s.manifest("Valkey", "kv", "spec: {}"))).To(Succeed())

		Expect(s.awaitInstance(ctx, v1alpha2.StateFailed, v1alpha2.ReasonOwnershipClash).Message).To(ContainSubstring("Service valkey-kv-primary"))
		Eventually(s.instance).WithArguments(ctx).Should(HaveField("Status.Primary", "kv-1"))
		Expect(get[corev1.Service](ctx, s, foreign.Name).ResourceVersion).To(Equal(foreign.ResourceVersion))
		Expect(server.Client.Delete(ctx, foreign)).To(Succeed())
		s.awaitHealthy(ctx)
		Expect(s.routedTo(ctx)).To(Equal("kv-1"))
		Expect(s.instance(ctx)).To(haveCondition(v1alpha2.ConditionStrayNodes, metav1.ConditionTrue, mentioning("kv-0"), mentioning("odd")))
		for _, stray := range []string{"kv-0", "odd"} {
			Expect(s.node(ctx, stray)).To(haveCondition(v1alpha2.ConditionReady, metav1.ConditionFalse, withReason(v1alpha2.ReasonStray)))
			Expect(find[appsv1.StatefulSet](ctx, s, "valkey-"+stray)).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		}
	})

	It("leaves those of a cluster with the same name alone, where both were stored unchecked", func(ctx SpecContext) {
		s := newSite(ctx)
		s.form(ctx, "{shards: 1}")
		passwords := get[corev1.Secret](ctx, s, "internal-db-system-passwords")
		Expect(unchecked.Create(ctx, s.manifest("Valkey", "db", "spec: {}"))).To(Succeed())
		Eventually(get[v1alpha2.Valkey]).WithArguments(ctx, s, "db").Should(
			haveCondition(v1alpha2.ConditionStalled, metav1.ConditionTrue, withReason(v1alpha2.ReasonOwnershipClash), mentioning("ValkeyCluster db")))
		Consistently(s.pods).WithArguments(ctx).Should(HaveLen(1), "its servers would share the cluster's credentials")
		Expect(get[corev1.Secret](ctx, s, passwords.Name).ResourceVersion).To(Equal(passwords.ResourceVersion))
		s.awaitReady(ctx)
	})
})

var _ = It("A cluster hands a shard over on request, once", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 2, replicas: 1}")
	s.fill(ctx, 20, "")
	Expect(server.Client.Patch(ctx, s.cluster(ctx), mergePatch("metadata: {annotations: {valkey.io/failover: db-1-1}}"))).To(Succeed())
	Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status.FailoverRequest", Equal(&v1alpha2.FailoverRequestStatus{Value: "db-1-1"})))
	s.awaitReady(ctx)
	Expect(s.cluster(ctx).Status.Topology).To(HaveExactElements(HaveField("Primary", "db-0-0"), HaveField("Primary", "db-1-1")))
	s.expectKeys(ctx, 20, "")
	logged := regexp.MustCompile(`Acted.*"namespace": "`+string(s)+`".*"verb": "Failover"`).FindAllString(operatorLog.String(), -1)
	Expect(logged).NotTo(BeEmpty())
	Expect(loopback.Calls(s.addresses(ctx)["db-1-1"], "cluster|failover")).To(Equal(len(logged)), "only what was sent is announced")

	Expect(loopback.Ask(s.pod(ctx, "db-1-0").Status.PodIP, "CLUSTER", "FAILOVER")).To(Equal("OK"))
	primary := func() string { return s.cluster(ctx).Status.Topology[1].Primary }
	Eventually(primary).Should(Equal("db-1-0"))
	Consistently(primary).Should(Equal("db-1-0"))
})
