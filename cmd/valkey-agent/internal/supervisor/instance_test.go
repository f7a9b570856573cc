package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/plan/execute"
	"valkey.io/valkey-operator/controllers/plan/replication"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// startInInstance starts a pod of a Valkey with volumes.
func startInInstance(index int, config v1alpha2.Config) *testPod {
	instance := &v1alpha2.Valkey{}
	instance.Name, instance.Spec.Config, instance.Spec.Persistence = "db", config, &v1alpha2.Persistence{}
	p := newPod(render.MemberNode(instance, render.Member{Position: topology.Position{Index: index}, Peers: 1}))
	p.start()
	Eventually(p.observe).ShouldNot(BeNil())
	return p
}

func (p *testPod) endpoint() servers.Endpoint {
	return servers.Endpoint{Address: servers.Address(p.ip, agent.ClientPort), Username: agent.OperatorUser, Password: "secret" + agent.OperatorUser}
}

// tell does something as the operator's user, but not as the operator: the agent takes it for no sign of life.
func (p *testPod) tell(do func(context.Context, *servers.Conn) error) error {
	conn, err := servers.Dial(context.Background(), p.endpoint())
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(context.Background(), conn)
}

func (p *testPod) observe() (server *topology.ReplicatedServer, err error) {
	err = p.tell(func(ctx context.Context, conn *servers.Conn) (err error) {
		server, err = conn.ObserveReplicated(ctx)
		return err
	})
	return server, err
}

func (p *testPod) lead(config agent.PrimaryConfig) {
	GinkgoHelper()
	Expect(p.tell(func(ctx context.Context, conn *servers.Conn) error { return conn.Promote(ctx, config) })).To(Succeed())
	Eventually(p.observe).Should(haveStatus(And(HaveField("Term", config.Term), HaveField("Final", true), HaveField("Alone", config.Alone))))
}

func (p *testPod) copyFrom(primary *testPod) {
	GinkgoHelper()
	Expect(p.tell(func(ctx context.Context, conn *servers.Conn) error {
		return conn.Follow(ctx, primary.ip)
	})).To(Succeed())
	Eventually(p.observe).Should(haveStatus(Equal(agent.DataStatus{Term: must(primary.observe()).Term(), Live: true, Relays: true})))
	Eventually(p.keys).Should(Equal(must(primary.keys())))
}

func (p *testPod) writable() error {
	_, err := p.ask("SET", "key0", "value")
	return err
}

func haveStatus(status OmegaMatcher) OmegaMatcher { return HaveField("Data", status) }

func beReadOnly() OmegaMatcher { return MatchError(ContainSubstring("READONLY")) }

var _ = Describe("The agent of a Valkey's server", func() {
	It("starts it as nobody's replica, so that an emptied primary wipes nothing", func() {
		primary, replica := startInInstance(0, nil), startInInstance(1, nil)
		Expect(primary.writable()).To(beReadOnly())
		Expect(primary.ready()).NotTo(Succeed())
		primary.lead(agent.PrimaryConfig{Term: 1})
		primary.fill(0, 50)
		replica.copyFrom(primary)

		primary.crash()
		Expect(errors.Join(os.RemoveAll(primary.dataPath(rdbFile)), os.RemoveAll(primary.dataPath(aofDir)))).To(Succeed())
		primary.start()
		Eventually(primary.observe).Should(haveStatus(Equal(agent.DataStatus{Relays: true})))
		Eventually(replica.log.String).Should(ContainSubstring("NOMASTERLINK"), "the replica has tried to copy it")
		Expect(replica.keys()).To(Equal("50"))
		Expect(primary.writable()).To(beReadOnly())
	})

	DescribeTable("says of a former primary's files whether they have every write", func(appendOnly string, end func(*testPod), want agent.DataStatus) {
		p := startInInstance(0, v1alpha2.Config{"appendonly": v1alpha2.ConfigString(appendOnly)})
		p.lead(agent.PrimaryConfig{Term: 2})
		p.fill(0, 10)
		Expect(p.ask("SAVE")).To(Equal("OK"))
		Eventually(os.ReadFile).WithArguments(filepath.Join(p.root, agent.DataDir, recordFile)).Should(ContainSubstring(`"snapshotTerm":2`))
		p.lead(agent.PrimaryConfig{Term: 4})
		p.fill(10, 20)
		end(p)
		for range 2 {
			p.start()
			Eventually(p.observe).Should(haveStatus(And(HaveField("Term", want.Term), HaveField("Final", want.Final), HaveField("PowerCut", want.PowerCut), HaveField("Live", false))))
			// A clean stop must not make the files out to be better than they are.
			p.stop()
		}
	},
		Entry("after a stop", "no", (*testPod).stop, agent.DataStatus{Term: 4, Final: true}),
		Entry("after a crash, with an append-only file", "yes", (*testPod).crash, agent.DataStatus{Term: 4, Final: true}),
		Entry("after a power cut, with an append-only file", "yes", func(p *testPod) {
			p.crash()
			text := must(os.ReadFile(filepath.Join(p.root, agent.DataDir, recordFile)))
			p.write(agent.DataDir, recordFile, strings.Replace(string(text), `"bootID":"`, `"bootID":"earlier`, 1))
		}, agent.DataStatus{Term: 4, Final: true, PowerCut: true}),
		Entry("after a crash, with a snapshot of the same term", "no", func(p *testPod) {
			Expect(p.ask("SAVE")).To(Equal("OK"))
			p.crash()
		}, agent.DataStatus{Term: 4}),
		Entry("after a crash, with a snapshot of an earlier term", "no", (*testPod).crash, agent.DataStatus{Term: 2}),
	)

	It("does not load an append-only file that a full sync has left behind", func() {
		slow := v1alpha2.Config{}
		for name, value := range map[string]string{"appendonly": "yes", "aof-use-rdb-preamble": "yes", "repl-diskless-load": "swapdb", "rdb-key-save-delay": "1000000"} {
			slow[name] = v1alpha2.ConfigString(value)
		}
		primary, successor := startInInstance(0, nil), startInInstance(1, slow)
		primary.lead(agent.PrimaryConfig{Term: 1})
		primary.fill(0, 500)
		successor.copyFrom(primary)
		successor.lead(agent.PrimaryConfig{Term: 2})
		Expect(successor.ask("CONFIG", "SET", "rdb-key-save-delay", "0")).To(Equal("OK"))
		Expect(loopback.Fields(successor.ip, "INFO", "persistence")).To(HaveKeyWithValue("aof_rewrite_in_progress", "1"))
		successor.stop()
		successor.start()
		Eventually(successor.observe).Should(And(HaveField("Keys", int64(500)), haveStatus(And(HaveField("Term", int64(2)), HaveField("Final", true)))))
	})

	It("forgets its term when a sync empties the server and breaks off", func() {
		primary, replica := startInInstance(0, nil), startInInstance(1, v1alpha2.Config{"repl-diskless-load": v1alpha2.ConfigString("flush-before-load")})
		primary.lead(agent.PrimaryConfig{Term: 1})
		primary.fill(0, 50)
		replica.copyFrom(primary)

		other := startInInstance(2, v1alpha2.Config{"rdb-key-save-delay": v1alpha2.ConfigString("100000")})
		other.lead(agent.PrimaryConfig{Term: 3})
		for i := range 500 {
			Expect(other.ask("SET", fmt.Sprint(i), strings.Repeat("x", 50_000))).To(Equal("OK"))
		}
		Expect(other.ask("CONFIG", "SET", "rdbcompression", "no")).To(Equal("OK"))
		Expect(replica.ask("REPLICAOF", other.ip, "6379")).To(Equal("OK"))
		Eventually(func() int { return strings.Count(replica.log.String(), "Loading DB in memory") }).Should(Equal(2))
		other.crash()
		Eventually(replica.observe).Should(And(HaveField("Keys", BeZero()), haveStatus(Equal(agent.DataStatus{Relays: true}))))
	})

	It("lets it resume unasked only while it is said to be alone", func() {
		p := startInInstance(0, appendOnly("no"))
		p.lead(agent.PrimaryConfig{Term: 1, Alone: true})
		p.crash()
		p.boot()
		Expect(p.writable()).To(Succeed())
		p.stop()
		p.boot()
		Expect(p.observe()).To(haveStatus(HaveField("Emptied", true)), "the operator has yet to hear of the loss")

		p.lead(agent.PrimaryConfig{Term: 1})
		p.crash()
		p.start()
		Eventually(p.writable).Should(beReadOnly())
	})

	It("fences a primary that has lost the operator and every replica, or was frozen for long, and no other", func(ctx SpecContext) {
		withReplica, replica, withOperator, unarmed, forsaken := startInInstance(0, nil), startInInstance(1, nil), startInInstance(2, nil), startInInstance(3, nil), startInInstance(4, nil)
		frozen, faithful := startInInstance(5, nil), startInInstance(6, nil)
		for _, p := range []*testPod{withReplica, withOperator, unarmed, forsaken, frozen} {
			p.lead(agent.PrimaryConfig{Term: 1})
		}
		replica.copyFrom(withReplica)
		faithful.copyFrom(frozen)
		operator := must((&servers.Pool{}).Get(ctx, withOperator.endpoint()))
		DeferCleanup(operator.Close)
		client := must(loopback.Dial(forsaken.ip))
		DeferCleanup(client.Close)
		for _, p := range []*testPod{withReplica, withOperator, forsaken, frozen} {
			// A new term shows when the agent has read the config.
			p.lead(agent.PrimaryConfig{Term: 2, Fence: true})
		}

		frozenPID := frozen.serverPID()
		Expect(syscall.Kill(frozenPID, syscall.SIGSTOP)).To(Succeed())

		Consistently(func(g Gomega) {
			g.Expect(operator.Fingerprint(ctx)).Error().NotTo(HaveOccurred())
			g.Expect([]error{withReplica.writable(), withOperator.writable(), unarmed.writable()}).To(HaveEach(Succeed()))
		}, decide.LongFreeze+time.Second).Should(Succeed())
		Expect(syscall.Kill(frozenPID, syscall.SIGCONT)).To(Succeed())
		Eventually(frozen.writable).Should(beReadOnly(), "its replica cannot tell whether another leads by now")
		Eventually(forsaken.writable).Should(beReadOnly())
		Eventually(func() error { _, err := client.Do("PING"); return err }).ShouldNot(Succeed(), "its clients are disconnected")
		Expect(forsaken.ready()).NotTo(Succeed())
		Expect(forsaken.observe()).To(haveStatus(HaveField("Final", true)))
	})

	It("keeps a stopping primary serving until its role has moved, and promotes nobody", func(ctx SpecContext) {
		primary, replica := startInInstance(0, nil), startInInstance(1, nil)
		primary.lead(agent.PrimaryConfig{Term: 1})
		replica.copyFrom(primary)
		from, to := must(servers.Dial(ctx, primary.endpoint())), must(servers.Dial(ctx, replica.endpoint()))
		DeferCleanup(from.Close)
		DeferCleanup(to.Close)

		primary.Terminate()
		Eventually(primary.observe).Should(haveStatus(HaveField("Stopping", true)))
		primary.fill(0, 20)
		Expect(replica.writable()).To(beReadOnly())
		Expect(switchOver(ctx, from, to, agent.PrimaryConfig{Term: 2})).To(Succeed())
		Expect(replica.keys()).To(Equal("20"))
		Expect(replica.writable()).To(Succeed())
		Eventually(primary.Done()).Should(BeClosed())
		Expect(primary.log.String()).NotTo(ContainSubstring("no replica took over"))
	})

	It("is not switched over to while its server is behind, and the primary goes on", func(ctx SpecContext) {
		primary, replica := startInInstance(0, nil), startInInstance(1, nil)
		primary.lead(agent.PrimaryConfig{Term: 1})
		replica.copyFrom(primary)
		from, to := must(servers.Dial(ctx, primary.endpoint())), must(servers.Dial(ctx, replica.endpoint()))
		DeferCleanup(from.Close)
		DeferCleanup(to.Close)
		Expect(to.PauseWrites(ctx, time.Minute)).To(Succeed())
		primary.fill(0, 20)

		Expect(switchOver(ctx, from, to, agent.PrimaryConfig{Term: 2})).To(MatchError(ContainSubstring("behind")))
		Expect(primary.writable()).To(Succeed())
		Expect(replica.observe()).To(HaveField("Primary", false))
	})
})

// switchOver does as the operator does.
func switchOver(ctx context.Context, from, to *servers.Conn, config agent.PrimaryConfig) error {
	executor := &execute.Replication{Clock: clock.RealClock{}}
	conns := map[string]execute.ReplicatedConn{"from": from, "to": to}
	return executor.Perform(ctx, conns, plan.Action{Member: "to", Step: replication.SwitchOver{From: "from", Config: config}})
}

var _ = It("A replica syncs although its login for replication was changed by hand", func() {
	primary, replica := startInInstance(0, nil), startInInstance(1, nil)
	primary.lead(agent.PrimaryConfig{Term: 1})
	Expect(replica.ask("CONFIG", "SET", "primaryuser", "", "primaryauth", "wrong")).To(Equal("OK"))
	replica.copyFrom(primary)
	Eventually(replica.replication).Should(follow(primary.ip))
})

var _ = It("A Valkey's server that started from an older snapshot says so again after a clean stop", func() {
	p := startInInstance(0, appendOnly("no"))
	p.lead(agent.PrimaryConfig{Term: 1})
	Expect(p.ask("SAVE")).To(Equal("OK"))
	p.fill(0, 10)
	for _, end := range []func(){p.crash, p.stop} {
		end()
		p.start()
		Eventually(p.health).Should(HaveField("Behind", true))
		Eventually(p.observe).ShouldNot(BeNil())
	}
})
