package supervisor

import (
	"net/http"
	"net/http/httptest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// probeJoining probes a server of the given age, which is found to have joined at the given poll.
func probeJoining(age time.Duration, joinsAt int) int {
	h, answered := newHealth(), make(chan struct{})
	defer close(answered)
	h.heard, h.born = time.Now(), time.Now().Add(-age)
	go func() {
		for polls := 1; ; polls++ {
			select {
			case polled := <-h.asks:
				h.set(polls >= joinsAt, "")
				close(polled)
			case <-answered:
				return
			}
		}
	}()
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, agent.ReadinessPath, nil))
	return answer.Code
}

var _ = DescribeTable("A probe of an unready server", func(age time.Duration, joinsAt, code int) {
	// A busy machine can outlast the probe's patience.
	Eventually(probeJoining).WithArguments(age, joinsAt).Should(Equal(code))
},
	Entry("is answered from a fresh poll", time.Hour, 1, http.StatusOK),
	Entry("is not held once the server is old", time.Hour, 2, http.StatusServiceUnavailable),
	Entry("is held while a young one joins", time.Duration(0), 3, http.StatusOK),
	Entry("is not held for as long as its timeout", time.Duration(0), int(900*time.Millisecond/holdStep), http.StatusServiceUnavailable),
)

var _ = It("The kubelet's probe is held until the server is first ready, and never after", func() {
	h := newHealth()
	probe := func() <-chan int {
		code := make(chan int, 1)
		go func() {
			request, answer := httptest.NewRequest(http.MethodGet, agent.ReadinessPath, nil), httptest.NewRecorder()
			request.Header.Set("User-Agent", "kube-probe/1.34")
			h.ServeHTTP(answer, request)
			code <- answer.Code
		}()
		return code
	}
	first := probe()
	Consistently(first, 100*time.Millisecond).ShouldNot(Receive())
	h.set(true, "")
	Eventually(first).Should(Receive(Equal(http.StatusOK)))
	h.notReady("stopping")
	Expect(h.served.Err()).To(HaveOccurred())
	Eventually(probe()).Should(Receive(Equal(http.StatusServiceUnavailable)))
})

var _ = It("Each probe of an unready server has the monitor poll it", func() {
	p := newMember(0)
	p.start()
	Eventually(p.ready).Should(MatchError(ContainSubstring("owns no slots")))
	const probes = 100
	// Unasked, it polls less often than a probe gives up waiting.
	Eventually(func() int {
		Expect(p.ask("CONFIG", "RESETSTAT")).To(Equal("OK"))
		for range probes {
			Expect(p.ready()).NotTo(Succeed())
		}
		return must(loopback.Calls(p.ip, "cluster|nodes"))
	}).Should(BeNumerically(">=", probes))
})
