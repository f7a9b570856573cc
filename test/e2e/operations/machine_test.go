//go:build e2e

package operations_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/controllers/plan"
)

// formOn forms an object whose primary is on node2, and whose other pods are there too if together is set.
// node1 carries the route to Service addresses, so it is never the one to go.
func formOn(form func(string) *cluster, spec string, together bool) *cluster {
	GinkgoHelper()
	uncordon := func() { kubectl("uncordon", "node1", "node2", "node3") }
	DeferCleanup(uncordon)
	kubectl("cordon", "node1", "node3")
	replicas := 0
	if together {
		replicas = 1
	}
	c := form(fmt.Sprintf("replicas: %d, %s", replicas, spec))
	uncordon()
	kubectl("cordon", "node2")
	c.patch(fmt.Sprintf("replicas: %d", replicas+1))
	c.awaitReady()
	kubectl("uncordon", "node2")
	return c
}

// runAdvice runs the command with which the status ends.
func (c *cluster) runAdvice(heal func()) {
	GinkgoHelper()
	Eventually(c.summary).Should(HaveField("Message", ContainSubstring("run: kubectl taint node node2 ")))
	_, command, _ := strings.Cut(c.summary().Message, "run: kubectl ")
	DeferCleanup(func() { kubectl("taint", "node", "node2", corev1.TaintNodeOutOfService+"-"); heal() })
	kubectl(strings.Fields(command)...)
}

var _ = forBothKinds("A lost machine", func(form func(string) *cluster, _ Labels) {
	It("with a primary, a replica and their volumes takes the one command that the status gives", Label("crash", "change"), func() {
		c := formOn(form, "persistence: {size: 1Gi, reclaimPolicy: Delete}", true)
		b, cut := c.writeAWhile(), time.Now()
		for _, pod := range c.pods() {
			if pod.Spec.NodeName == "node2" {
				signalContainer("node2", serverContainerID(pod), "SIGSTOP")
			}
		}
		heal, until := cutOff("node2"), time.Now()
		c.awaitReason(plan.ReasonPrimaryUnreachable, "")
		c.runAdvice(heal)
		Eventually(c.pods).Should(And(HaveLen(3), HaveEach(HaveField("Spec.NodeName", BeElementOf("node1", "node3")))))
		c.awaitReady()
		b.expectOnlyTailLost(cut, until)
		Expect(eventsOf("ClaimDeleted")).To(ContainSubstring("whose machine is gone"))
	})
})

var _ = Describe("A lost machine, in a cluster of two shards,", Label("crash", "change"), func() {
	It("needs no person for its primary to be replaced", func() {
		c := form("shards: 2, replicas: 1, " + pinned)
		b, old, cut := c.writeAWhile(), c.primary(1), time.Now()
		Expect(old.Spec.NodeName).To(Equal("node2"))
		heal := cutOff("node2")
		until := time.Now()
		Eventually(func() (string, error) { return c.Ask(c.shardPods(1)[1], "INFO", "replication") }).Should(ContainSubstring("role:master"))
		figure("replaced after %.0f s", time.Since(cut).Seconds())
		Expect(instance{c}.localWrite(old)).To(ContainSubstring("CLUSTERDOWN"))
		heal()
		c.awaitReady()
		b.expectOnlyTailLost(cut, until)
		Expect(c.Ask(old, "INFO", "replication")).To(ContainSubstring("role:slave"))
	})
})
