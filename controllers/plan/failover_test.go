package plan_test

import (
	"maps"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("Repair", func() {
	DescribeTable("promotes the newest replica of a dead primary", func(shards int, want string) {
		s := settled(shards, 2)
		s.member("c-0-2").Server.Offset = 9
		s.kill("c-0-0")
		Expect(s.next()).To(Equal([]string{want}))
		Expect(s.last.Losses).To(BeEmpty())
	},
		Entry("by votes where there is a majority", 3, "Failover c-0-2 Force"),
		Entry("by takeover where there is none", 2, "Failover c-0-2 Takeover"),
	)

	It("leaves a primary that is only unreachable", func() {
		s := settled(1, 1)
		s.kill("c-0-0")
		s.member("c-0-0").Pod = plan.Pod{IP: "ip-c-0-0"}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryUnreachable, "c-0-0 may still be running"))
	})

	It("leaves it to the agent while a primary with a volume is about to start", func() {
		s := settled(1, 1)
		s.Volumes = true
		s.kill("c-0-0")
		pod := &s.member("c-0-0").Pod
		pod.IP = "ip-new"
		Expect(s.next()).To(BeEmpty())
		pod.Problem.Reason = "CrashLoopBackOff"
		Expect(s.next()).To(Equal([]string{"Failover c-0-1 Takeover"}))
	})

	It("waits for a later primary's volume before it promotes a replica that missed that failover", func() {
		s := settled(1, 1)
		s.Volumes = true
		remembered := s.memory.Shards[0]
		remembered.Process = cluster.Process{ID: "later", RunID: "1", Epoch: 2}
		s.memory.Shards[0] = remembered
		s.kill("c-0-0")
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryDown, "may hold its data"))
	})

	It("attaches a replaced pod to its own shard and forgets its ghost", func() {
		s := settled(1, 1)
		s.kill("c-0-1")
		s.start("c-0-1", "new")
		Expect(s.next()).To(ConsistOf("Replicate c-0-1 c-0-0", "Forget c-0-0 c-0-1", "Forget c-0-1 c-0-1"))
	})

	It("reports the loss of every copy, and serves the slots again", func() {
		s := settled(2, 0)
		s.kill("c-1-0")
		Expect(s.next()).To(BeEmpty())
		s.start("c-1-0", "new")
		Expect(s.next()).To(ContainElement("Forget c-0-0 c-1-0"))
		Expect(s.last.Losses).To(BeEmpty())
		delete(s.view, "c-1-0")
		Expect(s.next()).To(Equal([]string{"AddSlots c-1-0 8192-16383"}))
		Expect(s.last.Losses).To(Equal([]plan.Loss{{Shard: 1, Slots: topology.EvenShare(1, 2)}}))
	})

	DescribeTable("a primary that restarted in place", func(volumes bool, losses int) {
		s := settled(1, 0)
		s.Volumes = volumes
		s.member("c-0-0").Server.RunID = "2"
		s.next()
		Expect(s.last.Losses).To(HaveLen(losses))
		s.next()
		Expect(s.last.Losses).To(BeEmpty())
	},
		Entry("is reported once as a loss if it had nothing to load", false, 1),
		Entry("is no loss with a volume", true, 0),
	)
})

var _ = DescribeTable("A replica that takes over after it was cut off", func(promotedAt int64, losses int) {
	s := settled(3, 1)
	primary, replica := s.member("c-0-0").Server, s.member("c-0-1").Server
	primary.Offset, replica.Offset, replica.LinkUp = 100, 100, false
	s.next()
	for _, primary.Offset = range []int64{200, 300} {
		s.next()
		Expect(s.memory.Shards[0].UnreplicatedOffset).To(BeEquivalentTo(200), "the status is not written for every write")
	}
	slots := primary.Slots
	s.kill("c-0-0")
	s.join("c-0-1", topology.Peer{Primary: true, Slots: slots, Epoch: 2})
	replica.PromotedAt = promotedAt
	s.next()
	Expect(s.last.Losses).To(HaveLen(losses))
	s.next()
	Expect(s.last.Losses).To(BeEmpty())
},
	Entry("is a loss, once", int64(101), 1),
	Entry("is none if it caught up between two passes", int64(301), 0),
)

var _ = It("A shard with two primaries has the slots of the earlier one moved", func() {
	s := settled(1, 1)
	s.own("c-0-0", topology.EvenShare(1, 16))
	s.join("c-0-1", topology.Peer{Primary: true, Slots: topology.AllSlots().Without(topology.EvenShare(1, 16)), Epoch: 2})
	Expect(s.next()).To(Equal([]string{"Migrate c-0-0 c-0-1 1024-2047"}))
})

var _ = It("A last copy that follows a primary with no slots is promoted, and gets the slots", func() {
	s := settled(2, 1)
	s.kill("c-1-0")
	s.own("c-0-0", topology.EvenShare(0, 2))
	s.view["c-1-0"] = topology.Peer{ID: "c-1-0", Primary: true, Failed: true}
	s.start("c-1-0", "new")
	Expect(s.next()).To(ContainElement("Failover c-1-1 Takeover"))
	s.join("c-1-1", topology.Peer{Primary: true, Epoch: 2})
	Expect(s.next()).To(ContainElement("AddSlots c-1-1 8192-16383"))
	Expect(s.last.Losses).To(HaveLen(1))
})

var _ = It("A replica that missed a move is promoted only once it has heard of it", func() {
	s := settled(2, 1)
	before, moved := maps.Clone(s.view), topology.EvenShare(0, 8)
	s.own("c-0-0", topology.EvenShare(0, 2).Without(moved))
	s.join("c-1-0", topology.Peer{Primary: true, Slots: topology.EvenShare(1, 2).Union(moved), Epoch: 2})
	s.kill("c-0-0")
	Expect(s.next()).To(ContainElement("Failover c-0-1 Takeover"))
	s.member("c-0-1").Server.View = before
	Expect(describe(s.plan().Actions)).NotTo(ContainElement(HavePrefix("Failover")))
})
