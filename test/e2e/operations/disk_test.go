//go:build e2e

package operations_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
)

// smallVolumes offers file systems that a spec can fill, and returns the fields that claim them, with these directives.
func smallVolumes(count int, directives ...string) string {
	GinkgoHelper()
	size, limit := "64m", ""
	if full {
		// What a server writes to a tmpfs counts as its memory, so its limit must hold the volume too.
		size, limit, directives = "1g", ", resources: {limits: {memory: 1280Mi}}", append(directives, "maxmemory: 192mb")
	}
	for _, node := range kubeNodes[:count] {
		name := namespace + "-" + node
		onNode(node, "sh", "-c", fmt.Sprintf("mkdir -p /tmp/%[1]s && mount -t tmpfs -o size=%[2]s,mode=777 tmpfs /tmp/%[1]s", name, size))
		apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: %[2]s, local: {path: /tmp/%[1]s},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[3]s]}]}]}}}}`, name, namespace, node))
		DeferCleanup(func() {
			kubectl("delete", "pv", name, "--wait=false")
			onNode(node, "umount", "--lazy", "/tmp/"+name)
		})
	}
	return fmt.Sprintf("persistence: {size: 1Gi, storageClassName: %s, reclaimPolicy: Delete}, config: {%s}%s", namespace, strings.Join(directives, ", "), limit)
}

// fillVolume writes from the node, so that the pages are not charged to the pod.
func fillVolume(pod corev1.Pod) (empty func()) {
	GinkgoHelper()
	filler := fmt.Sprintf("/tmp/%s-%s/filler", namespace, pod.Spec.NodeName)
	Expect(onNode(pod.Spec.NodeName, "sh", "-c", "cat /dev/zero 2>&1 >"+filler+"; true")).To(ContainSubstring("No space left"))
	return func() { onNode(pod.Spec.NodeName, "rm", filler) }
}

var _ = forBothKinds("A disk", func(form func(string) *cluster, short Labels) {
	It("that is full holds back the restart of a sole copy", func() {
		c := form("replicas: 0, " + smallVolumes(1, "appendonly: no", "save: ''"))
		b, before := c.write(), c.processes()
		empty := fillVolume(c.primary(0))
		Eventually(c.condition).WithArguments(v1alpha2.ConditionVolumeFilling).Should(ContainSubstring("100%"))
		c.restart()
		c.awaitReason(plan.ReasonDataNotStored, "no room")
		Consistently(c.processes, 3*time.Second).Should(Equal(before))
		empty()
		c.awaitRolled(before)
		b.expectNothingLost()
	})

	It("that is full under the primary ends in a hand-over", short, func() {
		c := form("replicas: 1, " + smallVolumes(2))
		b, failing := c.write(), c.primary(0)
		sound := slices.DeleteFunc(c.pods(), func(pod corev1.Pod) bool { return pod.Name == failing.Name })[0]
		empty := fillVolume(failing)
		Eventually(c.Ask).WithArguments(sound, "INFO", "replication").Should(ContainSubstring("role:master"))
		// A server in cluster mode exits when it cannot write its new role to nodes.conf.
		Eventually(c.summary).Should(And(
			HaveField("State", v1alpha2.StateDegraded), HaveField("Message", Or(ContainSubstring("append-only file"), ContainSubstring("space left")))))
		Eventually(b.Acknowledged).Should(BeNumerically(">", b.Acknowledged()+100))
		empty()
		c.awaitReady()
		b.expectNothingLost()
	})

	It("that is slower than the grace period gets the time for a sole copy's snapshot", func() {
		c := form("replicas: 0, terminationGracePeriodSeconds: 15, persistence: {size: 1Gi}, config: {appendonly: no}" + withAdmin)
		b, before := c.write(), c.processes()
		must(c.admin().Ask(c.primary(0), "CONFIG", "SET", "rdb-key-save-delay", fmt.Sprint(20_000_000/c.keys())))
		c.restart()
		c.awaitRolled(before)
		b.expectNothingLost()
	})
})
