package supervisor

import (
	"os"
	"path/filepath"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/test/fixtures/upstream"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = DescribeTable("A volume with no record is opened from its newest files, whatever the spec says", func(config string, steps [][]string) {
	source := startServer(loopback.ServerOptions{Config: "appendonly yes\nappendfsync always\n" + config})
	for _, words := range steps {
		Expect(loopback.Ask(source.IP, words...)).To(Equal("OK"))
		time.Sleep(20 * time.Millisecond) // file times are coarse
	}
	source.Terminate()
	Eventually(source.Done()).Should(BeClosed())
	p := newPlainPod(appendOnly("no"))
	data := filepath.Join(p.root, agent.DataDir)
	Expect(os.Remove(data)).To(Succeed())
	Expect(os.Symlink(source.Dir, data)).To(Succeed())
	p.boot()
	Expect(p.keys()).To(Equal("2"))
},
	Entry("append-only files alone", `save ""`, [][]string{{"MSET", "a", "1", "b", "2"}}),
	Entry("an older snapshot", `save ""`, [][]string{{"SET", "a", "1"}, {"SAVE"}, {"SET", "b", "2"}}),
	Entry("older append-only files", "", [][]string{{"SET", "a", "1"}, {"CONFIG", "SET", "appendonly", "no"}, {"SET", "b", "2"}}),
)

var _ = Describe("A primary whose replica is upstream's", func() {
	var primary *testPod
	var replica *loopback.Server
	BeforeEach(func() {
		primary = newMember(0)
		primary.start()
		replica = startServer(loopback.ServerOptions{Config: "cluster-enabled yes\ncluster-node-timeout 2000\nprimaryuser _replication\nprimaryauth secret_replication\n" +
			"user _replication on >secret_replication +ping +psync +replconf\nuser _operator on >secret_operator " + upstream.OperatorRights})
		joinShard(primary.ip, primary.ip, replica.IP)
		Eventually(primary.ready).Should(Succeed())
		primary.fill(0, 50)
		Eventually(loopback.Ask).WithArguments(replica.IP, "DBSIZE").Should(Equal("50"))
	})
	expectToFollowIt := func() {
		GinkgoHelper()
		primary.boot()
		Expect(primary.replication()).To(follow(replica.IP))
		Expect(primary.keys()).To(Equal("50"))
	}

	It("hands over to it on SIGTERM", func() {
		primary.stop()
		Expect(primary.log.String()).To(ContainSubstring("handed the shard over"))
		expectToFollowIt()
	})

	It("has it promoted after a crash", func() {
		Expect(syscall.Kill(primary.serverPID(), syscall.SIGKILL)).To(Succeed())
		Eventually(primary.Done()).Should(BeClosed())
		expectToFollowIt()
	})
})
