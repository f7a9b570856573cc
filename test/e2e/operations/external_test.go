//go:build e2e

package operations_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	goredis "github.com/redis/go-redis/v9"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/ledger"
)

// everySlot counts up one key in each slot, and so reads what each earlier call wrote.
func everySlot(client goredis.UniversalClient) (check func()) {
	turn := int64(0)
	return func() {
		GinkgoHelper()
		turn++
		replies, err := client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
			for slot := range topology.SlotCount {
				key := "outside:" + ledger.SlotTag(slot)
				pipe.Incr(ctx, key)
				pipe.Get(ctx, key)
			}
			return nil
		})
		Expect(err).NotTo(HaveOccurred())
		for i := 1; i < len(replies); i += 2 {
			Expect(replies[i].(*goredis.StringCmd).Int64()).To(Equal(turn), "slot %d", i/2)
		}
	}
}

func externalServices() string {
	return kubectl("get", "services", "-l", render.LabelExternal, "-o", "name")
}

var _ = Describe("A client outside Kubernetes", Label("external"), func() {
	DescribeTable("uses every slot of a cluster over verified TLS, while those inside go on", func(shards int, external func() string, host string) {
		c, far := formSecure(false, fmt.Sprintf("shards: %d, replicas: 1", shards), ""), goOutside()
		playCloud()
		Expect(far.dial(ctx, c.primary(0).Status.PodIP+":6379")).Error().To(MatchError(ContainSubstring("unreachable")))
		before, inside := c.processes(), runGoRedis(bindingOf("app").goRedis())

		By("turning it on")
		c.patch("networking: {external: " + external() + "}")
		c.awaitReady()
		Expect(c.summary().Endpoints).To(ContainElement(And(HaveField("Name", v1alpha2.EndpointExternal), HaveField("Host", HavePrefix(host)))))
		Expect(c.processes()).To(Equal(before))
		client := far.client(bindingOf("app"))
		check, steady := everySlot(client), runGoRedis(client)
		check()
		Expect(c.Ask(c.primary(0), "CLUSTER", "SLOTS")).To(MatchRegexp(`\[(c-0-0\.)?` + host))

		By("switching over, and adding a shard")
		c.switchOver()
		check()
		c.reshard(shards + 1)
		check()
		By("replacing a primary's pod, whose address the views no longer show")
		c.deletePrimary()
		check()
		c.expectUndisturbed(map[string]appReport{"go-redis": steady()})

		By("turning it off")
		c.patch("networking: {external: null}")
		c.awaitReady()
		Expect(externalServices()).To(BeEmpty())
		Expect(bindingOf("app")).NotTo(HaveKey("external-uri"))
		Expect(c.Ask(c.primary(0), "CLUSTER", "NODES")).To(ContainSubstring(c.primary(1).Status.PodIP + ":6379@16379 "))
		time.Sleep(time.Second)
		c.expectUndisturbed(map[string]appReport{"go-redis": inside()})
	},
		Entry("through node ports", Label("short"), 2, func() string { return "{mode: NodePort}" }, "10.200.0."),
		Entry("through load balancers with names", 3, func() string {
			return "{mode: LoadBalancer, hostname: out." + namespace + ".svc.cluster.local}"
		}, "out."),
	)

	It("goes on through the crash of a cluster's primary", func() {
		playCloud()
		far := goOutside()
		c := formSecure(false, "shards: 3, replicas: 1", "external: {mode: LoadBalancer}")
		client := far.client(bindingOf("app"))
		DeferCleanup(func() { _ = client.Close() })
		check, primary := everySlot(client), c.primary(0)
		check()
		c.awaitReady()
		c.killServer(primary)
		c.awaitReady()
		Expect(c.primary(0).Name).NotTo(Equal(primary.Name))
		check()

		By("keeping the load balancers when a ValkeyNode is deleted")
		balancers := func() string {
			return kubectl("get", "services", "-l", render.LabelExternal, "-o", "jsonpath={.items[*].metadata.uid}")
		}
		before := balancers()
		kubectl("delete", "valkeynode", podstate.NodeName(&primary), "--cascade=foreground")
		c.awaitReady()
		Expect(balancers()).To(Equal(before))
	})

	It("follows a Valkey's primary through a load balancer, from the source ranges alone", Label("instance"), func() {
		playCloud()
		far := goOutside()
		c := formSecure(true, "replicas: 1", "external: {mode: LoadBalancer, sourceRanges: ["+outsideIP+"/32], annotations: {example.com/scheme: internal}}")
		b := bindingOf("app")
		Expect(kubectl("get", "service", "valkey-c-external", "-o", "yaml")).To(ContainSubstring("example.com/scheme: internal"))
		client := far.client(b)
		Eventually(func() error { return client.Ping(ctx).Err() }).Should(Succeed())
		steady := runGoRedis(client)
		Expect(c.Converse(b["external-host"]+":"+b["external-port"], []string{"PING"})).Error().To(MatchError(ContainSubstring("timeout")))
		c.switchOver()
		c.deletePrimary()
		c.expectUndisturbed(map[string]appReport{"go-redis": steady()})

		c.patch("networking: {external: {mode: NodePort, sourceRanges: null}}")
		c.awaitReady()
		client = far.client(bindingOf("app"))
		DeferCleanup(func() { _ = client.Close() })
		Eventually(func() error { return client.Incr(ctx, "n").Err() }).Should(Succeed())
	})
})
