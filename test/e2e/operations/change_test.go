//go:build e2e

package operations_test

import (
	"fmt"
	"os"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
)

func sized(mebibytes int, cpu string) string {
	return fmt.Sprintf("resources: {limits: {memory: %dMi}, requests: {cpu: %s}}", mebibytes, cpu)
}

// expectLimit asks each server's cgroup and the server itself.
func (c *cluster) expectLimit(mebibytes int) {
	GinkgoHelper()
	for _, pod := range c.pods() {
		Expect(kubectl("exec", pod.Name, "-c", "server", "--", "cat", "/sys/fs/cgroup/memory/memory.limit_in_bytes")).To(Equal(strconv.Itoa(mebibytes<<20)), pod.Name)
		Expect(infoNumber(must(c.Ask(pod, "INFO", "memory")), "maxmemory")).To(BeNumerically("~", mebibytes<<20/4*3, 100), pod.Name)
	}
}

func eventsOf(reason string) string {
	return kubectl("get", "events", "--field-selector", "reason="+reason)
}

// liveClaims leaves out those that are being deleted.
func liveClaims() (live []corev1.PersistentVolumeClaim) {
	GinkgoHelper()
	var list corev1.PersistentVolumeClaimList
	Expect(api.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	for _, claim := range list.Items {
		if claim.DeletionTimestamp == nil {
			live = append(live, claim)
		}
	}
	return live
}

func haveClaims(count int, class, size string) OmegaMatcher {
	return And(HaveLen(count), HaveEach(WithTransform(func(claim corev1.PersistentVolumeClaim) []string {
		return []string{*claim.Spec.StorageClassName, claim.Spec.Resources.Requests.Storage().String(), string(claim.Status.Phase)}
	}, Equal([]string{class, size, "Bound"}))))
}

// secondClass gives each machine three volumes of the class "second" until the spec ends.
func secondClass() {
	GinkgoHelper()
	apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: second}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}")
	for _, node := range kubeNodes {
		for i := range 3 {
			name, dir := fmt.Sprintf("%s-%s-%d", namespace, node, i), GinkgoT().TempDir()
			Expect(os.Chmod(dir, 0o777)).To(Succeed()) //nolint:gosec // the server's user must write there
			apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {storageClassName: second, capacity: {storage: 10Gi},
  accessModes: [ReadWriteOnce], local: {path: %s},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, name, dir, node))
			DeferCleanup(func() { kubectl("delete", "pv", name, "--wait=false") })
		}
	}
}

var _ = forBothKinds("A resize", func(form func(string) *cluster, short Labels) {
	It("up and down restarts nothing, and moves no primary", Label("change"), short, func() {
		c := form("replicas: 1, " + sized(256, "10m"))
		b, before, primary := c.write(), c.processes(), c.primary(0).Name
		for _, mebibytes := range []int{512, 300} {
			began := time.Now()
			c.patch(sized(mebibytes, fmt.Sprint(mebibytes/10, "m")))
			c.awaitReady()
			figure("resized in %.1f s", time.Since(began).Seconds())
			c.expectLimit(mebibytes)
		}
		b.expectNothingLost()
		Expect(c.processes()).To(Equal(before))
		Expect(c.primary(0).Name).To(Equal(primary))

		By("giving the next pod the new amounts from its start")
		kubectl("delete", "pod", primary)
		c.awaitReady()
		c.expectLimit(300)
		Expect(eventsOf("Restarting")).NotTo(ContainSubstring("Restarting"))
	})

	It("can be taken back halfway, and outlives the operator", Label("change"), func() {
		c := form("replicas: 2, " + sized(256, "10m"))
		b, before := c.write(), c.processes()
		halfway := func(mebibytes int) {
			c.patch(sized(mebibytes, "10m"))
			Eventually(c.pods).WithPolling(5 * time.Millisecond).Should(ContainElement(Satisfy(func(pod corev1.Pod) bool { return podstate.Resizing(&pod) })))
		}
		halfway(512)
		c.patch(sized(256, "10m"))
		c.awaitReady()
		c.expectLimit(256)
		halfway(400)
		killOperator()
		c.awaitReady()
		c.expectLimit(400)
		b.expectNothingLost()
		Expect(c.processes()).To(Equal(before))
	})

	It("becomes a roll where the machine has no room or the QoS class changes, and says why", Label("change"), func() {
		c := form("replicas: 1, " + sized(256, "10m"))
		b, before := c.write(), c.processes()
		c.patch(sized(256, "64"))
		Eventually(eventsOf).WithArguments("Restarting").Should(ContainSubstring("cannot be resized in place: Node didn't have enough capacity"))
		c.awaitReason("Unschedulable", "Insufficient cpu")
		c.patch(sized(256, "10m"))
		c.awaitReady()
		Expect(c.processes()).To(ContainElement(BeElementOf(before)), "the primary stays")

		before = c.processes()
		c.patch("resources: {limits: {cpu: 500m}, requests: null}")
		c.awaitRolled(before)
		Expect(eventsOf("Restarting")).To(ContainSubstring("from Burstable to Guaranteed"))
		b.expectNothingLost()
	})
})

var _ = forBothKinds("Volumes are replaced", func(form func(string) *cluster, short Labels) {
	It("when a sole copy gains one, shrinks it and loses it", Label("change"), func() {
		c := form("replicas: 0")
		b := c.write()
		change := func(spec string) {
			before := c.processes()
			c.patch(spec)
			c.awaitRolled(before)
		}
		change("persistence: {size: 2Gi, reclaimPolicy: Delete}")
		Eventually(liveClaims).Should(haveClaims(1, "standard", "2Gi"))
		Expect(c.Ask(c.primary(0), "INFO", "persistence")).To(ContainSubstring("aof_enabled:1"))
		change("persistence: {size: 1Gi}")
		Eventually(liveClaims).Should(haveClaims(1, "standard", "1Gi"))

		By("keeping the data on the new volume alone")
		before := c.processes()
		kubectl("delete", "pods", "--all", "--wait=false")
		c.awaitRolled(before)
		change("persistence: null")
		Eventually(liveClaims).Should(BeEmpty())
		b.expectNothingLost()
	})

	It("for another class, also if that is taken back or the operator is killed halfway", Label("change"), func() {
		secondClass()
		c := form("replicas: 1, persistence: {size: 1Gi, storageClassName: standard}")
		b, primary := c.write(), serverContainerID(c.primary(0))
		c.patch("persistence: {storageClassName: absent}")
		c.awaitReason("Unschedulable", `storage class "absent"`)
		c.patch("persistence: {storageClassName: standard}")
		c.awaitReady()
		Expect(c.processes()).To(ContainElement(primary))

		before := c.processes()
		c.patch("persistence: {storageClassName: second}")
		Eventually(c.processes).ShouldNot(ConsistOf(before))
		killOperator()
		c.awaitRolled(before)
		Expect(liveClaims()).To(haveClaims(2, "second", "1Gi"))
		b.expectNothingLost()
	})

	It("when replicas gain one, unless it is too small for the data", Label("change"), short, func() {
		c := form("replicas: 1")
		b, before := c.write(), c.processes()
		Eventually(c.summary).Should(HaveField("UsedMemory", Not(BeNil())))
		Expect(c.tryPatch("persistence: {size: 1Mi}")).To(MatchError(ContainSubstring("must hold that twice")))
		c.patch("persistence: {size: 1Gi, reclaimPolicy: Delete}")
		c.awaitRolled(before)
		Expect(liveClaims()).To(haveClaims(2, "standard", "1Gi"))
		b.expectNothingLost()
	})
})

var _ = Describe("Primaries that the spec spreads", Label("change"), func() {
	It("move back after a quiet minute, but for one that a person chose", func() {
		c := form("shards: 2, replicas: 1, scheduling: {node: {spread: {primaries: {mode: Preferred}}}}")
		b, moved := c.write(), c.primary(0)
		kubectl("annotate", "valkeycluster", "c", v1alpha2.AnnotationFailover+"=c-1-1")
		Eventually(c.status).Should(HaveField("FailoverRequest", Not(BeNil())))
		kubectl("annotate", "valkeycluster", "c", v1alpha2.AnnotationFailover+"-")
		kubectl("delete", "pod", moved.Name)
		c.awaitReady()
		primaries := func() []string { return []string{c.primary(0).Name, c.primary(1).Name} }
		killOperator()
		Consistently(primaries, 50*time.Second, time.Second).Should(Equal([]string{"valkey-c-0-1-0", "valkey-c-1-1-0"}))
		Eventually(c.status).Should(HaveField("Topology", HaveExactElements(HaveField("Primary", "c-0-0"), HaveField("PrimaryRequested", true))))
		c.awaitReady()
		Expect(primaries()).To(Equal([]string{moved.Name, "valkey-c-1-1-0"}))
		b.expectNothingLost()
	})
})
