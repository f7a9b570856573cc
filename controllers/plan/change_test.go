package plan_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A change in place", func() {
	It("lowers no limit below the data", func() {
		s := settled(1, 1)
		for i := range s.Members {
			s.Members[i].Resize, s.Members[i].Server.MaxMemory, s.Members[i].Server.Health.DataMemory = plan.ResizeDue, 400<<20, 200<<20
		}
		s.MaxMemory = 100 << 20
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(ContainElement(beFault(plan.ReasonDataWouldNotFit, "200 MiB")))
		s.MaxMemory = 300 << 20
		Expect(s.next()).To(ConsistOf("Resize c-0-0"))
	})

	It("replaces no volume with one that cannot hold the data twice", func() {
		s := settled(1, 1)
		for i := range s.Members {
			s.Members[i].AwaitsVolume, s.Members[i].Server.Health.DataMemory = true, 200<<20
		}
		s.Volumes, s.VolumeSize = true, 399<<20
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(ContainElement(beFault(plan.ReasonDataWouldNotFit, "persistence.size")))
		s.VolumeSize = 400 << 20
		Expect(s.next()).To(ConsistOf("Replace c-0-1"))
	})

	It("gives up the last old volume only once a new one holds the data", func() {
		s := settled(1, 1)
		s.Volumes, s.member("c-0-1").AwaitsVolume = true, true
		for _, stored := range []topology.Stored{topology.StoredInProgress, topology.StoredFailed} {
			s.member("c-0-0").Server.Health.Stored = stored
			Expect(s.next()).To(BeEmpty())
		}
		s.member("c-0-0").Server.Health.Stored = topology.StoredSafely
		Expect(s.next()).To(ConsistOf("Replace c-0-1"))
	})

	It("keeps a lost machine's claim in the pass that finds a loss", func() {
		lose := func(behind bool) []string {
			s := settled(1, 1)
			s.Volumes = true
			s.next()
			s.kill("c-0-1")
			s.member("c-0-1").Pod.VolumeLost = true
			primary := s.member("c-0-0").Server
			primary.RunID, primary.Health.Behind = "restarted", behind
			return s.next()
		}
		Expect(lose(false)).To(ContainElement("DeleteClaim c-0-1"))
		Expect(lose(true)).NotTo(ContainElement("DeleteClaim c-0-1"))
	})

	It("keeps the volume of a sole copy that is down, and still lets a corrected spec reach its pod", func() {
		s := settled(1, 0)
		s.Volumes = true
		s.kill("c-0-0")
		m := s.member("c-0-0")
		m.AwaitsVolume, m.Pod.Problem, m.Pod.VolumeLost = true, plan.Problem{Reason: "CrashLoop"}, true
		Expect(s.next()).To(BeEmpty())
		m.AwaitsRestart = true
		Expect(s.next()).To(ConsistOf("Restart c-0-0"))
	})
})

var _ = Describe("A primary that is cut off", func() {
	cutOff := func(shards int) *scene {
		s := settled(shards, 1)
		s.kill("c-0-0")
		s.NodeTimeout, s.member("c-0-0").Pod = 2*time.Second, plan.Pod{IP: "ip-c-0-0", Ready: true, Machine: "worker-1"}
		return s
	}

	It("is replaced in a cluster of two shards, once it must have stopped by itself", func() {
		s := cutOff(2)
		s.InMinority = map[string]time.Duration{"c-0-0": 2 * time.Second}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.InMinority).To(ConsistOf("c-0-0"))
		s.InMinority["c-0-0"] = 3 * time.Second
		s.member("c-0-1").Server.LinkUp = true
		Expect(s.next()).To(BeEmpty())
		s.member("c-0-1").Server.LinkUp = false
		Expect(s.next()).To(ConsistOf("Failover c-0-1 Takeover"))
	})

	It("is left to a person in a cluster of one shard, with the command to run", func() {
		s := cutOff(1)
		s.InMinority = map[string]time.Duration{"c-0-0": time.Hour}
		Expect(s.next()).To(BeEmpty())
		Expect(s.last.Findings).To(ContainElement(beFault(plan.ReasonPrimaryUnreachable, "run: kubectl taint node worker-1 node.kubernetes.io/out-of-service=")))
	})
})
