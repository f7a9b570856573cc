package supervisor

import (
	"context"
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
		r.direct(successor)
		Eventually(func() (int, error) { return strconv.Atoi(counter()) }).Should(BeNumerically(">", 100))
		r.end()
		r.connections.Wait()
		Eventually(last).Should(Receive(Equal(counter())))
		Expect(loopback.Dial(former)).Error().To(HaveOccurred())
	})

	It("disconnects those that it holds if the switchover is given up", func() {
		last := count()
		r.end()
		r.connections.Wait()
		Eventually(last).Should(Receive(BeEmpty()))
	})
})
