package cli_test

import (
	"context"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/test/integration/podrunner"
)

// view is what scripts see of status -o json.
type view struct {
	State  string
	Shards []struct {
		Slots, Primary string
		SlotCount      int
		Nodes          []struct {
			Name, Role, KubernetesNode string
			Zone                       *string
			LagBytes, UsedMemoryBytes  *int64
		}
	}
	Blockers []struct{ Reason, Message string }
	Unknown  []struct{ What, Why string }
}

func (d desk) view(name string) (v view) {
	GinkgoHelper()
	Expect(d.decode("status "+name, &v)).To(BeZero())
	return v
}

func (d desk) awaitReady(ctx context.Context, object string) {
	GinkgoHelper()
	d.kubectl(ctx, "", "wait", object, "--for", "condition=Ready", "--timeout", "90s")
}

func (d desk) podOf(ctx context.Context, node string) *corev1.Pod {
	GinkgoHelper()
	pod := &corev1.Pod{}
	Expect(d.server.Client.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: "valkey-" + node + "-0"}, pod)).To(Succeed())
	return pod
}

// replication is the server's own word on its role.
func (d desk) replication(ctx context.Context, node string) string {
	GinkgoHelper()
	out, err := exec.CommandContext(ctx, "valkey-cli", "-h", d.podOf(ctx, node).Status.PodIP, "info", "replication").Output()
	Expect(err).NotTo(HaveOccurred())
	return string(out)
}

// The API server proxies to no loopback address, so here the agents' figures are unknown. test/e2e/operations reads them.
var _ = Describe("running servers", Ordered, ContinueOnFailure, func() {
	var d desk
	BeforeAll(func(ctx SpecContext) {
		d = desk{server, runningNamespace}
		Expect(server.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.namespace}})).To(Succeed())
		runner, err := podrunner.Start(ctx, server.Config, server.Scheme)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(runner.Stop)
		const fields = "replicas: 1, exporter: {enabled: false}, users: [{name: default, nopass: true, permissions: +info}]"
		d.apply(ctx, "ValkeyCluster", "shop", "shards: 2, "+fields)
		d.apply(ctx, "Valkey", "sessions", fields)
		DeferCleanup(func(ctx SpecContext) { d.kubectl(ctx, "", "delete", "vk,vkc", "--all") })
		d.awaitReady(ctx, "vkc/shop")
	})

	It("show roles, slots and placement, and say once why the rest is unknown", func(ctx SpecContext) {
		Expect(d.view("shop").Unknown).To(ContainElement(HaveField("Why", "the Kubernetes node no longer exists")))
		Expect(server.Client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: d.podOf(ctx, "shop-0-0").Spec.NodeName, Labels: map[string]string{corev1.LabelTopologyZone: "west-a"},
		}})).To(Succeed())

		var v view
		Eventually(func(g Gomega) {
			v = d.view("shop")
			g.Expect(v.Shards).To(HaveEach(HaveField("Nodes", HaveExactElements(HaveField("Role", "primary"), HaveField("Role", "replica")))))
			g.Expect(v.Blockers).To(BeEmpty())
			g.Expect(v.Unknown).To(HaveExactElements(HaveField("Why", ContainSubstring("address not allowed"))))
		}).Should(Succeed())
		Expect(v.Shards).To(HaveExactElements(HaveField("Slots", "0-8191"), HaveField("SlotCount", 8192)))
		Expect(v.Shards[1].Nodes).To(HaveEach(And(HaveField("Zone", HaveValue(Equal("west-a"))), HaveField("UsedMemoryBytes", BeNil()))))
		Expect(d.run("status shop").Stdout).To(MatchRegexp(`└─ shop-1-1 +replica +Ready +\? +\? +podrunner +west-a\n`))

		d.grant(ctx, "viewer", "get,list", "valkeyclusters,valkeys,valkeynodes,pods")
		var result outcome
		Eventually(func() outcome {
			result = d.run("status --as viewer")
			return result
		}).Should(And(succeedSaying("shop-1-1"), succeedSaying("you may not get pods/proxy")))
		Expect(strings.Count(result.Stdout, "you may not get pods/proxy")).To(Equal(1))
		Expect(strings.Count(result.Stdout, "you may not get nodes")).To(Equal(1))
	})

	It("complete shards and replicas", func() {
		Eventually(d.complete).WithArguments("failover shop --shard ").Should(Equal([]string{"0", "1"}))
		Eventually(d.complete).WithArguments("failover shop --shard 1 --to ").Should(Equal([]string{"shop-1-1"}))
	})

	DescribeTable("fail over and back, with only the documented rights", func(ctx SpecContext, object, flags, first, second string) {
		d.awaitReady(ctx, object)
		user := "on-call-" + first
		d.grant(ctx, user, "get,list,patch", "valkeyclusters,valkeys,valkeynodes,pods")
		Eventually(d.run).WithArguments("failover " + object + " --to " + first).Should(succeedSaying("already the primary"))

		Eventually(d.run).WithArguments("status " + object).Should(HaveField("Stdout", MatchRegexp(second+" +replica +Ready")))
		Expect(d.run("failover " + object + flags + " --as " + user)).To(succeedSaying(second + " is now the primary"))
		Expect(d.replication(ctx, second)).To(ContainSubstring("role:master"))

		d.awaitReady(ctx, object)
		Expect(d.run("failover " + object + " --wait=false --to valkey-" + first + "-0")).To(succeedSaying("asked that " + first))
		Eventually(d.replication).WithArguments(ctx, first).Should(ContainSubstring("role:master"))
	},
		Entry("a cluster", "vkc/shop", " --shard 1", "shop-1-0", "shop-1-1"),
		Entry("a Valkey", "vk/sessions", "", "sessions-0", "sessions-1"),
	)

	It("restart, and are waited for until every pod is new", func(ctx SpecContext) {
		d.awaitReady(ctx, "vk/sessions")
		before := []any{d.podOf(ctx, "sessions-0").UID, d.podOf(ctx, "sessions-1").UID}
		Expect(d.run("restart sessions --wait")).To(And(succeedSaying("valkey/sessions restarted"), HaveField("Stderr", ContainSubstring("of 2 pods restarted"))))
		for _, node := range []string{"sessions-0", "sessions-1"} {
			Expect(d.podOf(ctx, node).UID).NotTo(BeElementOf(before))
		}
	})

	It("show what blocks a change, and pass on the operator's refusal", func(ctx SpecContext) {
		d.awaitReady(ctx, "vkc/shop")
		d.kubectl(ctx, "", "label", "namespace", d.namespace, "pod-security.kubernetes.io/enforce=restricted")
		d.kubectl(ctx, "", "patch", "vkc/shop", "--type", "merge", "-p", `{"spec": {"replicas": 2, "podSecurityContext": {"runAsUser": 0, "runAsNonRoot": false}}}`)
		Eventually(d.view).WithArguments("shop").Should(HaveField("Blockers", ContainElement(And(
			HaveField("Reason", "PodRefused"), HaveField("Message", ContainSubstring("violates PodSecurity"))))))

		Expect(d.run("failover shop")).To(failSaying(2, "name one with --shard"))
		Expect(d.run("failover shop --to shop-0-2")).To(failSaying(1, "the operator refused: "))
		Expect(d.run("status shop")).To(succeedSaying("FailoverRefused: the last request, shop-0-2@"))
	})
})
