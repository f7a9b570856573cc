package supervisor

import (
	"bufio"
	"fmt"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = It("A replica stays out of elections while its primary is in a slow command, and no longer", func(ctx SpecContext) {
	primary, replica := newMember(0), newMember(1)
	// With this a script blocks the server as any other command does.
	primary.node.Spec.Config = v1alpha2.Config{"busy-reply-threshold": v1alpha2.ConfigString("600000")}
	primary.mount()
	primary.start()
	replica.start()
	joinShard(primary.ip, primary.ip, replica.ip)
	noFailover := func() (string, error) { return loopback.Config(replica.ip, agent.DirectiveNoFailover) }
	Eventually(noFailover).Should(Equal("no"))
	Eventually(primary.ready).Should(Succeed())
	// The primary's agent must have seen the replica.
	Consistently(noFailover, 4*pollInterval).Should(Equal("no"))

	conn := must((&net.Dialer{}).DialContext(ctx, "tcp", servers.Address(primary.ip, agent.ClientPort)))
	defer func() { Expect(conn.Close()).To(Succeed()) }()
	Expect(fmt.Fprint(conn, `EVAL "local t = os.clock() while os.clock() - t < 4 do end return server.call('SET', 'a', 1)" 1 a`+"\r\n")).Error().NotTo(HaveOccurred())
	Eventually(noFailover).Should(Equal("yes"))
	Eventually(replica.health).Should(HaveField("PrimaryBusy", true))
	Expect(replica.electable()).To(BeTrue(), "it still counts as a copy")
	Expect(bufio.NewReader(conn).ReadString('\n')).To(Equal("+OK\r\n"))
	Eventually(noFailover).Should(Equal("no"))
})

var _ = It("A primary that only an outside replica follows fences itself", func() {
	primary, outside := startInInstance(0, nil), startServer(loopback.ServerOptions{})
	primary.lead(agent.PrimaryConfig{Term: 1})
	Expect(loopback.Ask(outside.IP, "REPLICAOF", primary.ip, "6379")).To(Equal("OK"))
	Eventually(loopback.Fields).WithArguments(outside.IP, "INFO", "replication").Should(follow(primary.ip))
	primary.lead(agent.PrimaryConfig{Term: 1, Fence: true})
	Eventually(primary.writable).WithPolling(200 * time.Millisecond).Should(beReadOnly())
})
