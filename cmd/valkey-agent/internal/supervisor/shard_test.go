package supervisor

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// An unguarded replica is wiped within two seconds.
const wipeTime = 3 * time.Second

var _ = Describe("A lone shard with no operator", func() {
	var primary, replica *testPod
	BeforeEach(func() {
		primary, replica = newMember(0), newMember(1)
		primary.start()
		replica.start()
		Eventually(replica.ready).Should(MatchError(ContainSubstring("owns no slots and follows no primary")))
		joinShard(primary.ip, primary.ip, replica.ip)
		Eventually(primary.ready).Should(Succeed())
		Eventually(replica.ready).Should(Succeed())
		primary.fill(0, 50)
		Eventually(replica.keys).Should(Equal("50"))
	})
	expectSwappedWithData := func() {
		GinkgoHelper()
		Eventually(primary.ready).Should(Succeed())
		Expect(primary.replication()).To(follow(replica.ip))
		Expect(replica.keys()).To(Equal("50"))
		Expect(primary.keys()).To(Equal("50"))
	}

	It("is handed over on SIGTERM, with every acknowledged write", func() {
		session := must(loopback.Dial(primary.ip))
		defer session.Close()
		var acknowledged atomic.Int64
		refused := make(chan struct{})
		go func() {
			defer close(refused)
			for {
				if _, err := session.Do("INCR", "counter"); err != nil {
					return
				}
				acknowledged.Add(1)
			}
		}()
		Eventually(acknowledged.Load).Should(BeNumerically(">", 100))
		primary.stop()
		Eventually(refused).Should(BeClosed())

		Expect(primary.log.String()).To(ContainSubstring("handed the shard over"))
		Expect(replica.replication()).To(HaveKeyWithValue("role", "master"))
		Eventually(replica.ask).WithArguments("GET", "counter").Should(WithTransform(strconv.Atoi, BeNumerically(">=", acknowledged.Load())))
		Expect(primary.log.String() + replica.log.String()).NotTo(ContainSubstring("secret_"))
	})

	It("keeps its data when the primary's server is killed and restarts empty", func() {
		Expect(syscall.Kill(primary.serverPID(), syscall.SIGKILL)).To(Succeed())
		Eventually(primary.Done()).Should(BeClosed())
		Expect(primary.ExitCode()).NotTo(BeZero())
		primary.start()
		expectSwappedWithData()
	})

	It("keeps its data when the primary's agent is killed too, and restarts from an old snapshot", func() {
		Expect(primary.ask("DEL", "key0")).To(Equal("1"))
		Expect(primary.ask("SAVE")).To(Equal("OK"))
		primary.fill(0, 1)
		written := must(strconv.Atoi(must(primary.replication())["master_repl_offset"]))
		Eventually(replica.replication).Should(HaveKeyWithValue("slave_repl_offset", WithTransform(strconv.Atoi, BeNumerically(">=", written))))
		primary.crash()
		primary.start()
		expectSwappedWithData()
	})

	It("holds an emptied primary back, alive and unready, while its replica is silent", func() {
		frozen := replica.serverPID()
		Expect(syscall.Kill(frozen, syscall.SIGSTOP)).To(Succeed())
		primary.crash()
		primary.start()
		Eventually(primary.ready).Should(MatchError(ContainSubstring("may have newer data")))
		Expect(primary.ask("PING")).Error().To(MatchError(syscall.ECONNREFUSED))
		Expect(loopback.Probe(primary.ip, agent.ProbePort, agent.LivenessPath)).To(Succeed())

		Expect(syscall.Kill(frozen, syscall.SIGCONT)).To(Succeed())
		expectSwappedWithData()
	})

	It("lets a person resume a primary whose replica will not return", func() {
		replica.crash()
		primary.crash()
		primary.start()
		Eventually(primary.ready).Should(MatchError(ContainSubstring("may have newer data")))
		primary.write(agent.RunDir, agent.ResumeFile, "")
		Eventually(primary.ready).Should(Succeed())
		Expect(primary.replication()).To(HaveKeyWithValue("role", "master"))
	})

	It("starts the later of two former primaries that each remember the other as a replica", func() {
		Expect(primary.ask("CLUSTER", "SAVECONFIG")).To(Equal("OK"))
		beforeFailover := must(os.ReadFile(filepath.Join(primary.root, agent.DataDir, nodesFile)))
		Expect(replica.ask("CLUSTER", "FAILOVER")).To(Equal("OK"))
		Eventually(primary.replication).Should(follow(replica.ip))
		Eventually(replica.ask).WithArguments("CLUSTER", "NODES").Should(ContainSubstring(" slave "))
		Expect(replica.ask("CLUSTER", "SAVECONFIG")).To(Equal("OK"))
		Expect(replica.ask("SAVE")).To(Equal("OK"))
		primary.crash()
		replica.crash()

		primary.write(agent.DataDir, nodesFile, string(beforeFailover))
		primary.start()
		replica.start()
		expectSwappedWithData()
	})

	// The taker never claims the slot, so gossip does not spread the move.
	DescribeTable("keeps a slot that the primary gave away from its successor", func(giveAndGo func(takerID string)) {
		taker := newMember(2)
		taker.start()
		for _, known := range []*testPod{primary, replica} {
			Eventually(taker.ask).WithArguments("CLUSTER", "MEET", known.ip, "6379").Should(Equal("OK"))
		}
		takerID, successorID := must(taker.ask("CLUSTER", "MYID")), must(replica.ask("CLUSTER", "MYID"))
		for _, known := range []*testPod{primary, replica} {
			Eventually(known.ask).WithArguments("CLUSTER", "NODES").Should(ContainSubstring(takerID))
		}
		Eventually(taker.ask).WithArguments("CLUSTER", "NODES").Should(And(ContainSubstring(" 0-16383"), ContainSubstring(" slave ")))

		giveAndGo(takerID)
		for _, viewer := range []*testPod{replica, taker} {
			Eventually(func() string {
				return must(topology.ParseView(must(viewer.ask("CLUSTER", "NODES"))))[successorID].Slots.String()
			}).Should(Equal("1-16383"))
		}
		Eventually(primary.log.String).Should(ContainSubstring("corrected a server"))
	},
		Entry("on SIGTERM, where another server missed the move", func(takerID string) {
			Expect(primary.ask("CLUSTER", "SETSLOT", "0", "NODE", takerID)).To(Equal("OK"))
			primary.stop()
		}),
		Entry("after a crash, where the successor missed it too", func(takerID string) {
			Expect(primary.ask("CLUSTER", "SAVECONFIG")).To(Equal("OK"))
			primary.crash()
			nodes := strings.Replace(string(must(os.ReadFile(primary.dataPath(nodesFile)))), " 0-16383", " 1-16383", 1)
			primary.write(agent.DataDir, nodesFile, regexp.MustCompile(`(?m)^`+takerID+`.*`).ReplaceAllString(nodes, "$0 0"))
			primary.start()
		}),
	)

	It("keeps a deposed primary out of elections until it has synced", func() {
		Expect(replica.ask("ACL", "SETUSER", agent.ReplicationUser, "off")).To(Equal("OK"))
		Expect(replica.ask("CLUSTER", "FAILOVER", "TAKEOVER")).To(Equal("OK"))
		Eventually(primary.replication).Should(HaveKeyWithValue("role", "slave"))
		Expect(primary.electable()).To(BeFalse())
		Eventually(loopback.Config).WithArguments(primary.ip, agent.DirectiveNoFailover).Should(Equal("yes"))

		Expect(replica.ask("ACL", "SETUSER", agent.ReplicationUser, "on")).To(Equal("OK"))
		Eventually(primary.electable).Should(BeTrue())
	})

	It("does not sync from a stranger at the primary's address", func() {
		primary.crash()
		// A kubelet takes a second or more to give an address to a new pod.
		Eventually(loopback.Config).WithArguments(replica.ip, "primaryuser").Should(Equal(heldUser))
		stranger := newMember(0)
		stranger.ip = primary.ip
		stranger.start()

		Eventually(stranger.ask).WithArguments("ACL", "LOG").Should(ContainSubstring(heldUser), "the replica has tried")
		Consistently(replica.keys, wipeTime).Should(Equal("50"))
		Expect(loopback.Fields(stranger.ip, "INFO", "stats")).To(HaveKeyWithValue("sync_full", "0"))
	})

	It("lets a restarted replica sync from its own primary again", func() {
		replica.crash()
		primary.fill(50, 60)
		replica.boot()
		Expect(replica.keys()).To(Equal("60"))
	})
})
