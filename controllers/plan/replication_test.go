package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A Valkey with a primary", func() {
	It("has nothing to do when all is well", func() {
		s := serving(2)
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(BeEmpty())
		Expect(s.last.Readers).To(Equal([]string{"v-1", "v-2"}))
	})

	It("attaches a first replica only once the primary would no longer restart unasked", func() {
		s := serving(0)
		s.Replicas, s.Members = 1, append(s.Members, booted(1).Members[1])
		Expect(s.next()).To(Equal([]string{"SetPrimaryConfig v-0 1.-"}))
		s.server("v-0").Config.Alone = false
		Expect(s.next()).To(BeEmpty())
		s.server("v-0").Data.Alone = false
		Expect(s.next()).To(Equal([]string{"Follow v-1 ip-v-0"}))
	})

	It("reports once that a lone server came back empty", func() {
		s := serving(0)
		s.server("v-0").RunID, s.server("v-0").Data.Emptied = "2", true
		s.next()
		Expect(s.last.Losses).To(HaveLen(1))
		s.next()
		Expect(s.last.Losses).To(BeEmpty())
	})

	It("gives a lone server that restarted by itself a new term", func() {
		s := serving(0)
		s.server("v-0").RunID, s.server("v-0").Config = "2", agent.PrimaryConfig{}
		Expect(s.next()).To(Equal([]string{"SetPrimaryConfig v-0 2.-a"}))
	})

	It("holds a server that a person promoted", func() {
		s := serving(1)
		s.server("v-1").Primary, s.server("v-1").LinkUp, s.server("v-1").Stream.ID = true, false, "own"
		Expect(s.next()).To(ContainElement("FollowNobody v-1"))
		Expect(s.memory.Primary).To(Equal("v-0"))
	})

	It("switches over from a primary that is stopping", func() {
		s := serving(1)
		s.server("v-0").Data.Stopping = true
		Expect(s.next()).To(Equal([]string{"SwitchOver v-1 2.-"}))
	})

	Context("that is new", func() {
		var s *instanceScene
		BeforeEach(func() {
			s = serving(1)
			s.lead("v-1", agent.PrimaryConfig{Term: 2})
			s.restart("v-0", agent.DataStatus{Term: 1}, 100)
		})

		It("disconnects the former one's clients until it follows and the Service has long moved", func() {
			s.Routed = time.Hour
			for range 2 {
				Expect(s.next()).To(Equal([]string{"Disconnect v-0", "Follow v-0 ip-v-1"}))
			}
			s.follow("v-0", "v-1")
			s.Routed = time.Second
			Expect(s.next()).To(ContainElement("Disconnect v-0"))
			Expect(s.last.Readers).To(BeEmpty())
			s.Routed = time.Hour
			s.next()
			Expect(s.last.Readers).To(Equal([]string{"v-0"}))
			Expect(s.next()).NotTo(ContainElement("Disconnect v-0"))
		})

		It("does so when the status is lost, too", func() {
			s.memory = replication.Memory{}
			Expect(s.next()).To(ContainElement("Disconnect v-0"))
		})

		It("remembers a former one that has turned stray", func() {
			s.next()
			s.Members, s.Strays, s.Routed = s.Members[1:], []string{"v-0"}, time.Hour
			s.next()
			Expect(s.memory.Draining).To(Equal([]string{"v-0"}))
		})
	})
})

var _ = Describe("A request for a failover", func() {
	It("is granted in a Valkey once the member is seen to lead", func() {
		s := serving(1)
		s.ask("v-1")
		Expect(s.next()).To(Equal([]string{"SwitchOver v-1 2.-"}))
		Expect(s.last.Answer).To(BeNil())
		s.lead("v-1", agent.PrimaryConfig{Term: 2})
		s.follow("v-0", "v-1")
		s.next()
		Expect(s.last.Answer).To(Equal(&plan.Answer{}))
	})

	It("is granted in a cluster once the member is seen to lead", func() {
		s := settled(3, 1)
		s.Request = &plan.Request{Member: "c-1-1"}
		Expect(s.next()).To(Equal([]string{"Failover c-1-1 Planned"}))
		Expect(s.last.Answer).To(BeNil())
		s.own("c-1-1", topology.EvenShare(1, 3))
		s.follow("c-1-0", "c-1-1")
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Answer).To(Equal(&plan.Answer{}))
	})

	DescribeTable("is refused", func(name, why string) {
		s := serving(2)
		s.Replicas, s.server("v-1").LinkUp = 1, false
		s.ask(name)
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Answer.Refusal).To(ContainSubstring(why))
	},
		Entry("for a stranger", "v-9", "not a member"),
		Entry("for a replica that is not in sync", "v-1", "not in sync"),
		Entry("for one that is leaving", "v-2", "about to be removed"),
	)
})
