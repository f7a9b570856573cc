package supervisor

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
)

// startStoredShard is a cluster's shard with volumes, whose append-only files are current.
func startStoredShard() (primary, replica *testPod) {
	GinkgoHelper()
	primary, replica = newMember(0), newMember(1)
	primary.peer, replica.peer = replica.ip, primary.ip
	for _, p := range []*testPod{primary, replica} {
		p.node.Spec.Persistence = &v1alpha2.Persistence{}
		p.mount()
		p.start()
	}
	joinShard(primary.ip, primary.ip, replica.ip)
	Eventually(replica.ready).Should(Succeed())
	primary.fill(0, 50)
	Eventually(replica.keys).Should(Equal("50"))
	primary.awaitRecord(true)
	replica.awaitRecord(true)
	return primary, replica
}

var _ = It("A replica that has missed writes gives way to its crashed primary's append-only file", func() {
	primary, replica := startStoredShard()
	Expect(primary.ask("ACL", "SETUSER", agent.ReplicationUser, "-psync", "-sync")).To(Equal("OK"))
	Expect(primary.ask("CLIENT", "KILL", "TYPE", "replica")).To(Equal("1"))
	primary.fill(50, 60)
	Eventually(replica.electable).Should(BeFalse())
	Eventually(replica.health).Should(HaveField("Behind", true))

	primary.crash()
	primary.start()
	Eventually(replica.electable).Should(BeTrue())
	Expect(replica.replication()).To(follow(primary.ip))
	Expect(replica.keys()).To(Equal("60"))
	Eventually(replica.health).Should(HaveField("Behind", false))
})
