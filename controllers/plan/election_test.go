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

const long = agent.PromoteAfter

var _ = Describe("A Valkey's election", func() {
	It("picks the first primary once every pod answers", func() {
		s := booted(1)
		s.remove("v-1")
		Expect(s.next()).To(BeEmpty())
		s.restart("v-1", agent.DataStatus{}, 0)
		Expect(s.next()).To(Equal([]string{"Promote v-0 1.-"}))
		Expect(s.last.Losses).To(BeEmpty())
	})

	It("promotes the replica that is furthest ahead, under a new term at each attempt", func() {
		s := serving(2)
		s.server("v-2").Offset++
		s.kill("v-0")
		Expect(s.next()).To(Equal([]string{"Promote v-2 2.-"}))
		Expect(s.memory.Successor).To(Equal("v-2"))
		Expect(s.memory.Primary).To(Equal("v-0"), "the Service stays until the promotion is seen")
		Expect(s.next()).To(Equal([]string{"Promote v-2 3.-"}))
	})

	Context("when the primary is silent", func() {
		DescribeTable("waits", func(toOperator, toReplicas time.Duration, why string) {
			s := serving(1)
			s.silence(toOperator, toReplicas)
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryUnreachable, why))
		},
			Entry("while a replica hears it", time.Hour, time.Second, "v-1 is in touch with it"),
			Entry("until the replicas have lost it for long enough", long, long-1, "stopped by itself"),
			Entry("until the operator has", long-1, long, "stopped by itself"),
		)

		It("says what to do about one that a script keeps busy", func() {
			s := serving(1)
			s.silence(0, time.Hour)
			s.member("v-0").Silence.Kind = topology.SilenceBusy
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryUnreachable, "SCRIPT KILL"))
			Expect(s.last.Urgent).To(BeFalse())
		})

		It("promotes once it must have fenced itself", func() {
			s := serving(1)
			s.silence(long, long)
			Expect(s.next()).To(Equal([]string{"Promote v-1 2.-"}))
		})

		It("waits for a replica that is silent too", func() {
			s := serving(2)
			s.silence(long, long)
			s.member("v-2").Server, s.member("v-2").PrimaryLost = nil, 0
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryUnreachable, "v-2 does not answer either"))
		})

		It("waits for one that was not seen to be set to fence itself", func() {
			s := serving(1)
			s.server("v-0").Config.Fence = false
			Expect(s.next()).To(Equal([]string{"SetPrimaryConfig v-0 1.-f"}))
			s.silence(time.Hour, time.Hour)
			Expect(s.next()).To(BeEmpty())
		})
	})

	It("does not replace a primary that has turned stray", func() {
		s := serving(0)
		s.Members, s.Strays = booted(1).Members[1:], []string{"v-0"}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryUnreachable, "stray"))
	})

	It("detaches the replicas of a primary that outlives its pod, and lets it fence itself", func() {
		s := serving(1)
		s.remove("v-0")
		Expect(s.next()).To(BeEmpty())
		s.Vacant = long
		Expect(s.next()).To(Equal([]string{"FollowNobody v-1"}))
		s.server("v-1").LinkUp, s.server("v-1").PrimaryIP = false, ""
		Expect(s.next()).To(BeEmpty())
		s.member("v-1").PrimaryLost = long
		Expect(s.next()).To(Equal([]string{"Promote v-1 2.-"}))
	})

	It("promotes nobody beside an unknown primary when the status is lost", func() {
		s := serving(1)
		s.Members, s.Strays, s.memory, s.Vacant = s.Members[1:], []string{"v-0"}, replication.Memory{}, time.Hour
		s.Replicas = 0
		Expect(s.next()).To(BeEmpty())
	})

	DescribeTable("does not trust a replica that had fallen behind", func(linkUp bool, silence time.Duration) {
		s := serving(2)
		s.server("v-1").PrimarySilence = time.Minute
		s.next()
		s.server("v-1").LinkUp, s.server("v-1").PrimarySilence = linkUp, silence
		s.next()
		s.kill("v-0")
		s.member("v-2").Server = nil
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryDown, "to go on with v-1, name it"))
		s.ask("v-1")
		Expect(s.next()).To(Equal([]string{"Promote v-1 2.-"}))
	},
		Entry("with its link up", true, time.Minute),
		Entry("when its link has just timed out", false, time.Duration(0)),
	)

	It("does not trust a replica that has only begun to catch up", func() {
		s := serving(1)
		s.memory.InSync = nil
		s.server("v-0").Offset += topology.NearEnough + 1
		s.next()
		Expect(s.memory.InSync).To(BeEmpty())
	})

	DescribeTable("when a primary with a volume has stopped without a switchover", func(lag int64, want []string) {
		s := serving(1)
		s.Volumes, s.member("v-0").Pod.Terminating = true, true
		s.server("v-0").Offset += lag
		s.next()
		s.kill("v-0")
		Expect(s.next()).To(Equal(want))
	},
		Entry("promotes a replica that was near", int64(topology.NearEnough), []string{"Promote v-1 3.-"}),
		Entry("waits for the volume if it was far behind", int64(topology.NearEnough+1), nil),
	)

	It("prefers the furthest running replica to an append-only file with no offset", func() {
		s := serving(2)
		s.memory.InSync = []string{"v-1"}
		s.server("v-2").Offset++
		s.kill("v-0")
		s.restart("v-0", agent.DataStatus{Term: 1, Final: true}, 0)
		Expect(s.next()).To(Equal([]string{"Promote v-2 2.-"}))
	})

	It("does not take a former primary's last status for one of the term that it has just joined", func() {
		s := serving(2)
		s.lead("v-1", agent.PrimaryConfig{Term: 2})
		s.follow("v-0", "v-1")
		s.follow("v-2", "v-1")
		s.server("v-0").Data = agent.DataStatus{Term: 1, Live: true, Final: true}
		s.next()
		s.server("v-2").Offset++
		s.kill("v-1")
		Expect(s.next()).To(ContainElement("Promote v-2 3.-"))
	})

	Context("after every pod has restarted", func() {
		var s *instanceScene
		BeforeEach(func() {
			s = serving(2)
			s.Volumes = true
			for _, m := range s.Members {
				s.remove(m.Name)
			}
		})

		It("waits for every volume, and goes by term before offset", func() {
			s.restart("v-0", agent.DataStatus{Term: 1}, 900)
			s.restart("v-1", agent.DataStatus{Term: 2}, 50)
			Expect(s.next()).To(BeEmpty())
			s.restart("v-2", agent.DataStatus{Term: 2}, 60)
			Expect(s.next()).To(Equal([]string{"Promote v-2 3.-"}))
		})

		It("does not wait once the primary is back with all that it had", func() {
			s.restart("v-0", agent.DataStatus{Term: 1, Final: true}, 100)
			Expect(s.next()).To(Equal([]string{"Promote v-0 2.-"}))
		})

		DescribeTable("reports a loss", func(keys int64, losses int) {
			for _, m := range s.Members {
				s.restart(m.Name, agent.DataStatus{}, 0)
			}
			s.server("v-0").Keys = keys
			Expect(s.next()).To(Equal([]string{"Promote v-0 2.-"}))
			Expect(s.last.Losses).To(HaveLen(losses))
		},
			Entry("if all are blank", int64(0), 1),
			Entry("but not if one has data whose term was never recorded", int64(5), 0),
		)
	})

	It("refuses to let a blank server lead while the primary may start again by itself", func() {
		s := serving(0)
		s.Replicas, s.Members = 1, append(s.Members, booted(1).Members[1])
		s.remove("v-0")
		s.ask("v-1")
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Answer.Refusal).To(ContainSubstring("v-1 has no data"))
	})

	Context("in mode None", func() {
		var s *instanceScene
		BeforeEach(func() {
			s = serving(2)
			s.ManualFailover = true
			s.server("v-2").Offset++
			s.kill("v-0")
		})

		It("promotes only on request, and only the newest copy", func() {
			Expect(s.next()).To(BeEmpty())
			s.ask("v-1")
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Answer.Refusal).To(ContainSubstring("v-2 has newer data"))
			s.ask("v-2")
			Expect(s.next()).To(Equal([]string{"Promote v-2 2.-"}))
			Expect(s.last.Answer).To(BeNil())
		})

		It("resumes a primary from its append-only file", func() {
			s.restart("v-0", agent.DataStatus{Term: 1, Final: true}, 0)
			Expect(s.next()).To(Equal([]string{"Promote v-0 2.-"}))
		})

		It("does not after a power cut, since a replica may have more", func() {
			s.restart("v-0", agent.DataStatus{Term: 1, Final: true, PowerCut: true}, 0)
			Expect(s.next()).To(BeEmpty())
			Expect(s.last.Findings[0]).To(beFault(plan.ReasonPrimaryDown, "to go on with v-2"))
		})

		It("takes an attempt to resume the primary for no leave to replace it", func() {
			s.restart("v-0", agent.DataStatus{Term: 1, Final: true}, 101)
			Expect(s.next()).To(Equal([]string{"Promote v-0 2.-"}))
			s.kill("v-0")
			Expect(s.next()).To(BeEmpty())
		})
	})
})

var _ = Describe("After two of a Valkey's primaries have died", func() {
	var s *instanceScene
	// loaded restarts a member from a snapshot of a term's stream.
	loaded := func(name string, recordedTerm int64, stream string, offset int64) {
		s.restart(name, agent.DataStatus{Term: recordedTerm}, offset)
		s.server(name).Stream.ID = stream
	}
	BeforeEach(func() {
		s = serving(2)
		s.kill("v-0")
		s.next()
		s.lead("v-1", agent.PrimaryConfig{Term: 2})
		s.server("v-1").Stream.FormerID, s.server("v-1").PromotedAt = "term-1", 101
		s.next()
		s.restart("v-1", agent.DataStatus{}, 0)
	})

	DescribeTable("the copy with the most writes leads", func(recordedTerm, offset int64, leader string) {
		loaded("v-0", 1, "term-1", 105)
		loaded("v-2", recordedTerm, "term-2", offset)
		Expect(s.next()).To(ContainElement("Promote " + leader + " 3.-"))
	},
		Entry("which is one of the later term", int64(2), int64(102), "v-2"),
		Entry("even if its agent never recorded that term", int64(1), int64(102), "v-2"),
		Entry("but not if it never caught up with the term's start", int64(2), int64(99), "v-0"),
	)

	It("a replica that a broken sync has flushed gets no term from its old stream", func() {
		s.restart("v-0", agent.DataStatus{Term: 1}, 0)
		loaded("v-2", 0, "term-1", 100)
		s.server("v-0").Keys, s.server("v-2").Keys = 50, 0
		Expect(s.next()).To(ContainElement("Promote v-0 3.-"))
	})

	It("the first one's whole file is still a loss", func() {
		s.restart("v-0", agent.DataStatus{Term: 1, Final: true}, 100)
		s.restart("v-2", agent.DataStatus{}, 0)
		Expect(s.next()).To(ContainElement("Promote v-0 3.-"))
		Expect(s.last.Losses).To(HaveLen(1))
	})
})

var _ = DescribeTable("A Valkey with no status, whose server started from an older file,", func(term int64, losses int) {
	s := booted(0)
	s.restart("v-0", agent.DataStatus{Term: term}, 0)
	s.server("v-0").Health.Behind = true
	Expect(s.next()).To(ContainElement(HavePrefix("Promote v-0")))
	Expect(s.last.Losses).To(HaveLen(losses))
},
	Entry("reports a loss if that server has a term", int64(3), 1),
	Entry("reports none if it has never served", int64(0), 0),
)
