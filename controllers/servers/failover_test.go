package servers_test

import (
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = It("A replica that knows no slots of its primary claims, in a takeover, those that it has keys of", func(ctx SpecContext) {
	const config = "cluster-enabled yes\nrepl-diskless-sync-delay 0"
	primary, primaryAt := start(loopback.ServerOptions{Config: config})
	replica, replicaAt := start(loopback.ServerOptions{Config: config})
	old, last := dial(ctx, primaryAt), dial(ctx, replicaAt)
	Expect(old.AddSlots(ctx, topology.AllSlots())).To(Succeed())
	Expect(last.Meet(ctx, primary.IP, 6379, 16379)).To(Succeed())
	Eventually(last.Replicate, time.Minute).WithArguments(ctx, must(old.ID(ctx))).Should(Succeed())
	Eventually(loopback.Ask, time.Minute).WithArguments(primary.IP, "SET", "key", "value").Should(Equal("OK"))
	Eventually(last.Observe, time.Minute).WithArguments(ctx).Should(HaveField("Keys", int64(1)))
	Expect(primary.Stop()).To(Succeed())
	Expect(loopback.Ask(replica.IP, "CLUSTER", "DELSLOTSRANGE", "0", "16383")).To(Equal("OK"))

	Expect(last.Failover(ctx, topology.FailoverTakeover)).To(Succeed())
	const slotOfKey = 12539
	claimed := must(last.Observe(ctx)).Slots
	Expect(claimed).To(Equal(topology.Slots{{First: slotOfKey, Last: slotOfKey}}))
	Expect(last.AddSlots(ctx, topology.AllSlots().Without(claimed))).To(Succeed())
	Eventually(loopback.Ask, time.Minute).WithArguments(replica.IP, "GET", "key").Should(Equal("value"))
})

var _ = It("Disconnecting idle clients spares one whose write is held", func(ctx SpecContext) {
	server, endpoint := start(loopback.ServerOptions{Config: "user _operator on nopass +@all"})
	endpoint.Username = "_operator"
	conn, idle, writing := dial(ctx, endpoint), must(loopback.Dial(server.IP)), must(loopback.Dial(server.IP))
	defer idle.Close()
	defer writing.Close()
	Expect(idle.Do("PING")).To(Equal("PONG"))
	Expect(conn.PauseWrites(ctx, time.Minute)).To(Succeed())
	written := make(chan string, 1)
	go func() {
		reply, _ := writing.Do("SET", "key", "value") // an error leaves it empty
		written <- reply
	}()
	Eventually(conn.Info, time.Minute).WithArguments(ctx, "clients").Should(HaveKeyWithValue("blocked_clients", "1"))
	Expect(conn.DisconnectIdleClients(ctx)).To(Succeed())
	Expect(conn.ResumeWrites(ctx)).To(Succeed())
	Eventually(written, time.Minute).Should(Receive(Equal("OK")))
	Expect(idle.Do("PING")).Error().To(HaveOccurred())
})

// This is why the manual asks its users to retry: no server can end a connection gently enough for it.
var _ = It("valkey-go at its defaults reconnects only by failing a write, even to a bare server that closed an idle connection", func() {
	server, endpoint := start(loopback.ServerOptions{})
	client := must(valkeygo.NewClient(valkeygo.ClientOption{InitAddress: []string{endpoint.Address}}))
	defer client.Close()
	// It picks one of up to four connections at random, so this many writes use them all.
	failedWrites := func() (failures []error) {
		for range 200 {
			if err := client.Do(context.Background(), client.B().Incr().Key("n").Build()).Error(); err != nil {
				failures = append(failures, err)
			}
		}
		return failures
	}
	Expect(failedWrites()).To(BeEmpty())
	Expect(loopback.Ask(server.IP, "CLIENT", "KILL", "TYPE", "normal")).NotTo(Equal("0"))
	Expect(failedWrites()).To(And(Not(BeEmpty()), HaveEach(MatchError(io.EOF))))
	Expect(failedWrites()).To(BeEmpty())
})
