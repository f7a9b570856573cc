package plan_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("Scaling in", func() {
	const firstBatch = "Migrate c-1-0 c-0-0 14336-16383"
	var (
		s              *scene
		source, target *topology.ClusterServer
	)
	BeforeEach(func() {
		s = settled(2, 0)
		s.Shards = 1
		source, target = s.member("c-1-0").Server, s.member("c-0-0").Server
	})

	It("moves slots one job at a time, and deletes the shard once it owns nothing", func() {
		Expect(s.next()).To(Equal([]string{firstBatch}))
		Expect(s.last.SlotsToMove).To(Equal(8192))
		Expect(s.last.Actions[0].Step.Disruptive()).To(BeTrue(), "a stale read may not show that the target is stopping")
		source.Migrations = []topology.Migration{{Export: true, State: topology.MigrationRunning}}
		Expect(s.next()).To(BeEmpty())

		source.Migrations[0].State = topology.MigrationSucceeded
		s.own("c-0-0", topology.AllSlots())
		s.own("c-1-0", nil)
		Expect(s.next()).To(Equal([]string{"Delete c-1-0"}))
	})

	It("does not delete a shard that is Unknown", func() {
		s.member("c-1-0").Server = nil
		Expect(s.next()).To(BeEmpty())
	})

	failedJob := func(slots int, age time.Duration) topology.Migration {
		return topology.Migration{Name: "job", Export: true, Slots: source.Slots.Highest(slots), State: topology.MigrationFailed, Message: "Connection lost", Age: age}
	}

	It("stops with both servers' reasons after a failure, and waits longer after each failure of a single slot", func() {
		source.Migrations = []topology.Migration{failedJob(1, 0)}
		target.Migrations = []topology.Migration{{Name: "job", State: topology.MigrationFailed, Message: "OOM"}}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(cluster.ReasonMigrationFailed, "Connection lost; c-0-0 said: OOM"))

		source.Migrations[0].Age = 6 * time.Second
		Expect(s.next()).To(Equal([]string{"Migrate c-1-0 c-0-0 16383"}))
		source.Migrations = append(source.Migrations, failedJob(1, time.Minute))
		Expect(s.next()).To(BeEmpty())
	})

	It("shrinks a job that fails, pauses writes after three, and grows again", func() {
		for _, slots := range []int{2048, 512, 128} {
			s.next()
			Expect(s.last.Actions).To(ConsistOf(And(HaveField("Step.Slots", source.Slots.Highest(slots)), HaveField("Step.PauseWrites", BeZero()))))
			source.Migrations = slices.Insert(source.Migrations, 0, failedJob(slots, 6*time.Second))
		}
		for _, slots := range []int{32, 64} {
			s.next()
			Expect(s.last.Actions).To(ConsistOf(And(HaveField("Step.Slots", source.Slots.Highest(slots)), HaveField("Step.PauseWrites", 2*time.Second))))
			source.Migrations = slices.Insert(source.Migrations, 0, topology.Migration{Export: true, State: topology.MigrationSucceeded})
			Expect(s.next()).To(BeEmpty(), "clients write between two pauses")
			source.Migrations[0].Age = 3 * time.Second
		}
		for i := range source.Migrations {
			source.Migrations[i].Age = time.Hour
		}
		Expect(s.next()).To(Equal([]string{firstBatch}))
		Expect(s.last.Actions[0].Step.(cluster.Migrate).PauseWrites).To(BeZero())
	})

	DescribeTable("cancels a job that stays in one phase", func(phase topology.ExportPhase, age time.Duration, cancelled bool) {
		source.DatasetMemory = 1 << 30
		source.Migrations = []topology.Migration{{Export: true, Phase: phase, Age: age}}
		target.Migrations = []topology.Migration{{Age: age}}
		if cancelled {
			Expect(s.next()).To(Equal([]string{"CancelMigration c-1-0"}))
			Expect(s.last.Findings[0]).To(beFault(cluster.ReasonMigrationFailed, "makes no progress"))
		} else {
			Expect(s.next()).To(BeEmpty())
		}
	},
		Entry("not at once", topology.ExportStreaming, 10*time.Second, false),
		Entry("when the stream never ends", topology.ExportStreaming, 30*time.Second, true),
		Entry("not while a large snapshot may still be under way", topology.ExportSnapshotting, 5*time.Minute, false),
		Entry("when a snapshot never ends", topology.ExportSnapshotting, 10*time.Minute, true),
		Entry("when a snapshot never starts", topology.ExportWaitingToSnapshot, 10*time.Minute, true),
		Entry("never once the target may take the slots", topology.ExportFailingOver, time.Hour, false),
	)

	It("pauses writes after one failure where the source has I/O threads, and keeps such a job short", func() {
		source.IOThreads, source.DatasetMemory = 4, 60<<20
		Expect(s.next()).To(Equal([]string{firstBatch}))
		Expect(s.last.Actions[0].Step.(cluster.Migrate).PauseWrites).To(BeZero())

		source.Migrations = []topology.Migration{failedJob(2048, 6*time.Second)}
		s.member("c-1-0").Weights = &topology.Weights{Bytes: map[int]int64{16383: 30 << 20, 16300: 30 << 20}}
		Expect(s.next()).To(Equal([]string{"Migrate c-1-0 c-0-0 16301-16383"}))
		for _, seconds := range []int{2, 4, 8, 8} {
			s.next()
			Expect(s.last.Actions[0].Step.(cluster.Migrate).PauseWrites).To(Equal(time.Duration(seconds) * time.Second))
			source.Migrations = append(source.Migrations, failedJob(2048, time.Minute))
		}
	})

	It("names a module, on either side, that has not opted in", func() {
		for name, server := range map[string]*topology.ClusterServer{"c-1-0": source, "c-0-0": target} {
			server.UnmigratableModules = []string{"search"}
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Findings[0]).To(beFault(cluster.ReasonMigrationUnsupported, "the module search on "+name))
			server.UnmigratableModules = nil
		}
	})

	It("starts no move that would not fit as a whole", func() {
		source.DatasetMemory, target.UsedMemory, target.MaxMemory = 600<<20, 600<<20, 1<<30
		Expect(s.next()).To(Equal([]string{"Weigh c-1-0"}))
		s.member("c-1-0").Weights = &topology.Weights{Bytes: map[int]int64{9000: 300 << 20, 16000: 300 << 20}}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(cluster.ReasonMigrationWouldNotFit, "raise the memory"))
		target.MaxMemory = 2 << 30
		Expect(s.next()).To(Equal([]string{firstBatch}))
	})
})

var _ = Describe("A move of half of a shard's 600 MiB to a server with room for 400", func() {
	var s *scene
	weigh := func(megabytes map[int]int64) {
		for slot := range megabytes {
			megabytes[slot] <<= 20
		}
		s.member("c-0-0").Weights = &topology.Weights{Bytes: megabytes}
	}
	BeforeEach(func() {
		s = settled(1, 0)
		s.Shards = 2
		s.add(1, 0)
		s.member("c-0-0").Server.DatasetMemory, s.member("c-1-0").Server.MaxMemory = 600<<20, 420<<20
	})

	It("passes over a slot that is too heavy", func() {
		weigh(map[int]int64{16000: 500, 100: 100})
		Expect(s.next()).To(Equal([]string{"Migrate c-0-0 c-1-0 14335-15999 16001-16383"}))
	})

	It("expects the bytes that no sample found in any slot", func() {
		weigh(map[int]int64{16000: 1, 100: 100})
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(cluster.ReasonMigrationWouldNotFit, "c-1-0 has room for"))
	})

	It("leaves room for the target's backlog", func() {
		weigh(map[int]int64{100: 300})
		Expect(s.next()).To(HaveLen(1))
		s.member("c-1-0").Server.BacklogRoom = 200 << 20
		Expect(s.next()).To(BeEmpty())
	})

	It("goes in jobs of an eighth of maxmemory, or of one slot with keys", func() {
		s.member("c-0-0").Server.MaxMemory = 800 << 20
		weigh(map[int]int64{16300: 40, 16200: 40, 16100: 40, 100: 480})
		Expect(s.next()).To(Equal([]string{"Migrate c-0-0 c-1-0 16101-16383"}))
		weigh(map[int]int64{16300: 200, 16200: 1, 100: 399})
		Expect(s.next()).To(Equal([]string{"Migrate c-0-0 c-1-0 16201-16383"}))
	})

	It("does not start on old weights", func() {
		weigh(map[int]int64{100: 600})
		s.member("c-0-0").Weights.Age = 2 * time.Minute
		Expect(s.next()).To(Equal([]string{"Weigh c-0-0"}))
	})

	It("waits until the new server takes clients", func() {
		weigh(map[int]int64{100: 600})
		s.member("c-1-0").Server.ClusterOK = false
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0].Message).To(ContainSubstring("c-1-0 to report cluster_state:ok"))
	})
})
