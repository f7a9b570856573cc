package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("Scaling in", func() {
	const firstBatch = "Migrate c-1-0 c-0-0 14336-16383"
	var (
		s              *scene
		source, target *topology.Server
	)
	BeforeEach(func() {
		s = settled(2, 0)
		s.Shards = 1
		source, target = s.member("c-1-0").Server, s.member("c-0-0").Server
	})

	It("moves slots one job at a time, and deletes the shard once it owns nothing", func() {
		Expect(s.next()).To(Equal([]string{firstBatch}))
		Expect(s.last.SlotsToMove).To(Equal(8192))
		Expect(s.last.Actions[0].Disruptive()).To(BeTrue(), "a stale read may not show that the target is stopping")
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

	It("stops with both servers' reasons after a failure, and waits longer after each", func() {
		failed := topology.Migration{Name: "job", Export: true, State: topology.MigrationFailed, Message: "Connection lost"}
		source.Migrations = []topology.Migration{failed}
		target.Migrations = []topology.Migration{{Name: "job", State: topology.MigrationFailed, Message: "OOM"}}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonMigrationFailed, "Connection lost; c-0-0 said: OOM"))

		source.Migrations[0].Age = 6 * time.Second
		Expect(s.next()).To(Equal([]string{firstBatch}))
		source.Migrations = append(source.Migrations, failed)
		Expect(s.next()).To(BeEmpty())
	})

	It("starts no move that would not fit as a whole", func() {
		source.DatasetMemory, target.UsedMemory, target.MaxMemory = 600<<20, 600<<20, 1<<30
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonMigrationWouldNotFit, "raise the memory"))
		target.MaxMemory = 2 << 30
		Expect(s.next()).To(Equal([]string{firstBatch}))
	})
})
