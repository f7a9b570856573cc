//go:build e2e

package operations_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	valkeygo "github.com/valkey-io/valkey-go"

	"valkey.io/valkey-operator/api/v1alpha2"
)

const (
	cacheLimit = 160 << 20
	cacheSpec  = "replicas: 1, resources: {limits: {memory: 160Mi}}, config: {maxmemory-policy: allkeys-lru}"
)

// flood writes new keys whose values do not compress, at up to perSecond, until stop is called or the spec ends.
func (c *cluster) flood(perSecond, size int) (written *atomic.Int64, stop func()) {
	GinkgoHelper()
	client, err := valkeygo.NewClient(valkeygo.ClientOption{
		InitAddress: []string{c.address()}, ForceSingleClient: c.plain, DisableCache: true, DisableRetry: true, Username: c.Username, Password: c.Password,
	})
	Expect(err).NotTo(HaveOccurred())
	flooding, cancel := context.WithCancel(ctx)
	written, done := &atomic.Int64{}, make(chan struct{})
	go func() {
		defer close(done)
		defer client.Close()
		noise := rand.NewChaCha8([32]byte{})
		for tick := time.Tick(10 * time.Millisecond); flooding.Err() == nil; <-tick {
			batch := make(valkeygo.Commands, perSecond/100)
			for i := range batch {
				value := make([]byte, size)
				_, _ = noise.Read(value) // it never fails
				batch[i] = client.B().Set().Key(strconv.FormatUint(noise.Uint64(), 36)).Value(string(value)).Build()
			}
			attempt, cancel := context.WithTimeout(flooding, time.Second)
			for _, reply := range client.DoMulti(attempt, batch...) {
				if reply.Error() == nil {
					written.Add(1)
				}
			}
			cancel()
		}
	}()
	stop = func() { cancel(); <-done }
	DeferCleanup(stop)
	return written, stop
}

// fillCache writes until the primary evicts, and returns its number of keys.
func (c *cluster) fillCache(size int) int {
	GinkgoHelper()
	_, stop := c.flood(50_000_000/size, size)
	defer stop()
	primary := c.primary(0)
	Eventually(func() float64 { return infoNumber(must(c.Ask(primary, "INFO", "stats")), "evicted_keys") }).Should(BeNumerically(">", 0))
	stop()
	return c.keys()
}

func (c *cluster) keys() int {
	GinkgoHelper()
	keys, err := strconv.Atoi(must(c.Ask(c.primary(0), "DBSIZE")))
	Expect(err).NotTo(HaveOccurred())
	return keys
}

// rollUnharmed restarts every pod, and wants no server to be killed and no loss to be reported meanwhile.
func (c *cluster) rollUnharmed() {
	GinkgoHelper()
	before := c.processes()
	c.restart()
	Eventually(func() []string {
		for _, pod := range c.pods() {
			Expect(pod.Status.ContainerStatuses).NotTo(ContainElement(HaveField("RestartCount", Not(BeZero()))), pod.Name)
		}
		return c.processes()
	}).ShouldNot(ContainElement(BeElementOf(before)))
	c.awaitReady()
	Expect(c.pods()).To(HaveEach(HaveField("Status.ContainerStatuses", HaveEach(HaveField("RestartCount", BeZero())))))
	Expect(c.summary().Losses).To(BeEmpty())
}

var _ = forBothKinds("Full memory", func(form func(string) *cluster, short Labels) {
	It("holds data up to two thirds of the limit, and survives a roll with no writes", func() {
		c := form(cacheSpec)
		keys := c.fillCache(10_000)
		data := infoNumber(must(c.Ask(c.primary(0), "INFO", "memory")), "used_memory_dataset")
		figure("the data has %.0f%% of the limit", 100*data/cacheLimit)
		Expect(data).To(BeNumerically(">", cacheLimit*2/3))
		c.rollUnharmed()
		Expect(c.keys()).To(BeNumerically(">", keys*97/100), "a cache at maxmemory evicts only for its buffers")
	})

	It("survives a roll under 12,000 writes a second", short, func() {
		c := form(cacheSpec)
		keys := c.fillCache(1000)
		written, stop := c.flood(12_000, 1000)
		began := time.Now()
		c.rollUnharmed()
		stop()
		figure("%.0f writes a second; %d keys before and %d after", float64(written.Load())/time.Since(began).Seconds(), keys, c.keys())
		Expect(c.keys()).To(BeNumerically(">", keys*8/10))
	})

	It("survives the rewrites of an append-only file under 50,000 writes a second", func() {
		c := form(cacheSpec + ", persistence: {size: 2Gi, reclaimPolicy: Delete}")
		before := c.processes()
		c.fillCache(1000)
		rewrites := func() float64 { return infoNumber(must(c.Ask(c.primary(0), "INFO", "persistence")), "aof_rewrites") }
		c.flood(50_000, 1000)
		Eventually(rewrites).Should(BeNumerically(">=", rewrites()+3))
		Expect(c.processes()).To(Equal(before))
	})

	It("cannot be lowered below the data", func() {
		c := form(cacheSpec)
		c.fillCache(10_000)
		Eventually(func() error {
			_, err := tryKubectl("", "patch", c.object().KindName(), c.name, "--dry-run=server", "--type", "merge", "-p", `{"spec": {"resources": {"limits": {"memory": "100Mi"}}}}`)
			return err
		}).Should(MatchError(ContainSubstring("spec.resources.limits")))
	})

	It("is named in the status when the kernel kills a server", func() {
		c := form("replicas: 0, resources: {limits: {memory: 96Mi}}")
		pod := c.primary(0)
		// A script's own memory does not count against maxmemory.
		_, _ = c.Ask(pod, "EVAL", "local t = {} for i = 1, 300 do t[i] = string.rep('x', 1000000) .. i end", "0")
		Eventually(c.condition).WithArguments(v1alpha2.ConditionOOMKilled).Should(ContainSubstring(c.name + "-0"))
		Eventually(c.summary).Should(HaveField("Losses", HaveLen(1)))
	})
})
