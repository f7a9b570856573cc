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
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/member/podstate"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// instance is a Valkey under test.
type instance struct{ *cluster }

func declareInstance(name, spec string) instance {
	GinkgoHelper()
	v := instance{&cluster{name: name, plain: true}}
	v.apply(spec)
	return v
}

func formInstance(spec string) instance {
	GinkgoHelper()
	v := declareInstance("v", spec)
	v.awaitReady()
	return v
}

func (v instance) get() *v1alpha2.Valkey {
	GinkgoHelper()
	object := &v1alpha2.Valkey{}
	Expect(api.Get(ctx, types.NamespacedName{Namespace: namespace, Name: v.name}, object)).To(Succeed())
	return object
}

func (v instance) status() v1alpha2.ValkeyStatus { return v.get().Status }

func (v instance) pod(node string) corev1.Pod {
	GinkgoHelper()
	pods := v.pods()
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return podstate.NodeName(&pod) == node })
	Expect(i).NotTo(Equal(-1), "%q has no pod", node)
	return pods[i]
}

func (v instance) primary() corev1.Pod {
	GinkgoHelper()
	return v.pod(v.status().Primary)
}

// behind lists the addresses to which a Service sends new connections.
func behind(service string) []string {
	GinkgoHelper()
	var list discoveryv1.EndpointSliceList
	Expect(api.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{discoveryv1.LabelServiceName: service})).To(Succeed())
	var ips []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Serving {
				ips = append(ips, endpoint.Addresses...)
			}
		}
	}
	return ips
}

// verifyReady wants the status to say Ready, and the servers and Services to bear that out.
func (v instance) verifyReady(g Gomega) {
	object, pods := v.get(), v.pods()
	status := object.Status
	g.Expect([]any{status.ObservedGeneration, status.State}).To(Equal([]any{object.Generation, v1alpha2.StateReady}), "%s: %s", status.Reason, status.Message)
	g.Expect(pods).To(HaveLen(1 + int(*object.Spec.Replicas)))
	g.Expect([]int32{status.Replicas, status.ReadyReplicas}).To(HaveEach(*object.Spec.Replicas))
	var primary string
	var replicas, followed []string
	for _, pod := range pods {
		g.Expect(pod.DeletionTimestamp).To(BeNil())
		info, err := v.Ask(pod, "INFO", "replication")
		g.Expect(err).NotTo(HaveOccurred())
		if podstate.NodeName(&pod) == status.Primary {
			g.Expect(info).To(ContainSubstring("role:master"))
			primary = pod.Status.PodIP
			continue
		}
		g.Expect(info).To(ContainSubstring("master_link_status:up"))
		g.Expect(status.ReadyReplicaNames).To(ContainElement(podstate.NodeName(&pod)))
		replicas, followed = append(replicas, pod.Status.PodIP), append(followed, info)
	}
	for _, info := range followed {
		g.Expect(info).To(ContainSubstring("master_host:%s\r", primary))
	}
	g.Expect(behind(render.PrimaryServiceName(v.name))).To(ConsistOf(primary))
	g.Expect(behind(render.ReplicasServiceName(v.name))).To(ConsistOf(replicas))
}

// switchTo asks for a switchover, and waits until it is done.
func (v instance) switchTo(node string) {
	GinkgoHelper()
	request := fmt.Sprint(node, "@", time.Now().UnixNano())
	kubectl("annotate", "--overwrite", "valkey", v.name, v1alpha2.AnnotationFailover+"="+request)
	Eventually(v.status).Should(And(HaveField("FailoverRequest", Equal(&v1alpha2.FailoverRequestStatus{Value: request})), HaveField("Primary", node)))
	v.awaitReady()
}

var _ = Describe("A Valkey", Label("instance"), func() {
	DescribeTable("serves a plain client through one Service", func(withTLS, declared bool) {
		spec := "replicas: 1, exporter: {enabled: true}"
		if withTLS {
			apply(issuers)
			spec += ", networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}"
		}
		if declared {
			spec += `, users: [{name: default, passwordSecret: {generate: true}, permissions: "~* &* +@all"}]`
		}
		v, primary := declareInstance("v", spec), addressOf("valkey-v-primary")
		if withTLS {
			v.trust("valkey-v-tls")
			// The client checks the name that it dials.
			v.TLS.ServerName = strings.TrimSuffix(primary, ":6379")
		}
		stranger := *v.cluster
		if declared {
			v.Password = secretValue("v-users", "default")
		}
		v.awaitReady()
		use := func() ([]string, error) {
			return v.Converse(primary, strings.Fields("MSET a 1 b 2"), strings.Fields("MGET a b"),
				strings.Fields("MULTI"), strings.Fields("INCR a"), strings.Fields("INCR b"), strings.Fields("EXEC"),
				strings.Fields("SELECT 1"), strings.Fields("EXISTS a"), strings.Fields("SET c 3"))
		}
		answers := []string{"OK", "[1 2]", "OK", "QUEUED", "QUEUED", "[2 3]", "OK", "0", "OK"}
		Eventually(use).Should(Equal(answers))
		Eventually(func() ([]string, error) {
			return v.Converse(addressOf("valkey-v-replicas"), strings.Fields("SELECT 1"), strings.Fields("GET c"))
		}).Should(Equal([]string{"OK", "3"}))
		Expect(stranger.Converse(primary, strings.Fields("GET a"))).Error().To(MatchError(ContainSubstring("NOAUTH")))
		Eventually(func() (string, error) { return scrape(v.primary()) }).Should(ContainSubstring("redis_up 1"))
		v.switchTo("v-1")
		Expect(use()).To(Equal(answers))
	},
		Entry("with the defaults", false, false),
		Entry("with a declared user", false, true),
		Entry("with TLS", true, false),
		Entry("with TLS and a declared user", Label("short"), true, true),
	)

	It("switches over on request, there and back, and loses nothing", func() {
		v := formInstance("replicas: 2")
		b, before := v.write(), v.processes()
		for _, node := range []string{"v-2", "v-1", "v-0"} {
			v.switchTo(node)
		}
		b.expectNothingLost()
		Expect(v.processes()).To(ConsistOf(before))
		Expect(v.Ask(v.primary(), "INFO", "stats")).To(ContainSubstring("sync_partial_ok:2"), "replicas that are repointed copy nothing anew")
	})

	DescribeTable("rolls, and loses nothing", func(spec string) {
		v := formInstance(spec)
		b, before := v.write(), v.processes()
		reuseAddresses()
		v.restart()
		v.awaitRolled(before)
		b.expectNothingLost()
	},
		Entry("with no replica", Label("quick-full"), "replicas: 0"),
		Entry("with no replica and a volume", "replicas: 0, persistence: {size: 1Gi}"),
		Entry("with 2 replicas", "replicas: 2"),
	)

	It("scales both ways through its subresource, also when the primary is the one to go", func() {
		v := formInstance("replicas: 0")
		b := v.write()
		scale := func(replicas int) {
			kubectl("scale", "valkey", v.name, "--replicas", fmt.Sprint(replicas))
			v.awaitReady()
		}
		scale(2)
		v.switchTo("v-2")
		scale(1)
		v.switchTo("v-1")
		scale(0)
		b.expectNothingLost()
		Expect(v.status().Primary).To(Equal("v-0"))
	})

	DescribeTable("loses nothing when its primary is deleted", func(spec string, remove func(instance)) {
		v := formInstance(spec)
		b, primary := v.write(), v.primary()
		reuseAddresses()
		remove(v)
		v.awaitRolled([]string{serverContainerID(primary)})
		b.expectNothingLost()
	},
		Entry("as a pod", "replicas: 2", func(v instance) { kubectl("delete", "pod", v.primary().Name, "--wait=false") }),
		Entry("as a Deployment's pod", "replicas: 1, workloadType: Deployment", func(v instance) { kubectl("delete", "pod", v.primary().Name, "--wait=false") }),
		Entry("as a ValkeyNode", "replicas: 1", func(v instance) { kubectl("delete", "valkeynode", v.status().Primary, "--wait=false") }),
		Entry("while the operator is down", "replicas: 1", func(v instance) {
			start := stopOperator()
			kubectl("delete", "pod", v.primary().Name)
			start()
		}),
	)

	It("loses nothing to a drain of the node that holds all its pods", func() {
		DeferCleanup(func() { kubectl("uncordon", "node1", "node2", "node3") })
		kubectl("cordon", "node1", "node3")
		v := formInstance("replicas: 1")
		kubectl("uncordon", "node1", "node3")
		b, before := v.write(), v.processes()
		kubectl("drain", "node2", "--delete-emptydir-data", "--timeout", "4m")
		v.awaitRolled(before)
		b.expectNothingLost()
		awaitOperator()
	})

	It("finds its data again on retained volumes, whichever node was the primary", func() {
		const spec = "replicas: 2, persistence: {size: 1Gi}"
		v := formInstance(spec)
		v.switchTo("v-2")
		b := v.write()
		kubectl("delete", "valkey", v.name, "--cascade=foreground")
		Eventually(v.pods).Should(BeEmpty())
		formInstance(spec)
		Expect(b.Acknowledged()).To(BeNumerically(">", topology.SlotCount))
		b.expectNothingLost()
	})
})
