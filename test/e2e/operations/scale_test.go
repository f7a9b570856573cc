//go:build e2e

package operations_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
)

// slowMigrations makes each job last a few seconds, so that a spec can act in the middle of one.
const slowMigrations = "config: {rdb-key-save-delay: 2000}"

func (c *cluster) awaitMigration(shard int) {
	GinkgoHelper()
	source := c.primary(shard)
	Eventually(func() (string, error) { return c.admin().Ask(source, "CLUSTER", "GETSLOTMIGRATIONS") }).
		WithPolling(50 * time.Millisecond).Should(ContainSubstring("operation:EXPORT"))
	Eventually(c.status).WithPolling(50 * time.Millisecond).Should(HaveField("SlotsToMove", BeNumerically(">", 0)))
}

var _ = Describe("Scaling", func() {
	It("forms a cluster", func() {
		began := time.Now()
		form("shards: 3, replicas: 1")
		figure("formed in %.1f s", time.Since(began).Seconds())
	})

	It("forms ten clusters at once", func() {
		began := time.Now()
		var fleet []*cluster
		for i := range 10 {
			fleet = append(fleet, declare(fmt.Sprint("c", i), "shards: 3, replicas: 1"))
		}
		for _, c := range fleet {
			c.awaitReady()
		}
		figure("formed in %.1f s", time.Since(began).Seconds())
	})

	It("goes from 3 shards to 4 and back", func() {
		c := form("shards: 3, replicas: 1")
		before := c.processes()
		for _, shards := range []string{"4", "3"} {
			b := c.write()
			c.patch("shards: " + shards)
			c.awaitReady()
			b.expectNothingLost()
		}
		Expect(c.processes()).To(Equal(before))
		Expect(kubectl("get", "services", "-o", "name")).NotTo(ContainSubstring("shard-3"))
	})

	It("goes from 2 replicas to 0 when the last node is the primary, and up again", func() {
		c := form("shards: 3, replicas: 2" + withAdmin)
		c.promote(c.shardPods(1)[2])
		for _, replicas := range []string{"0", "1"} {
			b := c.write()
			c.patch("replicas: " + replicas)
			c.awaitReady()
			b.expectNothingLost()
		}
	})

	It("keeps a leaving shard while the operator is cut from it", Label("crash"), func() {
		c := form("shards: 4, replicas: 1")
		c.shrinksTo = 3
		b, before := c.write(), c.processes()
		heal := cutOperatorFrom(c.shardPods(3))
		c.patch("shards: 3")
		c.awaitReason(plan.ReasonPrimaryUnreachable, "shard 3")
		Consistently(c.processes).WithTimeout(40 * time.Second).Should(Equal(before))
		Expect(c.primary(3).Name).To(Equal("valkey-c-3-0-0"), "silence towards the operator is no reason to fail over")
		heal()
		c.awaitReady()
		b.expectNothingLost()
	})

	It("converges when a scale-in is reverted midway", func() {
		c := form("shards: 4, replicas: 1" + withAdmin)
		c.shrinksTo = 3
		b, before := c.write(), c.processes()
		c.patch(slowMigrations)
		c.awaitReady()
		c.patch("shards: 3")
		c.awaitMigration(3)
		c.patch("shards: 4")
		c.awaitReady()
		b.expectNothingLost()
		Expect(c.processes()).To(Equal(before))
	})

	It("goes on after the operator is killed in mid-migration", Label("crash"), func() {
		c := form("shards: 3, replicas: 1" + withAdmin)
		c.shrinksTo = 2
		b := c.write()
		c.patch(slowMigrations)
		c.awaitReady()
		c.patch("shards: 2")
		c.awaitMigration(2)
		killOperator()
		Expect(c.status().SlotsToMove).To(BeNumerically(">", 0))
		c.awaitReady()
		b.expectNothingLost()
	})
})
