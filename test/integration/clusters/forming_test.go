package clusters_test

import (
	"context"
	"fmt"
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// inventory maps each object, as KIND/NAME, to what describe makes of it.
func (s site) inventory(ctx context.Context, describe func(metav1.Object) string) map[string]string {
	GinkgoHelper()
	objects, err := podrunner.Objects(ctx, server.Client, s.in())
	Expect(err).NotTo(HaveOccurred())
	found := map[string]string{}
	for _, object := range objects {
		found[reflect.TypeOf(object).Elem().Name()+"/"+object.GetName()] = describe(object)
	}
	return found
}

func owner(object metav1.Object) string {
	if ref := metav1.GetControllerOf(object); ref != nil {
		return ref.Kind + "/" + ref.Name
	}
	return ""
}

var _ = DescribeTable("A new cluster is whole at the moment that it reports Ready", func(ctx SpecContext, shards, replicas int) {
	s := newSite(ctx)
	s.create(ctx, fmt.Sprintf("{shards: %d, replicas: %d, users: [{name: default, nopass: true, permissions: ~* +@all}]}", shards, replicas))
	status := s.await(ctx, v1alpha2.StateReady, v1alpha2.ReasonClusterHealthy)
	expectFormed(s.addresses(ctx), shards, replicas)
	s.fill(ctx, 20, "")
	s.expectKeys(ctx, 20, "")

	Expect(status.ReadyShards).To(BeEquivalentTo(shards))
	Expect(s.cluster(ctx)).To(And(
		haveCondition(v1alpha2.ConditionClusterFormed, metav1.ConditionTrue), haveCondition(v1alpha2.ConditionSlotsAssigned, metav1.ConditionTrue),
		lackCondition(v1alpha2.ConditionConfigurationWarning),
	))
	Expect(s.events(ctx, "")).NotTo(ContainElement(HaveField("Type", corev1.EventTypeWarning)))
},
	Entry("1x0", 1, 0), Entry("1x1", 1, 1), Entry("2x1", 2, 1), Entry("3x2", 3, 2),
)

var _ = Describe("A cluster's objects", Ordered, ContinueOnFailure, func() {
	var s site
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, "{shards: 1, replicas: 1}")
	})

	It("have upstream's names, and each an owner", func(ctx SpecContext) {
		want := map[string]string{"ValkeyCluster/db": ""}
		for _, name := range []string{
			"Service/valkey-db", "Service/valkey-db-shard-0", "PodDisruptionBudget/valkey-db", "Secret/internal-db-acl", "Secret/internal-db-system-passwords",
			"Secret/db-connection",
		} {
			want[name] = "ValkeyCluster/db"
		}
		for _, node := range []string{"db-0-0", "db-0-1"} {
			want["ValkeyNode/"+node] = "ValkeyCluster/db"
			want["StatefulSet/valkey-"+node], want["ConfigMap/valkey-"+node+"-config"] = "ValkeyNode/"+node, "ValkeyNode/"+node
			want["Pod/valkey-"+node+"-0"] = "StatefulSet/valkey-" + node
		}
		Expect(s.inventory(ctx, owner)).To(Equal(want))

		Expect(get[corev1.Service](ctx, s, "valkey-db").Spec).To(And(
			HaveField("ClusterIP", "None"), HaveField("Selector", map[string]string{"valkey.io/cluster": "db"}),
			HaveField("Ports", ConsistOf(And(HaveField("Name", "valkey"), HaveField("Port", int32(6379))))),
		))
		Expect(get[policyv1.PodDisruptionBudget](ctx, s, "valkey-db").Spec.MinAvailable.IntValue()).To(Equal(len(s.pods(ctx)) - 1))
		Expect(get[corev1.Secret](ctx, s, "internal-db-system-passwords").Data).To(And(HaveKey("_operator"), HaveKey("_replication"), HaveKey("_exporter")))
	})

	It("include pods with an exporter, HTTP probes and no token", func(ctx SpecContext) {
		Expect(s.pods(ctx)).To(HaveEach(And(
			HaveField("Spec.AutomountServiceAccountToken", HaveValue(BeFalse())),
			HaveField("Spec.Containers", HaveExactElements(
				And(HaveField("Name", "server"), HaveField("LivenessProbe.HTTPGet", Not(BeNil())), HaveField("ReadinessProbe.HTTPGet", Not(BeNil()))),
				HaveField("Name", "metrics-exporter"),
			)),
		)))
	})

	It("give the system users no more than they need", func(ctx SpecContext) {
		passwords, session := get[corev1.Secret](ctx, s, "internal-db-system-passwords").Data, dial(s.ips(ctx)[0])
		for user, denied := range map[string][][]string{
			"_operator":    {{"GET", "key"}, {"FLUSHALL"}},
			"_replication": {{"GET", "key"}, {"CONFIG", "GET", "primaryauth"}},
			"_exporter":    {{"GET", "key"}, {"CONFIG", "GET", "primaryauth"}},
		} {
			Expect(session.Do("AUTH", user, string(passwords[user]))).To(Equal("OK"))
			for _, command := range denied {
				Expect(session.Do(command...)).Error().To(MatchError(HavePrefix("NOPERM")), "%s as %s", command, user)
			}
		}
	})

	It("are not written while nothing changes, nor by an operator with a new agent image", func(ctx SpecContext) {
		versions := func() map[string]string { return s.inventory(ctx, metav1.Object.GetResourceVersion) }
		var before map[string]string
		Eventually(func(g Gomega) { // the last reports of the start may still be on their way
			before = versions()
			g.Consistently(versions, "1s", "250ms").Should(Equal(before))
		}).Should(Succeed())
		runs, events := s.runs(ctx), s.events(ctx, "")

		withOperatorStopped(ctx, agentImage, func() {})
		Consistently(versions).Should(Equal(before))
		Expect(s.events(ctx, "")).To(Equal(events))

		By("having an upgraded operator go through every node")
		const upgraded = "example.com/valkey-operator:2"
		withOperatorStopped(ctx, upgraded, func() {})
		DeferCleanup(func(ctx SpecContext) { withOperatorStopped(ctx, agentImage, func() {}) })
		s.settle(ctx, "{config: {timeout: 300}}")
		Expect(s.runs(ctx)).To(Equal(runs))
		Expect(s.pods(ctx)).To(HaveEach(HaveField("Spec.InitContainers", ConsistOf(HaveField("Image", agentImage)))))
		Expect(get[appsv1.StatefulSet](ctx, s, "valkey-db-0-0").Spec.Template.Spec.InitContainers).To(ConsistOf(HaveField("Image", upgraded)))
	})

	It("lose the budget when it is disabled", func(ctx SpecContext) {
		s.settle(ctx, "{podDisruptionBudget: {mode: Disabled}}")
		Expect(find[policyv1.PodDisruptionBudget](ctx, s, "valkey-db")).Error().To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	})

	It("go with the cluster, and so do the servers", func(ctx SpecContext) {
		ips := s.ips(ctx)
		Expect(server.Client.Delete(ctx, s.cluster(ctx))).To(Succeed())
		Eventually(func() map[string]string { return s.inventory(ctx, owner) }).Should(BeEmpty())
		for _, ip := range ips {
			Expect(loopback.Ask(ip, "PING")).Error().To(MatchError(ContainSubstring("refused")))
		}
	})
})

var _ = It("A pod that Pod Security refuses reaches the cluster's status, and a corrected spec forms", func(ctx SpecContext) {
	s := newSite(ctx)
	s.create(ctx, "{shards: 1, podSecurityContext: {runAsUser: 0}}")
	Expect(s.await(ctx, v1alpha2.StateDegraded, v1alpha2.ReasonPodRefused)).To(mentioning("violates PodSecurity"))
	s.settle(ctx, "{podSecurityContext: null}")
})

var _ = It("A bare ValkeyNode is a plain server with Secrets of its own", func(ctx SpecContext) {
	s := newSite(ctx)
	Expect(server.Client.Create(ctx, s.manifest("ValkeyNode", "solo", "spec: {config: {timeout: 300}}"))).To(Succeed())
	Eventually(s.node).WithArguments(ctx, "solo").Should(And(
		haveCondition(v1alpha2.ConditionReady, metav1.ConditionTrue), haveCondition(v1alpha2.ConditionACLApplied, metav1.ConditionTrue),
		HaveField("Status.Role", v1alpha2.RolePrimary),
	))
	pod := s.pod(ctx, "solo")
	session := dial(pod.Status.PodIP)
	Expect(session.Do("MULTI")).To(Equal("OK"))
	Expect(session.Do("SET", "a", "1")).To(Equal("QUEUED"))
	Expect(session.Do("SET", "b", "2")).To(Equal("QUEUED"))
	Expect(session.Do("EXEC")).To(Equal("OK\nOK"))
	Expect(session.Do("MGET", "a", "b")).To(Equal("1\n2"))
	Expect(session.Do("SELECT", "1")).To(Equal("OK"))
	Expect(session.Do("DBSIZE")).To(Equal("0"))
	s.expectConfig(ctx, map[string]string{"cluster-enabled": "no", "timeout": "300"})

	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			Expect(owner(get[corev1.Secret](ctx, s, volume.Secret.SecretName))).To(Equal("ValkeyNode/solo"))
		}
	}
	Expect(pod.String()).NotTo(ContainSubstring("internal-"))
})
