//go:build e2e

package operations_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
)

// pinned puts each shard's two copies on different nodes, and one first primary on each.
const pinned = "scheduling: {zone: {pinning: {zones: [zone-1, zone-2, zone-3]}}}"

var _ = Describe("A failure", func() {
	DescribeTable("of a primary's pod, deleted, loses nothing",
		func(shards int) {
			c := form(fmt.Sprintf("shards: %d, replicas: 1", shards))
			b, primary := c.write(), c.primary(0)
			reuseAddresses()
			kubectl("delete", "pod", primary.Name, "--wait=false")
			c.awaitRolled([]string{serverContainerID(primary)})
			b.expectNothingLost()
		},
		Entry("with 3 shards", 3), Entry("with 2 shards", 2), Entry("with 1 shard", Label("short"), 1),
	)

	DescribeTable("of a primary's process, killed, loses at most the unreplicated tail", Label("crash"),
		func(shards int, operatorDown bool) {
			c := form(fmt.Sprintf("shards: %d, replicas: 1", shards))
			startOperator := func() {}
			if operatorDown {
				startOperator = stopOperator()
			}
			b, primary, killed := c.writeAWhile(), c.primary(0), time.Now()
			until := c.killServer(primary)
			Eventually(func() (string, error) { return c.Ask(primary, "INFO", "replication") }).Should(ContainSubstring("master_link_status:up"))
			startOperator()
			c.awaitReady()
			b.expectOnlyTailLost(killed, until)
		},
		Entry("with 3 shards", Label("short"), 3, false),
		Entry("with 2 shards", 2, false),
		Entry("with 1 shard and the operator down", 1, true),
	)

	It("of a primary's whole pod, with no chance to hand over and no majority, ends in a takeover", Label("crash"), func() {
		c := form("shards: 2, replicas: 1")
		b, primary, frozen := c.writeAWhile(), c.primary(0), time.Now()
		signalContainer(primary.Spec.NodeName, serverContainerID(primary), "SIGSTOP")
		until := time.Now()
		c.awaitReason(plan.ReasonPrimaryUnreachable, "not known to be dead")
		Expect(c.Ask(c.shardPods(0)[1], "INFO", "replication")).To(ContainSubstring("role:slave"))
		reuseAddresses()
		kubectl("delete", "pod", primary.Name, "--grace-period", "1", "--wait=false")
		c.awaitRolled([]string{serverContainerID(primary)})
		b.expectOnlyTailLost(frozen, until)
	})

	DescribeTable("of all pods at once, with volumes, loses nothing", Label("crash"),
		func(spec string) {
			reuseAddresses()
			c := form(spec + ", persistence: {size: 1Gi}")
			// A neighbour's servers take part in the scramble for addresses.
			neighbour := declare("neighbour", "shards: 1, replicas: 1, persistence: {size: 1Gi}")
			neighbour.awaitReady()
			b, before := c.write(), c.processes()
			reuseAddresses()
			kubectl("delete", "pods", "--all", "--wait=false")
			Eventually(c.processes).ShouldNot(ContainElement(BeElementOf(before)))
			reuseAddresses()
			c.awaitReady()
			b.expectNothingLost()
			neighbour.awaitReady()
			for _, pod := range neighbour.pods() {
				Expect(neighbour.Ask(pod, "DBSIZE")).To(Equal("0"))
			}
		},
		Entry("with an append-only file", "shards: 3, replicas: 1"),
		Entry("with snapshots only", "shards: 2, replicas: 2, config: {appendonly: no}"),
	)

	It("of every copy of a shard is reported as loss, and the rest is kept", func() {
		c := form("shards: 3, replicas: 0")
		b, lost := c.write(), c.primary(1)
		b.Stop()
		kubectl("delete", "pod", lost.Name, "--wait=false")
		c.awaitRolled([]string{serverContainerID(lost)})
		status := c.status()
		Expect(status.Losses).To(ConsistOf(And(HaveField("Shard", int32(1)), HaveField("Slots", "5461-10921"))))
		Expect(meta.IsStatusConditionTrue(status.Conditions, v1alpha2.ConditionDataLost)).To(BeTrue())
		Eventually(func() string { return kubectl("get", "events", "--field-selector", "reason=DataLost") }).Should(ContainSubstring("shard 1"))
		report, err := b.Finish(ctx)
		Expect(err).NotTo(HaveOccurred())
		Expect(len(report.Lost)).To(BeNumerically("~", report.Acknowledged/3, 200))

		kubectl("annotate", "valkeycluster", "c", v1alpha2.AnnotationAcknowledgeLoss+"="+status.Losses[0].Time.UTC().Format(time.RFC3339))
		Eventually(c.status).Should(HaveField("Conditions", Not(ContainElement(HaveField("Type", v1alpha2.ConditionDataLost)))))
	})

	It("is no part of a node drain, even of the node that holds both copies of a shard", func() {
		DeferCleanup(func() { kubectl("uncordon", "node1", "node2", "node3") })
		kubectl("cordon", "node1", "node3")
		c := form("shards: 3, replicas: 1")
		kubectl("uncordon", "node1", "node3")
		b, before := c.write(), c.processes()
		kubectl("drain", "node2", "--delete-emptydir-data", "--timeout", "4m")
		c.awaitRolled(before)
		b.expectNothingLost()
		awaitOperator()
	})

	It("of a node's network heals when the node returns", Label("crash"), func() {
		c := form("shards: 3, replicas: 1, " + pinned)
		// node1 carries the route to Service addresses, so it is not the one to cut.
		b, old, cut := c.writeAWhile(), c.primary(1), time.Now()
		Expect(old.Spec.NodeName).To(Equal("node2"))
		heal := cutOff("node2")
		until := time.Now()
		Eventually(func() (string, error) { return c.Ask(c.shardPods(1)[1], "INFO", "replication") }).Should(ContainSubstring("role:master"))
		Eventually(c.status).Should(HaveField("State", v1alpha2.StateDegraded))
		heal()
		c.awaitReady()
		b.expectOnlyTailLost(cut, until)
		Expect(c.Ask(old, "INFO", "replication")).To(ContainSubstring("role:slave"))
	})
})
