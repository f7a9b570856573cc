package supervisor

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// spoil overwrites the middle of the files that match.
func (p *testPod) spoil(pattern string) {
	GinkgoHelper()
	names := must(filepath.Glob(p.dataPath(pattern)))
	Expect(names).NotTo(BeEmpty())
	for _, name := range names {
		content := must(os.ReadFile(name))
		Expect(os.WriteFile(name, append(content[:len(content)/2], "\r\nspoilt\r\nspoilt\r\n"...), 0o600)).To(Succeed())
	}
}

var _ = DescribeTableSubtree("A damaged", func(mode, pattern string, end func(*testPod)) {
	config := func() v1alpha2.Config { return appendOnly(mode) }

	It("is set aside where the shard has a whole copy, and removed after the sync", func() {
		primary, replica := startInInstance(0, config()), startInInstance(1, config())
		primary.lead(agent.PrimaryConfig{Term: 1})
		primary.fill(0, 50)
		replica.copyFrom(primary)
		Eventually(replica.replication).Should(follow(primary.ip))
		Eventually(replica.health).Should(HaveField("Stored", Not(Equal(topology.StoredInProgress))))
		Eventually(replica.ready).Should(Succeed())
		end(replica)
		replica.spoil(pattern)
		replica.peer = primary.ip
		replica.mount()
		replica.start()
		Eventually(replica.keys).Should(Equal("0"))
		Expect(replica.dataPath(damagedDir)).To(BeADirectory())
		Eventually(replica.observe).ShouldNot(BeNil())
		replica.copyFrom(primary)
		Eventually(replica.dataPath).WithArguments(damagedDir).ShouldNot(BeAnExistingFile())
	})

	It("is left as it is in the last copy", func() {
		p := newPlainPod(config())
		p.boot()
		p.fill(0, 50)
		end(p)
		p.spoil(pattern)
		p.start()
		Eventually(p.Done()).Should(BeClosed())
		Expect(p.log.String()).To(ContainSubstring("no other server of the shard has a copy"))
		Expect(filepath.Glob(p.dataPath(pattern))).NotTo(BeEmpty())
	})
},
	Entry("snapshot", "no", rdbFile, (*testPod).stop),
	Entry("base of an append-only file", "yes", aofDir+"/*.base.*", (*testPod).crash),
	Entry("manifest", "yes", aofDir+"/*.manifest", (*testPod).crash),
)

var _ = It("A replica with an append-only file needs no full sync after a planned restart", func() {
	primary, replica := startInInstance(0, nil), startInInstance(1, nil)
	primary.lead(agent.PrimaryConfig{Term: 1})
	replica.copyFrom(primary)
	primary.fill(0, 50)
	Eventually(replica.keys).Should(Equal("50"))
	Eventually(replica.ready).Should(Succeed())
	replica.stop()
	primary.fill(50, 60)
	replica.start()
	Eventually(replica.observe).ShouldNot(BeNil())
	replica.copyFrom(primary)
	Expect(primary.stats()).To(HaveKeyWithValue("sync_full", "1"))

	replica.awaitRecord(true)
	replica.crash()
	replica.start()
	Eventually(replica.keys).Should(Equal("60"))
})

var _ = It("A damaged replica and a former primary that is held back do not wait for each other", func() {
	primary, replica := startStoredShard()
	Expect(primary.ask("CLUSTER", "SAVECONFIG")).To(Equal("OK"))
	primary.crash()
	replica.crash()
	replica.spoil(aofDir + "/*.manifest")
	primary.start()
	replica.start()
	Eventually(primary.keys).Should(Equal("50"))
	Expect(replica.dataPath(damagedDir, aofDir)).To(BeADirectory())
})

var _ = It("A former primary's damaged files outlast its sync, since they may hold its last writes", func() {
	primary, replica := startStoredShard()
	primary.crash()
	primary.spoil(aofDir + "/*.manifest")
	primary.start()
	Eventually(primary.dataPath).WithArguments(damagedDir).Should(BeADirectory())
	Eventually(primary.ask).WithArguments("CLUSTER", "MEET", replica.ip, "6379").Should(Equal("OK"))
	Eventually(primary.ask).WithArguments("CLUSTER", "REPLICATE", must(replica.ask("CLUSTER", "MYID"))).Should(Equal("OK"))
	Eventually(primary.ready).Should(Succeed())
	Expect(primary.keys()).To(Equal("50"))
	Expect(primary.dataPath(damagedDir, aofDir)).To(BeADirectory())
})

var _ = It("A sole copy whose append-only file was turned off reports no loss after a planned restart", func() {
	p := newPlainPod(nil)
	p.boot()
	p.fill(0, 50)
	p.node.Spec.Config = appendOnly("no")
	p.mount()
	Expect(p.ask("CONFIG", "SET", "appendonly", "no")).To(Equal("OK"))
	p.awaitRecord(false)
	p.stop()
	p.boot()
	Expect(p.keys()).To(Equal("50"))
	Expect(p.health()).To(HaveField("Behind", false))
})
