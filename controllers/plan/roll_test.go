package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A roll", func() {
	It("takes replicas first, by live role, each after the last has synced, and hands over before the primary", func() {
		s := settled(1, 2)
		s.own("c-0-1", topology.AllSlots())
		s.follow("c-0-0", "c-0-1")
		s.follow("c-0-2", "c-0-1")
		s.outdate()
		for _, name := range []string{"c-0-0", "c-0-2"} {
			Expect(s.next()).To(Equal([]string{"Restart " + name}))
			m := s.member(name)
			m.AwaitsRestart, m.Server.LinkUp = false, false
			Expect(s.next()).To(BeEmpty())
			m.Server.LinkUp = true
		}
		Expect(s.next()).To(Equal([]string{"Failover c-0-0 Planned"}))
		s.own("c-0-0", topology.AllSlots())
		s.follow("c-0-1", "c-0-0")
		s.follow("c-0-2", "c-0-0")
		Expect(s.next()).To(Equal([]string{"Restart c-0-1"}))
	})

	It("starts with one canary, and then takes as many shards as allowed", func() {
		s := settled(5, 2)
		s.MaxParallelShards = 3
		s.outdate()
		Expect(s.next()).To(Equal([]string{"Restart c-0-1"}))
		canary := s.member("c-0-1")
		canary.AwaitsRestart, canary.Pod.Ready = false, false
		Expect(s.next()).To(BeEmpty())
		canary.Pod.Ready = true
		Expect(s.next()).To(Equal([]string{"Restart c-0-2", "Restart c-1-1", "Restart c-2-1"}))
	})

	It("counts a pod that is still stopping for an earlier revision", func() {
		s := settled(2, 1)
		s.outdate()
		s.member("c-1-1").Restarting = true
		Expect(s.next()).To(Equal([]string{"Restart c-1-1"}))
	})

	It("counts a pod whose eviction has been admitted", func() {
		s := settled(2, 1)
		s.outdate()
		s.member("c-1-1").Evicted = true
		Expect(s.next()).NotTo(ContainElement(HavePrefix("Restart c-0")))
	})

	It("is held up by an Unknown server in its shard and in no other", func() {
		s := settled(2, 2)
		s.outdate()
		s.member("c-0-2").Server = nil
		Expect(s.next()).To(Equal([]string{"Restart c-1-1"}))
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonServerUnknown, "c-0-2"))
	})

	It("replaces a pod that never started as soon as the spec is corrected", func() {
		s := settled(1, 1)
		s.kill("c-0-1")
		s.member("c-0-1").Pod.Problem = plan.Problem{Reason: "ImagePullBackOff", Message: "no such tag"}
		s.member("c-0-0").AwaitsRestart = true
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault("ImagePullBackOff", "no such tag"))
		s.outdate()
		Expect(s.next()).To(Equal([]string{"Restart c-0-1"}))
	})

	It("spares a silent pod that was never ready but may be the only copy", func() {
		s := settled(1, 0)
		s.outdate()
		m := s.member("c-0-0")
		m.Server, m.Pod.Ready, m.Pod.NeverServed = nil, false, true
		Expect(s.next()).To(BeEmpty())
	})

	It("restarts a sole copy in place if it has a volume", func() {
		s := settled(1, 0)
		s.Volumes = true
		s.outdate()
		Expect(s.next()).To(Equal([]string{"Restart c-0-0"}))
	})

	It("carries a sole copy with no volume on a temporary replica", func() {
		s := settled(1, 0)
		s.outdate()
		Expect(s.next()).To(BeEmpty())
		Expect(s.memory.Shards[0].TemporaryReplica).To(BeTrue())
		Expect(s.next()).To(Equal([]string{"Create c-0-1"}))
		Expect(s.last.Actions[0].Step.(plan.Create).Temporary).To(BeTrue())

		s.add(0, 1)
		s.member("c-0-1").Temporary = true
		s.follow("c-0-1", "c-0-0")
		Expect(s.next()).To(Equal([]string{"Failover c-0-1 Planned"}))
		s.own("c-0-1", topology.AllSlots())
		s.follow("c-0-0", "c-0-1")
		Expect(s.next()).To(Equal([]string{"Restart c-0-0"}))

		s.member("c-0-0").AwaitsRestart = false
		Expect(s.next()).To(BeEmpty())
		Expect(s.next()).To(Equal([]string{"Failover c-0-0 Planned"}))
		s.own("c-0-0", topology.AllSlots())
		s.follow("c-0-1", "c-0-0")
		Expect(s.next()).To(Equal([]string{"Delete c-0-1"}))
	})

	It("does not delete a replica that it has just told to take over", func() {
		s := settled(1, 1)
		s.member("c-0-0").AwaitsRestart = true
		Expect(s.next()).To(Equal([]string{"Failover c-0-1 Planned"}))
		s.Replicas = 0
		Expect(s.next()).To(Equal([]string{"Failover c-0-1 Planned"}))
	})
})

var _ = DescribeTable("A shard whose replica has rolled, while another's pod restarts,", func(problem plan.Problem, actions ...string) {
	s := settled(3, 1)
	s.outdate()
	s.member("c-0-1").AwaitsRestart = false
	out := s.member("c-1-1")
	out.AwaitsRestart, out.Pod.Ready, out.Pod.Problem = false, false, problem
	Expect(s.next()).To(ConsistOf(actions))
},
	Entry("hands over before its turn", plan.Problem{}, "Failover c-0-1 Planned"),
	Entry("keeps its primary if the new revision fails there", plan.Problem{Reason: "CrashLoop"}),
)
