package certs

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestCerts(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "certs")
}

var _ = Describe("the self-managed authority", func() {
	const day = 24 * time.Hour
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	opts := Options{Namespace: "ns", Service: "hooks", CAValidity: 90 * day, Validity: 40 * day, Overlap: 2 * day}

	// pass does what a replica does to the Secret.
	pass := func(data map[string][]byte, now time.Time, publish bool) authority {
		GinkgoHelper()
		state := decodeAuthority(data, now)
		Expect(state.advance(opts, now)).To(Succeed())
		if publish && state.publishedAt.IsZero() {
			state.publishedAt = now
		}
		Expect(state.serving.Leaf.VerifyHostname("hooks.ns.svc")).To(Succeed())
		Expect(state.trusted.trusts(state.serving.Leaf, now)).To(BeTrue())
		return state
	}

	It("serves only what both the newest bundle and the one before it trust, over years", func() {
		random := rand.New(rand.NewPCG(1, 2))
		state := pass(nil, start, true)
		signers := map[string]bool{}
		for now := start; now.Before(start.Add(1000 * day)); now = now.Add(time.Duration(random.Int64N(int64(3 * day)))) {
			next := pass(state.encode(), now, true)
			Expect(state.trusted.trusts(next.serving.Leaf, now)).To(BeTrue(), "an API server that lags, at %s", now)
			Expect(next.trusted.trusts(state.serving.Leaf, now)).To(BeTrue(), "a replica that lags, at %s", now)
			Expect(len(next.trusted)).To(BeNumerically("<=", 2))
			state, signers[string(next.signer.certPEM)] = next, true
		}
		Expect(len(signers)).To(BeNumerically(">", 10))
	})

	It("keeps the old signer, and stops reissuing, while the new bundle cannot be published", func() {
		first := pass(nil, start, true)
		waiting := pass(first.encode(), start.Add(65*day), false)
		later := pass(waiting.encode(), start.Add(89*day), false)
		Expect(later.next).NotTo(BeNil())
		Expect(later.signer.certPEM).To(Equal(first.signer.certPEM))
		Expect(later.encode()).To(Equal(waiting.encode()))
	})

	It("starts afresh when everything has expired", func() {
		first := pass(nil, start, true)
		Expect(pass(first.encode(), start.Add(500*day), true).trusted).To(HaveLen(1))
	})

	It("repairs any damaged key", func() {
		first := pass(nil, start, true)
		for _, key := range slices.Sorted(maps.Keys(first.encode())) {
			data := first.encode()
			data[key] = []byte("damaged")
			repaired := pass(data, start, true)
			Expect(repaired.encode()[key]).NotTo(Equal(data[key]), key)
			Expect(repaired.trusted.trusts(first.serving.Leaf, start)).To(BeTrue(), key)
		}
	})
})
