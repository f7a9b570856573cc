//go:build e2e

package operations_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
)

func claims() string { return kubectl("get", "pvc", "-o", "name") }

var _ = Describe("Volumes", func() {
	It("give a re-created cluster its data back, and go with it under Delete", func() {
		spec := "shards: 3, replicas: 1, persistence: {size: 1Gi, reclaimPolicy: %s}"
		c := form(fmt.Sprintf(spec, "Retain"))
		b := c.write()
		kubectl("delete", "valkeycluster", "c")
		Eventually(c.pods).Should(BeEmpty())
		Expect(form(fmt.Sprintf(spec, "Delete")).Password == c.Password).To(BeTrue(), "the password outlives the object") //nolint:ginkgolinter // a failure must not print it
		b.expectNothingLost()
		kubectl("delete", "valkeycluster", "c")
		Eventually(claims).Should(BeEmpty())
	})

	It("do not bring back old keys when a scale-out reuses them", func() {
		c := form("shards: 2, replicas: 1, persistence: {size: 1Gi}, config: {appendonly: yes}")
		c.shrinksTo = 1
		b := c.write()
		b.Stop()
		// The spare replicas keep full copies, of slots that the second shard then gives away.
		c.patch("replicas: 0")
		c.awaitReady()
		c.patch("shards: 1")
		c.awaitReady()
		Expect(claims()).To(ContainSubstring("valkey-c-1-1-data"))
		must(c.Ask(c.primary(0), "FLUSHALL"))
		c.patch("shards: 2, replicas: 1")
		c.awaitReady()
		for _, pod := range c.pods() {
			Expect(c.Ask(pod, "DBSIZE")).To(Equal("0"), pod.Name)
		}

		By("keeping what is written to them from then on")
		b, before := c.write(), c.processes()
		kubectl("delete", "pods", "--all", "--wait=false")
		c.awaitRolled(before)
		b.expectNothingLost()
	})

	It("follow a corrected storage class, and a change to Retain while the cluster is paused", func() {
		c := declare("c", "shards: 1, persistence: {size: 1Gi, storageClassName: standrad, reclaimPolicy: Delete}")
		c.awaitReason(v1alpha2.ReasonUnschedulable, "PersistentVolumeClaim")
		c.patch("persistence: {storageClassName: standard}")
		c.awaitReady()
		c.patch("paused: true, persistence: {reclaimPolicy: Retain}")
		c.awaitReason("Paused", "")
		kubectl("delete", "valkeycluster", "c", "--cascade=foreground")
		Expect(kubectl("get", "pvc", "valkey-c-0-0-data", "-o", "jsonpath={.status.phase}{.metadata.deletionTimestamp}")).To(Equal("Bound"))
	})

	It("grow where the storage class allows it, and say so where it does not", func() {
		c := form("shards: 1, persistence: {size: 1Gi}")
		before := c.processes()
		c.patch("persistence: {size: 20Gi}")
		c.awaitReason(v1alpha2.ReasonResizeRefused, "support resize")

		allow := func(value bool) {
			kubectl("patch", "storageclass", "standard", "-p", fmt.Sprintf(`{"allowVolumeExpansion": %t}`, value))
		}
		DeferCleanup(allow, false)
		allow(true)
		Eventually(func() string {
			return kubectl("get", "pvc", "valkey-c-0-0-data", "-o", "jsonpath={.spec.resources.requests.storage}")
		}).Should(Equal("20Gi"))
		c.awaitReason("ApplyingSettings", "10Gi of 20Gi")
		// localkube has no storage driver, so the spec reports the new size in its place.
		kubectl("patch", "pvc", "valkey-c-0-0-data", "--subresource", "status", "-p", `{"status": {"capacity": {"storage": "20Gi"}}}`)
		c.awaitReady()
		Expect(c.processes()).To(Equal(before))
	})
})
