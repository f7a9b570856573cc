//go:build e2e

package operations_test

import (
	"fmt"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

var _ = Describe("Placement", func() {
	It("keeps shards apart and spreads first primaries", func() {
		c := form("shards: 3, replicas: 1, scheduling: {node: {spread: {shard: {mode: Required}, primaries: {mode: Required}}}}")
		var first []string
		for shard := range 3 {
			pods := c.shardPods(shard)
			Expect(pods[0].Spec.NodeName).NotTo(Equal(pods[1].Spec.NodeName))
			first = append(first, c.primary(shard).Spec.NodeName)
		}
		Expect(first).To(ConsistOf(kubeNodes))
	})

	It("moves pods to pinned zones", func() {
		c := form("shards: 2, replicas: 1")
		b, before := c.write(), c.processes()
		c.patch("rollout: {maxParallelShards: 2}, scheduling: {zone: {pinning: {zones: [zone-3, zone-1]}}}")
		c.awaitRolled(before)
		b.expectNothingLost()
		for _, pod := range c.pods() {
			shard, _ := strconv.Atoi(pod.Labels[v1alpha2.LabelShardIndex])
			index, _ := strconv.Atoi(pod.Labels[v1alpha2.LabelNodeIndex])
			Expect(pod.Spec.NodeName).To(Equal([]string{"node3", "node1"}[(shard+index)%2]))
		}
	})

	It("reports why pods do not start, and starts them as soon as the spec is corrected", func() {
		c := declare("c", "shards: 1, replicas: 1, serviceAccountName: absent")
		c.awaitReason(v1alpha2.ReasonPodRefused, `serviceaccount "absent" not found`)
		c.patch("serviceAccountName: null, scheduling: {nodeSelector: {disk: none}}")
		c.awaitReason(v1alpha2.ReasonUnschedulable, "didn't match")
		c.patch("scheduling: null, containers: [{name: server, args: [--loadmodule, /absent.so]}]")
		c.awaitReason(v1alpha2.ReasonCrashLoop, "absent.so")
		c.patch("containers: null")
		c.awaitReady()
	})

	It("passes the pod's own fields through, and announces host names", func() {
		kubectl("create", "serviceaccount", "mine")
		c := form(`shards: 2, replicas: 1, serviceAccountName: mine, podAnnotations: {note: kept}, imagePullSecrets: [{name: pull}],
  podSecurityContext: {runAsUser: 1234}, networking: {discovery: {preferredEndpointType: Hostname}},
  containers: [{name: server, args: [--hz, "20"]}, {name: side, image: "busybox:latest", imagePullPolicy: Never, command: [/bin/pause]}]` + withAdmin)
		Expect(c.pods()).To(HaveEach(And(
			HaveField("Spec.ServiceAccountName", "mine"),
			HaveField("Annotations", HaveKeyWithValue("note", "kept")),
			HaveField("Spec.ImagePullSecrets", ConsistOf(corev1.LocalObjectReference{Name: "pull"})),
			HaveField("Spec.Containers", HaveLen(2)),
		)))
		primary := c.primary(0)
		Expect(kubectl("exec", primary.Name, "--", "sh", "-c", "id -u; ls /var/run/secrets 2>/dev/null; true")).To(Equal("1234"))
		Expect(c.admin().Ask(primary, "CONFIG", "GET", "hz")).To(Equal("map[hz:20]"))
		// The key "foo" is in slot 12182.
		Expect(c.Ask(primary, "GET", "foo")).Error().To(MatchError(fmt.Sprintf("MOVED 12182 valkey-c-1-0.%s.svc.cluster.local:6379", namespace)))

		b := c.write()
		kubectl("delete", "pod", primary.Name, "--wait=false")
		c.awaitRolled([]string{serverContainerID(primary)})
		b.expectNothingLost()
	})
})
