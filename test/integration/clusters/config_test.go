package clusters_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("A change of config", Ordered, ContinueOnFailure, func() {
	const limit = 200_000_000
	var s site
	var runs []string
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, fmt.Sprintf("{shards: 1, replicas: 1, resources: {limits: {memory: %d}}}", limit))
		s.fill(ctx, 20, "")
	})
	BeforeEach(func(ctx SpecContext) { runs = s.runs(ctx) })

	DescribeTable("applies live, and is undone when it is removed", func(ctx SpecContext, written, value, name, want string) {
		initial, err := loopback.Config(s.ips(ctx)[0], name)
		Expect(err).NotTo(HaveOccurred())
		Expect(initial).NotTo(Equal(want))

		s.settle(ctx, fmt.Sprintf("{config: {%s: %s}}", written, value))
		s.expectConfig(ctx, map[string]string{name: want})
		s.settle(ctx, "{config: null}")
		s.expectConfig(ctx, map[string]string{name: initial})
		Expect(s.runs(ctx)).To(Equal(runs))
	},
		Entry("an unquoted number", "timeout", "300", "timeout", "300"),
		Entry("an unquoted boolean", "appendonly", "true", "appendonly", "yes"),
		Entry("an alias in capitals", "Slave-Priority", "7", "replica-priority", "7"),
		Entry("several words", "save", `"900 1 60 500"`, "save", "900 1 60 500"),
		Entry("nothing", "latency-tracking-info-percentiles", `""`, "latency-tracking-info-percentiles", ""),
		Entry("one of the operator's defaults", "cluster-node-timeout", "9000", "cluster-node-timeout", "9000"),
		Entry("maxmemory over the derived one", "maxmemory", "100mb", "maxmemory", "104857600"),
	)

	It("derives maxmemory from the limit, with headroom", func(ctx SpecContext) {
		s.expectConfig(ctx, map[string]string{"maxmemory": fmt.Sprint(limit * 3 / 4)})
	})

	It("resets a class of client-output-buffer-limit that is no longer named", func(ctx SpecContext) {
		name, replica := "client-output-buffer-limit", fmt.Sprintf(" slave %d 0 0 ", limit/10)
		s.settle(ctx, "{config: {"+name+": pubsub 1000 500 5}}")
		s.expectConfig(ctx, map[string]string{name: "normal 0 0 0" + replica + "pubsub 1000 500 5"})
		s.settle(ctx, "{config: {"+name+": normal 1gb 0 0}}")
		s.expectConfig(ctx, map[string]string{name: "normal 1073741824 0 0" + replica + "pubsub 33554432 8388608 60"})
		s.settle(ctx, "{config: null}")
		s.expectConfig(ctx, map[string]string{name: "normal 0 0 0" + replica + "pubsub 33554432 8388608 60"})
	})

	It("is undone even if it was removed while the operator was down", func(ctx SpecContext) {
		s.settle(ctx, "{config: {timeout: 300}}")
		withOperatorStopped(ctx, agentImage, func() { s.changeAs(ctx, unchecked, "{config: null}") })
		s.awaitReady(ctx)
		s.expectConfig(ctx, map[string]string{"timeout": "0"})
	})

	It("that the server refuses is reported, holds back no other, and stays out of the boot file", func(ctx SpecContext) {
		s.changeAs(ctx, unchecked, "{config: {maxmemory-policy: sometimes, timeout: 200}}")
		Expect(s.await(ctx, v1alpha2.StateDegraded, "SettingsRefused")).To(mentioning("maxmemory-policy"))
		for node, ip := range s.addresses(ctx) {
			Eventually(loopback.Config).WithArguments(ip, "timeout").Should(Equal("200"))
			Expect(get[corev1.ConfigMap](ctx, s, "valkey-"+node+"-config").Data["valkey.conf"]).NotTo(ContainSubstring("sometimes"))
		}
		Expect(s.runs(ctx)).To(Equal(runs))

		By("letting a replaced pod boot all the same")
		replaced := s.pod(ctx, "db-0-1")
		Expect(server.Client.Delete(ctx, replaced)).To(Succeed())
		Eventually(find[corev1.Pod]).WithArguments(ctx, s, replaced.Name).Should(And(
			HaveField("UID", Not(Equal(replaced.UID))), HaveField("Status.ContainerStatuses", ContainElement(HaveField("Ready", true)))))
		s.settle(ctx, "{config: null}")
		runs = s.runs(ctx)
	})

	It("that renders the same pod rolls nothing", func(ctx SpecContext) {
		s.settle(ctx, `{image: "valkey/valkey:9.1.0", terminationGracePeriodSeconds: 30, podLabels: {}, scheduling: {affinity: {}, tolerations: []}, config: {databases: 16}}`)
		Expect(s.runs(ctx)).To(Equal(runs))
		Expect(s.events(ctx, "Restarting")).To(BeEmpty())
	})

	It("that needs a restart rolls every pod, and keeps the data", func(ctx SpecContext) {
		s.settle(ctx, "{config: {tcp-backlog: 100}}")
		s.expectConfig(ctx, map[string]string{"tcp-backlog": "100"})
		Expect(s.runs(ctx)).NotTo(ContainElement(BeElementOf(runs)))
		expectFormed(s.addresses(ctx), 1, 1)
		s.expectKeys(ctx, 20, "")
	})
})

var _ = It("A sole copy with no volume rolls through a temporary replica", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 1}")
	s.fill(ctx, 20, "")
	s.settle(ctx, "{config: {tcp-backlog: 100}}")
	s.expectConfig(ctx, map[string]string{"tcp-backlog": "100"})
	expectFormed(s.addresses(ctx), 1, 0)
	s.expectKeys(ctx, 20, "")
})

var _ = It("A server that cannot start reaches the cluster's status, and a corrected spec forms", func(ctx SpecContext) {
	s := newSite(ctx)
	Expect(unchecked.Create(ctx, s.manifest("ValkeyCluster", "db", "spec: {shards: 1, config: {maxmemory-policy: sometimes}}"))).To(Succeed())
	Expect(s.await(ctx, v1alpha2.StateDegraded, v1alpha2.ReasonCrashLoop)).To(mentioning("maxmemory-policy"))
	s.settle(ctx, "{config: null}")
})
