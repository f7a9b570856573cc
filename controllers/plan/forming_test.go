package plan_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/cluster"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("Forming", func() {
	DescribeTable("creates members, assigns slots, attaches replicas and then rests", func(shards, replicas int, shares ...string) {
		var creates, assigns, attaches []string
		for shard, share := range shares {
			assigns = append(assigns, fmt.Sprintf("AddSlots c-%d-0 %s", shard, share))
			for index := range 1 + replicas {
				creates = append(creates, fmt.Sprintf("Create c-%d-%d", shard, index))
				if index > 0 {
					attaches = append(attaches, fmt.Sprintf("Replicate c-%d-%d c-%d-0", shard, index, shard))
				}
			}
		}
		Expect(wanting(shards, replicas).next()).To(Equal(creates))

		s := started(shards, replicas)
		Expect(s.next()).To(Equal(assigns))
		Expect(s.last.Losses).To(BeEmpty())
		for _, action := range s.last.Actions {
			s.own(action.Member, action.Step.(cluster.AddSlots).Slots)
		}
		Expect(s.next()).To(Equal(attaches))
		for _, action := range s.last.Actions {
			s.follow(action.Member, action.Step.(cluster.Replicate).ID)
		}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(BeEmpty())
		Expect(s.last.ReadyShards).To(Equal(shards))
		Expect(s.memory.Formed).To(BeTrue())
	},
		Entry("1x0", 1, 0, "0-16383"),
		Entry("1x1", 1, 1, "0-16383"),
		Entry("2x1", 2, 1, "0-8191", "8192-16383"),
		Entry("3x2", 3, 2, "0-5460", "5461-10921", "10922-16383"),
	)

	It("creates replicas only once a first pod that must spread has its place", func() {
		s := wanting(1, 1)
		s.FirstPodFirst = true
		Expect(s.next()).To(Equal([]string{"Create c-0-0"}))
		s.Members = []member{{Member: plan.Member{Name: "c-0-0", Pod: plan.Pod{ServerDown: true, NeverServed: true, Blank: true}}}}
		Expect(s.next()).To(BeEmpty())
		s.Members[0].Pod.Machine = "a"
		Expect(s.next()).To(Equal([]string{"Create c-0-1"}))
	})

	It("introduces two strangers with one meeting", func() {
		s := started(1, 1)
		for _, m := range s.Members {
			m.Server.SetRole(s.view[m.Name])
			m.Server.View = topology.View{m.Name: s.view[m.Name]}
		}
		Expect(s.plan().Actions).To(ConsistOf(
			plan.Action{Member: "c-0-1", Step: cluster.Meet{IP: "ip-c-0-0"}}, HaveField("Verb()", "AddSlots"),
		))
	})

	It("assigns no slot while a pod that may hold some is silent", func() {
		s := started(2, 0)
		s.member("c-1-0").Server = nil
		Expect(s.next()).To(BeEmpty())
	})

	It("does without a name that a stray occupies", func() {
		s := wanting(1, 1)
		s.Strays = []string{"c-0-0"}
		Expect(s.next()).To(Equal([]string{"Create c-0-1", "Create c-0-2"}))

		s.add(0, 1)
		s.add(0, 2)
		s.own("c-0-1", topology.AllSlots())
		s.follow("c-0-2", "c-0-1")
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(BeEmpty())
	})

	It("waits for a name that a deleted cluster still has", func() {
		s := wanting(1, 1)
		s.AwaitingCollection = []string{"c-0-0"}
		Expect(s.next()).To(Equal([]string{"Create c-0-1"}))
	})

	It("keeps old volumes until the cluster has formed, and discards them on a later scale-out", func() {
		s := wanting(1, 0)
		s.Volumes = true
		s.next()
		Expect(s.last.Actions).To(ConsistOf(HaveField("Step.DiscardData", false)))

		s = settled(1, 0)
		s.Volumes, s.Shards = true, 2
		s.next()
		Expect(s.last.Actions).To(ConsistOf(HaveField("Step.DiscardData", true)))
	})
})
