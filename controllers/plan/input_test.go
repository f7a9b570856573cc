package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/replication"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("The plan is final", func() {
	It("for a paused set, which gets no action, no intent and no loss", func() {
		s := serving(1)
		s.Paused, s.server("v-1").Health.Behind = true, true
		s.kill("v-0")
		s.ask("v-1")
		before := s.memory
		Expect(s.next()).To(BeEmpty())
		Expect(s.memory).To(Equal(before))
		Expect(s.last.Losses).To(BeEmpty())
		Expect(s.last.Answer.Refusal).To(Equal("spec.paused is true"))
	})

	It("while switchovers fail, which rest, and end a request after three", func() {
		s := serving(1)
		s.ask("v-1")
		s.FailedSwitchOvers = replication.FailedSwitchOvers{Cause: "too far behind", Since: time.Second, Count: 1}
		Expect(s.next()).To(BeEmpty())
		Expect(s.memory.LastTerm).To(BeEquivalentTo(1))
		Expect(s.last.Findings[0].Message).To(ContainSubstring("too far behind"))
		s.FailedSwitchOvers.Since = time.Minute
		Expect(s.next()).To(Equal([]string{"SwitchOver v-1 2.-"}))
		s.FailedSwitchOvers.Count = 3
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Answer.Refusal).To(ContainSubstring("too far behind"))
	})

	It("where another owner holds the Secrets, and no member is created", func() {
		s := wanting(1, 1)
		s.ForeignSecrets = true
		Expect(s.next()).To(BeEmpty())
	})

	It("where a restart would lose data", func() {
		s := soleCopy(topology.StoredSafely)
		s.outdate()
		s.member("c-0-0").RestartObstacle = plan.Problem{Reason: "RestartWouldLoseData", Message: "it saves nothing"}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault("RestartWouldLoseData", "saves nothing"))
	})

	It("for a stray of the set's own, which goes only once all is well", func() {
		s := settled(1, 1)
		s.Strays, s.OwnStrays = []string{"c-0-7", "c-0-8"}, []string{"c-0-8"}
		Expect(s.next()).To(Equal([]string{"DeleteStray c-0-8"}))
		s.member("c-0-1").Server.LinkUp = false
		Expect(s.next()).To(BeEmpty())
	})

	It("for a volume that must be mounted anew, which waits as an eviction does", func() {
		s := settled(1, 1)
		s.member("c-0-0").AwaitsRemount, s.member("c-0-1").AwaitsRemount = true, true
		Expect(s.next()).To(Equal([]string{"Remount c-0-1"}))
	})

	It("on views that were not read again, which can only confirm that all is well", func() {
		s := settled(2, 1)
		s.AgreedView, s.member("c-1-1").Server.View = s.view, nil
		Expect(s.plan().Settled).To(BeTrue())
		s.outdate()
		Expect(s.plan()).To(And(HaveField("Inconclusive", true), HaveField("Actions", BeEmpty())))
	})
})
