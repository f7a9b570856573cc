//go:build e2e

package operations_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

var _ = forBothKinds("Clients go on writing", func(form func(string) *cluster, short Labels) {
	It("through the drain of a sole copy that has no volume", short, func() {
		c := form("replicas: 0")
		b, before, node := c.write(), c.processes(), c.primary(0).Spec.NodeName
		DeferCleanup(func() { kubectl("uncordon", node) })
		kubectl("drain", node, "--pod-selector", render.SetLabel(c.object()), "--delete-emptydir-data", "--timeout", "2m")
		c.awaitRolled(before)
		b.expectNothingLost()
		Expect(c.primary(0).Spec.NodeName).NotTo(Equal(node))
	})

	It("through a roll in which writes need every replica", func() {
		c := form("replicas: 1, config: {min-replicas-to-write: 1}")
		Expect(c.pods()[0].Spec.NodeName).NotTo(Equal(c.pods()[1].Spec.NodeName), "a shard's pods prefer different machines")
		b, before := c.write(), c.processes()
		c.restart()
		c.awaitRolled(before)
		report := b.settle()
		Expect(report.Lost).To(BeEmpty())
		Expect(report.LongestGap.Length).To(BeNumerically("<", 3*time.Second))
	})

	It("while the primary's exporter crashes", func() {
		c := form("replicas: 1, exporter: {enabled: true}")
		// After the third crash the kubelet waits for 20 s, in which the pod is not ready.
		Eventually(func(g Gomega) {
			pod := c.primary(0)
			exporter := pod.Status.ContainerStatuses[0]
			Expect(exporter.Name).To(Equal(render.ExporterContainer))
			_, _ = testbed.SignalContainer(pod.Spec.NodeName, exporter.ContainerID, "KILL") // it may have ended already
			g.Expect(exporter.RestartCount).To(BeNumerically(">=", 2))
			g.Expect(exporter.State.Running).To(BeNil())
		}).Should(Succeed())
		Eventually(c.Converse).WithArguments(c.address(), []string{"PING"}).WithTimeout(5 * time.Second).Should(ConsistOf("PONG"))
		Consistently(c.Converse, 5*time.Second).WithArguments(c.address(), []string{"PING"}).Should(ConsistOf("PONG"))
		Expect(c.primary(0).Status.Conditions).To(ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionFalse))))
	})
})
