//go:build e2e

package operations_test

import (
	"context"
	"fmt"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// outages follows every pod event of a roll. A pod is out from its deletion until its successor is ready.
type outages struct {
	mu                       sync.Mutex
	order                    []string
	mostInAShard, mostShards int
	duringCanary             int
}

func followOutages() *outages {
	GinkgoHelper()
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	events, err := api.Watch(watching, &corev1.PodList{}, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	Expect(err).NotTo(HaveOccurred())
	o := &outages{}
	go func() {
		out, returned := map[string]string{}, false
		for event := range events.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				continue
			}
			o.mu.Lock()
			_, wasOut := out[pod.Name]
			if gone := pod.DeletionTimestamp != nil || event.Type == watch.Deleted; gone && !wasOut {
				out[pod.Name] = pod.Labels[v1alpha2.LabelShardIndex]
				o.order = append(o.order, pod.Name)
			} else if !gone && wasOut && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
				delete(out, pod.Name)
				returned = true
			}
			perShard := map[string]int{}
			for _, shard := range out {
				perShard[shard]++
				o.mostInAShard = max(o.mostInAShard, perShard[shard])
			}
			o.mostShards = max(o.mostShards, len(perShard))
			if !returned {
				o.duringCanary = max(o.duringCanary, len(out))
			}
			o.mu.Unlock()
		}
	}()
	return o
}

func (c *cluster) restart() {
	GinkgoHelper()
	kubectl("annotate", "--overwrite", c.object().KindName(), c.name, v1alpha2.AnnotationRestart+"="+time.Now().Format(time.RFC3339Nano))
}

var _ = Describe("A roll", func() {
	It("replaces every pod: a canary, then two shards at a time, replicas first by live role", Label("quick-full"), func() {
		c := form("shards: 3, replicas: 1, rollout: {maxParallelShards: 2}" + withAdmin)
		c.promote(c.shardPods(0)[1])
		var primaries []string
		for shard := range 3 {
			primaries = append(primaries, c.primary(shard).Name)
		}
		b, before, o := c.write(), c.processes(), followOutages()
		c.restart()
		c.awaitRolled(before)
		b.expectNothingLost()

		o.mu.Lock()
		defer o.mu.Unlock()
		Expect(o.order).To(HaveLen(6))
		Expect(o.duringCanary).To(Equal(1))
		Expect(o.mostInAShard).To(Equal(1))
		Expect(o.mostShards).To(Equal(2))
		for shard, primary := range primaries {
			var ofShard []string
			Expect(o.order).To(ContainElement(HavePrefix(fmt.Sprintf("valkey-c-%d-", shard)), &ofShard))
			Expect(ofShard[1]).To(Equal(primary))
		}
	})

	It("is not needed for a run-time setting", func() {
		c := form("shards: 3, replicas: 1" + withAdmin)
		b, before := c.write(), c.processes()
		c.patch("config: {timeout: 300}")
		c.awaitReady()
		for _, pod := range c.pods() {
			Expect(c.admin().Ask(pod, "CONFIG", "GET", "timeout")).To(Equal("map[timeout:300]"))
		}
		b.expectNothingLost()
		Expect(c.processes()).To(Equal(before))
	})

	It("carries a shard with no replica and no volume on a temporary one, despite required spreading", func() {
		c := form("shards: 3, scheduling: {nodeSelector: {kubernetes.io/hostname: node2}, node: {spread: {shard: {mode: Required}}}}")
		b, before := c.write(), c.processes()
		c.patch("podLabels: {team: a}")
		Eventually(c.status).Should(HaveField("Topology", ContainElement(HaveField("TemporaryReplica", true))))
		c.awaitRolled(before)
		b.expectNothingLost()
		Expect(c.pods()).To(HaveEach(And(HaveField("Name", HaveSuffix("-0-0")), HaveField("Labels", HaveKeyWithValue("team", "a")))))
	})

	It("saves and restarts in place with a volume and no replica", func() {
		c := form(`shards: 2, persistence: {size: 1Gi}, config: {save: "", appendonly: no}` + withAdmin)
		b, before := c.write(), c.processes()
		c.patch("config: {tcp-backlog: 256}")
		c.awaitRolled(before)
		b.expectNothingLost()
		Expect(kubectl("get", "pvc", "-o", "name")).NotTo(ContainSubstring("-1-data"), "no temporary replica")
		Expect(c.admin().Ask(c.primary(0), "CONFIG", "GET", "tcp-backlog")).To(Equal("map[tcp-backlog:256]"))
	})

	It("upgrades Deployments from Valkey 9.0 to 9.1", func() {
		c := form("shards: 2, replicas: 1, workloadType: Deployment, image: 'valkey/valkey:9.0.3'")
		b, before := c.write(), c.processes()
		// Only 9.1 knows this directive, so it must not reach a 9.0 pod's file.
		c.patch("image: 'valkey/valkey:9.1.0', config: {cluster-config-save-behavior: best-effort}")
		c.awaitRolled(before)
		b.expectNothingLost()
		for _, pod := range c.pods() {
			Expect(c.Ask(pod, "INFO", "server")).To(ContainSubstring("valkey_version:9.1.0"))
		}
	})

	It("stops at the canary on a missing image, and recovers when it is reverted", func() {
		c := form("shards: 3, replicas: 1, rollout: {maxParallelShards: 100%}")
		b, before := c.write(), c.processes()
		c.patch("image: 'valkey/valkey:9.1.0-missing'")
		c.awaitReason(v1alpha2.ReasonImagePullFailed, "9.1.0-missing")
		c.patch("image: null")
		c.awaitReady()
		b.expectNothingLost()
		var untouched []string
		Expect(c.processes()).To(ContainElement(BeElementOf(before), &untouched))
		Expect(untouched).To(HaveLen(5))
	})

	It("goes on after the operator is killed in the middle", Label("crash"), func() {
		c := form("shards: 2, replicas: 1")
		b, before := c.write(), c.processes()
		c.restart()
		Eventually(c.processes).ShouldNot(ContainElements(before))
		killOperator()
		Expect(c.processes()).To(ContainElement(BeElementOf(before)), "the roll was not over")
		c.awaitRolled(before)
		b.expectNothingLost()
	})
})

// promote makes a replica its shard's primary, as an administrator would.
func (c *cluster) promote(replica corev1.Pod) {
	GinkgoHelper()
	must(c.admin().Ask(replica, "CLUSTER", "FAILOVER"))
	Eventually(func() (string, error) { return c.Ask(replica, "INFO", "replication") }).Should(ContainSubstring("role:master"))
	c.awaitReady()
}
