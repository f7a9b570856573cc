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

var _ = Describe("A server that takes the replica c-0-1 for an empty primary", func() {
	var (
		s    *scene
		seen topology.Peer
	)
	BeforeEach(func() {
		s = settled(2, 2)
		s.ReplicaIgnored = 10 * time.Second
		seen = topology.Peer{ID: "c-0-1", IP: "ip-c-0-1", Primary: true, Epoch: 2}
	})
	next := func() cluster.Plan {
		viewer := s.member("c-1-0").Server
		viewer.View = maps.Clone(s.view)
		viewer.View[seen.ID] = seen
		return s.plan()
	}

	It("is overruled by a later epoch of that replica's primary", func() {
		Expect(next().Actions).To(ConsistOf(plan.Action{Member: "c-0-0", Step: cluster.RaiseEpoch{}}))
		Expect(next().Actions[0].Step.Disruptive()).To(BeTrue(), "a stale read may not show that the primary is handing over")
		Expect(next().ReplicaIgnored).To(BeTrue())
	})

	It("is left alone while the news may be on its way", func() {
		s.ReplicaIgnored -= time.Second
		Expect(next().Actions).To(BeEmpty())
		Expect(next().ReplicaIgnored).To(BeTrue())
	})

	DescribeTable("is left to gossip, and the wait starts over,", func(change func()) {
		change()
		Expect(next().Actions).NotTo(ContainElement(HaveField("Verb()", "RaiseEpoch")))
		Expect(next().ReplicaIgnored).To(BeFalse())
		Expect(next().Findings).NotTo(BeEmpty())
	},
		Entry("where it will believe the replica", func() { seen.Epoch = 1 }),
		Entry("while the primary is stopping", func() { s.member("c-0-0").Pod.Terminating = true }),
		Entry("while the replica has no link", func() { s.member("c-0-1").Server.LinkUp = false }),
		Entry("while another of the shard's servers is silent", func() { s.member("c-0-2").Server = nil }),
		Entry("while an earlier pod may still run", func() { s.member("c-0-2").Pod.Lingering = true }),
		Entry("while a server has an old idea of the primary's slots", func() {
			viewer, primary := s.member("c-1-1").Server, s.view["c-0-0"]
			primary.Slots = topology.EvenShare(0, 3)
			viewer.View = maps.Clone(s.view)
			viewer.View[primary.ID] = primary
		}),
		Entry("while a hand-over is asked for", func() { s.Request = &plan.Request{Member: "c-0-2"} }),
		Entry("while slots move", func() {
			s.member("c-1-0").Server.Migrations = []topology.Migration{{State: topology.MigrationRunning}}
		}),
	)
})
