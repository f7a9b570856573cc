//go:build e2e

package operations_test

import (
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

// apart puts node N in the zone of Kubernetes node N+1.
const apart = "replicas: 2, " + pinned

// expendableNode is a Kubernetes node that holds neither the leading operator nor, as node1 does,
// the route to Service addresses. It makes the ValkeyNode there the primary.
func (v instance) expendableNode() string {
	GinkgoHelper()
	var leases coordinationv1.LeaseList
	Expect(api.List(ctx, &leases, client.InNamespace(operatorNS))).To(Succeed())
	Expect(leases.Items).To(HaveLen(1))
	for _, pod := range operatorPods() {
		if strings.HasPrefix(*leases.Items[0].Spec.HolderIdentity, pod.Name) && pod.Spec.NodeName == "node2" {
			v.switchTo("v-2")
			return "node3"
		}
	}
	v.switchTo("v-1")
	return "node2"
}

// watchWritable fails the spec if two of the present pods are ever primaries at once, or the primary Service lists two.
func (v instance) watchWritable() {
	pods := v.pods()
	isPrimary := func(pod corev1.Pod) bool {
		info, _ := v.Ask(pod, "INFO", "replication")
		return strings.Contains(info, "role:master")
	}
	stop := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		defer GinkgoRecover()
		for {
			select {
			case <-stop:
				return
			case <-time.After(250 * time.Millisecond):
				Expect(len(behind(render.PrimaryServiceName(v.name)))).To(BeNumerically("<=", 1))
				// The first is asked again, since a switchover may fall between two reads.
				primaries := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !isPrimary(pod) })
				Expect(len(primaries) > 1 && isPrimary(primaries[0])).To(BeFalse(), "two servers take writes")
			}
		}
	})
	DeferCleanup(func() { close(stop); wg.Wait() })
}

// localWrite is what a client on the pod's side of a partition gets.
func (v instance) localWrite(pod corev1.Pod) string {
	GinkgoHelper()
	// The password goes on standard input, so that no argument list holds it.
	out, _ := testbed.Command(v.Password, localkube, "node", strings.TrimPrefix(pod.Spec.NodeName, "node"),
		"sh", "-c", `REDISCLI_AUTH=$(cat) exec valkey-cli -h "$0" SET local 1`, pod.Status.PodIP)
	return out
}

var _ = Describe("A Valkey's failure", Label("instance", "crash"), func() {
	DescribeTable("of the primary's process, killed, loses at most the unreplicated tail", func(spec string) {
		v := formInstance(spec)
		v.watchWritable()
		b, primary, killed := v.writeAWhile(), v.primary(), time.Now()
		until := v.killServer(primary)
		Eventually(v.status).Should(HaveField("Replication.Term", BeNumerically(">", 1)))
		v.awaitReady()
		b.expectOnlyTailLost(killed, until)
	},
		Entry("with no volumes", Label("short"), "replicas: 2"),
		Entry("with volumes", "replicas: 1, persistence: {size: 1Gi}, config: {appendonly: yes}"),
	)

	It("of the primary's process, with the operator down, wipes no replica", func() {
		v := formInstance("replicas: 1")
		start := stopOperator()
		b, primary, killed := v.writeAWhile(), v.primary(), time.Now()
		until := v.killServer(primary)
		Eventually(func() (string, error) { return v.Ask(primary, "DBSIZE") }).Should(Equal("0"))
		Consistently(func(g Gomega) {
			g.Expect(v.Ask(primary, "SET", "k", "v")).Error().To(MatchError(ContainSubstring("READONLY")))
			g.Expect(v.Ask(v.pod("v-1"), "DBSIZE")).To(MatchRegexp(`^\d{5}$`))
		}, 4*time.Second).Should(Succeed())
		start()
		Eventually(v.status).Should(HaveField("Primary", "v-1"))
		v.awaitReady()
		b.expectOnlyTailLost(killed, until)
	})

	It("of a single server's process needs no operator to end", func() {
		v := formInstance("replicas: 0, persistence: {size: 1Gi}, config: {appendonly: yes}")
		start := stopOperator()
		b := v.writeAWhile()
		v.killServer(v.primary())
		b.expectNothingLost()
		start()
		v.awaitReady()
	})

	It("of the primary's node ends in a failover, after the primary has fenced itself", func() {
		v := formInstance(apart)
		node := v.expendableNode()
		v.watchWritable()
		b, old, before := v.writeAWhile(), v.primary(), v.status().Primary
		Expect(v.localWrite(old)).To(Equal("OK"))
		cut := time.Now()
		heal := cutOff(node)
		until := time.Now()
		Eventually(func() string { return v.localWrite(old) }).WithPolling(100 * time.Millisecond).Should(ContainSubstring("READONLY"))
		figure("writes on the far side ended after %.1f s", time.Since(cut).Seconds())
		Expect(v.status().Primary).To(Equal(before), "the fence comes before the promotion")
		sofar := b.Acknowledged()
		Eventually(b.Acknowledged).Should(BeNumerically(">", sofar+100))
		Expect(v.status()).To(And(HaveField("Primary", Not(Equal(before))), HaveField("State", v1alpha2.StateDegraded)))
		heal()
		v.awaitReady()
		b.expectOnlyTailLost(cut, until)
		Expect(v.Ask(old, "INFO", "replication")).To(ContainSubstring("role:slave"))
	})

	It("of the primary's process, frozen, ends in a failover that it does not undo", func() {
		v := formInstance("replicas: 1")
		b, old, frozen := v.writeAWhile(), v.primary(), time.Now()
		signalContainer(old.Spec.NodeName, serverContainerID(old), "SIGSTOP")
		until := time.Now()
		Eventually(v.status).Should(HaveField("Primary", "v-1"))
		sofar := b.Acknowledged()
		Eventually(b.Acknowledged).Should(BeNumerically(">", sofar+100))
		signalContainer(old.Spec.NodeName, serverContainerID(old), "SIGCONT")
		v.awaitReady()
		b.expectOnlyTailLost(frozen, until)
		Expect(v.status().Primary).To(Equal("v-1"))
	})

	It("of the operator's way to the primary, and of nothing else, changes nothing", func() {
		v := formInstance("replicas: 2")
		b, before := v.write(), v.status()
		heal := cutOperatorFrom([]corev1.Pod{v.primary()})
		v.awaitReason(plan.ReasonPrimaryUnreachable, "in touch with it")
		Consistently(v.status, 2*agent.PromoteAfter).Should(HaveField("Replication.LastTerm", before.Replication.LastTerm))
		heal()
		v.awaitReady()
		b.expectNothingLost()
		Expect(v.status().Replication.Term).To(Equal(before.Replication.Term))
	})

	It("of the operator, killed once it has recorded whom it promotes, is taken up by the next", func() {
		v := formInstance("replicas: 2" + withAdmin)
		v.watchWritable()
		b, primary, killed := v.writeAWhile(), v.primary(), time.Now()
		// Without these rights on the replicas, the failover sticks right after its intent is stored, and the operator cannot mend that.
		replicas := slices.DeleteFunc(v.pods(), func(pod corev1.Pod) bool { return pod.Name == primary.Name })
		for _, pod := range replicas {
			Expect(v.admin().Ask(pod, "ACL", "SETUSER", "_operator", "-replicaof", "-acl|setuser")).To(Equal("OK"))
		}
		until := v.killServer(primary)
		Eventually(v.status).Should(HaveField("Replication.Successor", BeElementOf("v-1", "v-2")))
		Expect(v.status().Primary).To(Equal("v-0"))
		killOperator()
		for _, pod := range replicas {
			Expect(v.admin().Ask(pod, "ACL", "SETUSER", "_operator", "+replicaof", "+acl|setuser")).To(Equal("OK"))
		}
		Eventually(v.status).Should(HaveField("Primary", BeElementOf("v-1", "v-2")))
		v.awaitReady()
		b.expectOnlyTailLost(killed, until)
	})

	DescribeTable("of all pods at once, with volumes, loses nothing", func(config string, stop func(instance)) {
		reuseAddresses()
		v := formInstance("replicas: 2, persistence: {size: 1Gi}" + config)
		// A neighbour's servers take part in the scramble for addresses.
		neighbour := declareInstance("neighbour", "replicas: 1, persistence: {size: 1Gi}")
		v.switchTo("v-1")
		neighbour.awaitReady()
		b, before := v.writeAWhile(), v.processes()
		reuseAddresses()
		stop(v)
		v.awaitRolled(before)
		b.expectNothingLost()
		neighbour.awaitReady()
		for _, pod := range neighbour.pods() {
			Expect(neighbour.Ask(pod, "DBSIZE")).To(Equal("0"))
		}
	},
		Entry("when they are deleted, with snapshots only", ", config: {appendonly: no}", func(instance) { kubectl("delete", "pods", "--all", "--wait=false") }),
		Entry("when they are deleted, with an append-only file", "", func(instance) { kubectl("delete", "pods", "--all", "--wait=false") }),
		Entry("when they are killed, replicas first, with an append-only file", "", func(v instance) {
			start, primary := stopOperator(), v.primary()
			for _, pod := range v.pods() {
				if pod.Name != primary.Name {
					signalContainer(pod.Spec.NodeName, serverContainerID(pod), "SIGKILL")
				}
			}
			signalContainer(primary.Spec.NodeName, serverContainerID(primary), "SIGKILL")
			start()
		}),
	)

	It("in mode None waits for a request", func() {
		v := formInstance("replicas: 1, failover: {mode: None}")
		b, killed := v.writeAWhile(), time.Now()
		until := v.killServer(v.primary())
		v.awaitReason(plan.ReasonPrimaryDown, "failover.mode is None")
		Consistently(v.status, 3*time.Second).Should(HaveField("Replication.LastTerm", int64(1)))
		Expect(v.status().Message).To(ContainSubstring("to go on with v-1"))
		v.switchTo("v-1")
		b.expectOnlyTailLost(killed, until)
	})
})
