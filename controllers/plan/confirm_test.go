package plan_test

import (
	"maps"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A move that a server of a third shard could miss", func() {
	var (
		s     *scene
		third *topology.ClusterServer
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

	It("keeps the taker's epoch above that of the donor's successor, until the server is back", func() {
		Expect(s.next()).To(ConsistOf(HavePrefix("Migrate c-3-0 c-0-0")))
		moved := s.last.Actions[0].Step.(cluster.Migrate).Slots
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

var _ = It("Slots that a donor and its taker's successor each credit to the other are served again, as a loss", func() {
	s := settled(2, 0)
	moved, kept := topology.EvenShare(1, 2).Highest(100), topology.EvenShare(1, 2).Without(topology.EvenShare(1, 2).Highest(100))
	donor := s.member("c-1-0").Server
	donor.Slots, donor.View = kept, maps.Clone(s.view)
	credited := s.view["c-0-0"]
	credited.Slots = credited.Slots.Union(moved)
	donor.View["c-0-0"], donor.View["c-1-0"] = credited, topology.Peer{ID: "c-1-0", IP: "ip-c-1-0", Primary: true, Epoch: 1, Slots: kept}
	s.memory.Shards[0] = cluster.ShardMemory{Slots: credited.Slots}
	s.memory.Shards[1] = cluster.ShardMemory{Slots: kept}

	donor.Migrations = []topology.Migration{{Export: true, State: topology.MigrationSucceeded}}
	Expect(s.plan().Actions).To(BeEmpty(), "the taker may have been read before the job")
	donor.Migrations[0].Age = time.Minute
	next := s.plan()
	Expect(next.Actions).To(Equal([]plan.Action{{Member: "c-0-0", Step: cluster.AddSlots{Slots: moved}}}))
	Expect(next.Losses).To(Equal([]plan.Loss{{Shard: 0, Slots: moved}}))
})
