package plan_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A move that a server of a third shard could miss", func() {
	var (
		s     *scene
		third *topology.Server
	)
	BeforeEach(func() {
		s = settled(4, 1)
		s.Shards = 3
		third = s.member("c-2-1").Server
	})

	It("does not start while that server is silent, or out of touch", func() {
		s.member("c-2-1").Server = nil
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(ContainElement(HaveField("Message", ContainSubstring("waiting for c-2-1 to answer"))))

		s.member("c-2-1").Server = third
		seen := s.view["c-2-1"]
		seen.Suspected = true
		s.view["c-2-1"] = seen
		Expect(s.next()).To(BeEmpty())
	})

	It("keeps the taker's epoch above that of the donor's heir, until the server is back", func() {
		Expect(s.next()).To(ConsistOf(HavePrefix("Migrate c-3-0 c-0-0")))
		moved := s.last.Actions[0].Slots
		s.member("c-2-1").Server = nil
		s.join("c-0-0", topology.Peer{Primary: true, Slots: topology.EvenShare(0, 4).Union(moved), Epoch: 2})
		s.own("c-3-0", topology.EvenShare(3, 4).Without(moved))
		Expect(s.next()).To(BeEmpty())

		s.join("c-3-1", topology.Peer{Primary: true, Slots: s.view["c-3-0"].Slots, Epoch: 3})
		s.follow("c-3-0", "c-3-1")
		Expect(s.next()).To(Equal([]string{"RaiseEpoch c-0-0"}))

		By("but not where that could undo the taker's own failover")
		taker := s.view["c-0-0"]
		taker.Failed = true
		s.view["c-0-0"] = taker
		Expect(s.next()).To(BeEmpty())
		taker.Failed = false
		s.view["c-0-0"] = taker

		s.member("c-2-1").Server = third
		Expect(s.next()).To(ConsistOf(HavePrefix("Migrate c-3-1 c-1-0")))
		Expect(s.memory.Shards[0].UnconfirmedMove).To(BeFalse())
	})
})
