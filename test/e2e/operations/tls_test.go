//go:build e2e

package operations_test

import (
	"fmt"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/servers"
)

func tlsSpec(allowPlaintext bool) string {
	return fmt.Sprintf("networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}, allowPlaintext: %t}}", allowPlaintext)
}

// secured is the same object, as a client with TLS sees it.
func (c *cluster) secured() *cluster {
	GinkgoHelper()
	other := *c
	other.trust("valkey-" + c.name + "-tls")
	return &other
}

func (c *cluster) expectRefusedEverywhere() {
	GinkgoHelper()
	for _, pod := range c.pods() {
		Expect(c.Ask(pod, "PING")).Error().To(HaveOccurred(), pod.Name)
	}
}

// answeredOf opens connections to a primary, and counts those that get a reply while all are open.
func (c *cluster) answeredOf(count int) (answered int) {
	GinkgoHelper()
	address := servers.Address(c.primary(0).Status.PodIP, agent.ClientPort)
	for range count {
		conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
		Expect(err).NotTo(HaveOccurred())
		defer func() { _ = conn.Close() }()
		_, _ = conn.Write([]byte("PING\r\n")) // a refusal shows in the read
		if _, err := conn.Read(make([]byte, 64)); err == nil {
			answered++
		}
	}
	return answered
}

// moveTo settles a book, and begins the next with clients of the other kind.
func (b *book) moveTo(next *cluster) *book {
	GinkgoHelper()
	b.expectNothingLost()
	return next.write()
}

var _ = DescribeTableSubtree("TLS", Label("change"), func(form func(string) *cluster) {
	It("is turned on and off with both ways open in between, and clients write throughout", func() {
		apply(issuers)
		plain := form("replicas: 1, " + sized(256, "10m"))
		b, scheme := plain.write(), func() string { return secretValue(plain.name+"-connection", "uri")[:6] }
		plain.patch(tlsSpec(true))
		plain.awaitReady()
		Expect(plain.summary().Listeners).To(Equal(v1alpha2.ListenersBoth))
		Expect(scheme()).To(Equal("rediss"))

		secure := plain.secured()
		b = b.moveTo(secure)
		plain.patch(tlsSpec(false))
		secure.awaitReady()
		plain.expectRefusedEverywhere()
		Expect(plain.tryPatch("networking: null")).To(MatchError(ContainSubstring("set allowPlaintext to true")))

		plain.patch(tlsSpec(true))
		secure.awaitReady()
		By("passing on only as many connections as the memory limit has room for")
		Expect(plain.answeredOf(1100)).To(BeNumerically("~", 1010, 14))
		b = b.moveTo(plain)
		plain.patch("networking: null")
		plain.awaitReady()
		b.expectNothingLost()
		Expect(scheme()).To(Equal("redis:"))
		Expect(kubectl("get", "certificates", "-o", "name")).NotTo(ContainSubstring("valkey-" + plain.name))
		Expect(secure.Ask(plain.primary(0), "PING")).Error().To(HaveOccurred())
	})

	It("can be taken back halfway, and outlives the operator", func() {
		apply(issuers)
		plain := form("replicas: 1")
		b, before := plain.write(), plain.processes()
		plain.patch(tlsSpec(false))
		Eventually(plain.processes).ShouldNot(ContainElements(before))
		plain.patch("networking: null")
		plain.awaitReady()
		Expect(plain.summary().Listeners).To(Equal(v1alpha2.ListenersPlaintext))

		plain.patch(tlsSpec(true))
		plain.awaitReady()
		secure := plain.secured()
		b = b.moveTo(secure)
		plain.patch(tlsSpec(false))
		killOperator()
		secure.awaitReady()
		b.expectNothingLost()
		plain.expectRefusedEverywhere()
	})
},
	Entry("in a cluster", func(spec string) *cluster { return form("shards: 2, rollout: {maxParallelShards: 2}, " + spec) }),
	Entry("in a Valkey", Label("instance"), func(spec string) *cluster { return formInstance(spec).cluster }),
)
