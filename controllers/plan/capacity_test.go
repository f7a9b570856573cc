package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

// soleCopy is a shard of one pod with a volume, whose agent speaks for it.
func soleCopy(stored topology.Stored) *scene {
	s := settled(1, 0)
	s.Volumes, s.GracePeriod = true, 30*time.Second
	server := s.member("c-0-0").Server
	server.Name, server.Health.Stored = "c-0-0", stored
	return s
}

var _ = Describe("A roll", func() {
	DescribeTable("restarts a sole copy only once its data is on disk", func(stored topology.Stored, fault bool, actions ...string) {
		s := soleCopy(stored)
		s.outdate()
		Expect(s.next()).To(ConsistOf(actions))
		Expect(s.last.Findings[0].Fault).To(Equal(fault))
	},
		Entry("when it is", topology.StoredSafely, false, "Restart c-0-0"),
		Entry("with no recent snapshot", topology.StoredStale, false, "Save c-0-0"),
		Entry("during one", topology.StoredInProgress, false),
		Entry("on a full volume", topology.StoredNoRoom, true),
		Entry("after a failed append", topology.StoredFailed, true),
	)

	It("gives up no replica for a pod that could not hold the data", func() {
		s := settled(1, 1)
		primary := s.member("c-0-0").Server
		primary.MaxMemory, primary.Health.DataMemory, s.MaxMemory = 400<<20, 120<<20, 100<<20
		s.outdate()
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonDataWouldNotFit, "holds 120 MiB"))
		By("going on where a full cache keeps its size")
		primary.MaxMemory = s.MaxMemory
		Expect(s.next()).To(Equal([]string{"Restart c-0-1"}))
	})

	It("hands over to no replica that the data has outgrown", func() {
		s := settled(1, 1)
		s.member("c-0-0").AwaitsRestart = true
		s.member("c-0-0").Server.Health.DataMemory, s.member("c-0-1").Server.MaxMemory = 120, 100
		Expect(s.next()).To(BeEmpty())
	})

	It("stops at a loss until that is acknowledged", func() {
		s := settled(2, 1)
		s.outdate()
		s.LossUnacknowledged = true
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonRollStopped, "acknowledge-loss"))
	})

	It("stops in the very pass that finds a loss", func() {
		s := settled(2, 0)
		s.Volumes, s.MaxParallelShards, s.member("c-1-0").AwaitsRestart = true, 2, true
		server := s.member("c-0-0").Server
		server.RunID, server.Health.Behind = "2", true
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonRollStopped, "acknowledge-loss"))
	})

	It("names a fork that was ended only while a replica waits for it", func() {
		s := settled(1, 1)
		s.member("c-0-0").Server.Health.ForkEnded = true
		s.next()
		Expect(s.last.Findings).To(BeEmpty())
		s.member("c-0-1").Server.LinkUp = false
		s.next()
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonNoMemoryToFork, "c-0-0"))
	})

	It("keeps a replica that a full primary would not let back in", func() {
		s := settled(1, 1)
		s.outdate()
		s.member("c-0-0").Server.Health.ClientsFull = true
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonTooManyClients, "c-0-0"))
	})

	It("adds a temporary replica where writes need every replica, and prefers a lasting successor", func() {
		s := settled(1, 1)
		s.MinReplicas = 1
		s.outdate()
		Expect(s.next()).To(BeEmpty())
		Expect(s.next()).To(Equal([]string{"Create c-0-2"}))
		s.add(0, 2)
		s.member("c-0-2").Temporary = true
		s.follow("c-0-2", "c-0-0")
		Expect(s.next()).To(Equal([]string{"Restart c-0-1"}))
		s.member("c-0-1").AwaitsRestart = false
		Expect(s.next()).To(Equal([]string{"Failover c-0-1 Planned"}))
		s.own("c-0-1", topology.AllSlots())
		s.follow("c-0-0", "c-0-1")
		s.follow("c-0-2", "c-0-1")
		Expect(s.next()).To(Equal([]string{"Restart c-0-0"}))
		s.member("c-0-0").AwaitsRestart = false
		Expect(s.next()).To(BeEmpty())
		Expect(s.next()).To(Equal([]string{"Delete c-0-2"}))
	})
})

var _ = Describe("A primary that refuses writes", func() {
	failing := topology.Health{DiskError: topology.DiskErrorAppend, RefusesWrites: true}
	DescribeTable("hands over", func(replica topology.Health, actions ...string) {
		s := settled(1, 1)
		s.member("c-0-0").Server.Health, s.member("c-0-1").Server.Health = failing, replica
		Expect(s.next()).To(ConsistOf(actions))
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonDiskError, "c-0-0 failed at writing its append-only file"))
	},
		Entry("to a sound replica", topology.Health{}, "Failover c-0-1 Planned"),
		Entry("not to one that fails too", failing),
		Entry("not to one whose volume is full", topology.Health{Report: agent.Report{VolumePercent: 100}}),
	)

	It("hands over in a Valkey too", func() {
		s := serving(1)
		s.server("v-0").Health = failing
		Expect(s.next()).To(ContainElement(HavePrefix("SwitchOver v-1")))
	})
})

var _ = Describe("A primary that starts from an older file", func() {
	It("is a loss, once, in a cluster", func() {
		s := soleCopy(topology.StoredSafely)
		server := s.member("c-0-0").Server
		server.RunID, server.Health.Behind = "2", true
		s.next()
		Expect(s.last.Losses).To(HaveLen(1))
		s.next()
		Expect(s.last.Losses).To(BeEmpty())
	})

	It("is a loss in a Valkey", func() {
		s := serving(0)
		s.server("v-0").RunID, s.server("v-0").Health.Behind = "2", true
		s.next()
		Expect(s.last.Losses).To(HaveLen(1))
	})
})

var _ = It("A Valkey's primary in a slow command is not replaced", func() {
	s := serving(1)
	s.silence(time.Minute, time.Minute)
	s.server("v-1").Health.PrimaryBusy = true
	Expect(s.next()).To(BeEmpty())
	s.server("v-1").Health.PrimaryBusy = false
	Expect(s.next()).To(ContainElement(HavePrefix("Promote v-1")))
})
