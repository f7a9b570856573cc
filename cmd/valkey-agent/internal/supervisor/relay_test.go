package supervisor

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("The relay", func() {
	var successor, former string
	var r *relay
	BeforeEach(func() {
		server := must(loopback.StartServer(loopback.ServerOptions{}))
		DeferCleanup(server.Stop)
		successor, former = server.IP, must(loopback.NewAddress())
		r = must(startRelay(context.Background(), servers.Address(former, agent.ClientPort)))
	})
	dial := func(ctx context.Context, ip string) (*servers.Conn, error) {
		return servers.Dial(ctx, servers.Endpoint{Address: servers.Address(ip, agent.ClientPort)})
	}
	// count sends INCR until it fails, and reports the last reply.
	count := func() <-chan string {
		session, last := must(loopback.Dial(former)), make(chan string, 1)
		go func() {
			for acknowledged := ""; ; {
				answer, err := session.Do("INCR", "n")
				if err != nil {
					last <- acknowledged
					return
				}
				acknowledged = answer
			}
		}()
		return last
	}
	counter := func() string { return must(loopback.Ask(successor, "GET", "n")) }

	It("holds a client until it has a target, and ends with every write that ran acknowledged", func() {
		last := count()
		Consistently(counter, 200*time.Millisecond).Should(BeEmpty())
		r.direct(successor, dial)
		Eventually(func() (int, error) { return strconv.Atoi(counter()) }).Should(BeNumerically(">", 100))
		r.end()
		r.connections.Wait()
		Eventually(last).Should(Receive(Equal(counter())))
		Expect(loopback.Dial(former)).Error().To(HaveOccurred())
	})

	It("passes on the reply to a slow command that was pipelined behind a quick one", func() {
		r.direct(successor, dial)
		client := must(net.Dial("tcp", servers.Address(former, agent.ClientPort)))
		DeferCleanup(client.Close)
		const slow = `local t = redis.call('TIME') repeat local n = redis.call('TIME') until (n[1] - t[1]) * 1e6 + n[2] - t[2] > 3e5 return redis.call('INCR', 'n')`
		Expect(fmt.Fprintf(client, "BLPOP none 0.001\r\nEVAL %q 0\r\n", slow)).Error().NotTo(HaveOccurred())
		replies := bufio.NewReader(client)
		Expect(replies.ReadString('\n')).To(Equal("*-1\r\n"))
		r.end()
		Expect(io.ReadAll(replies)).To(BeEquivalentTo(":1\r\n"))
	})

	It("disconnects those that it holds if the switchover is given up", func() {
		last := count()
		r.end()
		r.connections.Wait()
		Eventually(last).Should(Receive(BeEmpty()))
	})
})
