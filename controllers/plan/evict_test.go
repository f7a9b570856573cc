package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

func (s *scene) evict(names ...string) (actions []string) {
	for _, name := range names {
		s.member(name).Evicting = true
	}
	return s.next()
}

func admit(name string) OmegaMatcher { return Equal(plan.Eviction{Member: name}) }

func refuse(name, why string) OmegaMatcher {
	return And(HaveField("Member", name), HaveField("Refusal", ContainSubstring(why)))
}

var _ = Describe("An eviction", func() {
	It("takes one copy of a shard at a time", func() {
		s := settled(2, 2)
		Expect(s.evict("c-0-1", "c-0-2", "c-1-1")).To(BeEmpty())
		Expect(s.last.Evictions).To(ConsistOf(admit("c-0-1"), refuse("c-0-2", "earlier step"), admit("c-1-1")))
		s.member("c-0-1").Evicting, s.member("c-0-1").Evicted = false, true
		s.next()
		Expect(s.last.Evictions).To(ContainElement(refuse("c-0-2", "c-0-1 to be ready")))
	})

	It("of a primary follows a hand-over", func() {
		s := settled(1, 1)
		Expect(s.evict("c-0-0")).To(Equal([]string{"Failover c-0-1 Planned"}))
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "hand over")))
		s.own("c-0-1", topology.AllSlots())
		s.follow("c-0-0", "c-0-1")
		s.next()
		Expect(s.last.Evictions).To(ConsistOf(admit("c-0-0")))
	})

	It("of a primary waits while its replica is in a full sync, although that pod is ready", func() {
		s := settled(1, 1)
		s.member("c-0-1").Server.LinkUp = false
		Expect(s.evict("c-0-0")).To(BeEmpty())
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "c-0-1 to be ready and in sync")))
	})

	It("of both pods of a shard begins with the replica", func() {
		s := settled(1, 1)
		Expect(s.evict("c-0-0", "c-0-1")).To(BeEmpty())
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "a replica that stays"), admit("c-0-1")))
	})

	It("of a sole copy with no volume gets it a temporary replica", func() {
		s := settled(1, 0)
		s.evict("c-0-0")
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "temporary replica")))
		Expect(s.next()).To(Equal([]string{"Create c-0-1"}))
	})

	It("of a sole copy with a volume needs a grace period in which it can save", func() {
		s := soleCopy(topology.StoredSafely)
		s.evict("c-0-0")
		Expect(s.last.Evictions).To(ConsistOf(admit("c-0-0")))
		s.member("c-0-0").Server.Health.SaveTime = 20 * time.Second
		s.next()
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "terminationGracePeriodSeconds")))
	})

	It("of a pod whose server is down waits for nothing", func() {
		s := settled(1, 2)
		s.kill("c-0-1")
		s.kill("c-0-2")
		s.evict("c-0-1")
		Expect(s.last.Evictions).To(ConsistOf(admit("c-0-1")))
	})
})

var _ = Describe("An eviction waits", func() {
	It("for a server that gets its first slots in the same pass", func() {
		s := started(1, 0)
		Expect(s.evict("c-0-0")).To(Equal([]string{"AddSlots c-0-0 0-16383"}))
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "earlier step")))
	})

	It("for a crashed sole copy whose files would go with its pod", func() {
		s := settled(1, 0)
		s.kill("c-0-0")
		s.member("c-0-0").Pod = plan.Pod{IP: "ip-c-0-0", ServerDown: true}
		s.evict("c-0-0")
		Expect(s.last.Evictions).To(ConsistOf(refuse("c-0-0", "only copy")))
	})
})
