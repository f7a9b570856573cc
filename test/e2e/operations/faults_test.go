//go:build e2e

package operations_test

import (
	"fmt"
	"regexp"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	operatorLabel      = testbed.OperatorLabel
	operatorDeployment = "deployment/valkey-operator-controller-manager"
)

var kubeNodes = []string{"node1", "node2", "node3"}

func onNode(node string, args ...string) string {
	GinkgoHelper()
	return must(testbed.OnNode(node, args...))
}

func signalContainer(node, containerID, signal string) {
	GinkgoHelper()
	must(testbed.SignalContainer(node, containerID, signal))
}

// killServer sends SIGKILL to valkey-server alone, as the OOM killer would. It returns when the signal had been sent.
func (c *cluster) killServer(pod corev1.Pod) time.Time {
	GinkgoHelper()
	pid := regexp.MustCompile(`process_id:(\d+)`).FindStringSubmatch(must(c.Ask(pod, "INFO", "server")))[1]
	// The container may end before kubectl hears back, so the proof is that it did end.
	_, _ = tryKubectl("", "exec", pod.Name, "-c", "server", "--", "kill", "-9", pid)
	killed := time.Now()
	Eventually(c.processes).ShouldNot(ContainElement(serverContainerID(pod)))
	return killed
}

// cutOff takes a Kubernetes node off the network until heal is called or the spec ends.
func cutOff(node string) (heal func()) {
	GinkgoHelper()
	must(testbed.Command("", "ip", "link", "set", node, "down"))
	heal = sync.OnceFunc(func() {
		must(testbed.Command("", "ip", "link", "set", node, "up"))
		kubectl("wait", "--for", "condition=Ready", "node/"+node, "--timeout", "2m")
		awaitOperator()
	})
	DeferCleanup(heal)
	return heal
}

func operatorPods() []corev1.Pod {
	GinkgoHelper()
	pods, err := testbed.OperatorPods(ctx, api, operatorNS)
	Expect(err).NotTo(HaveOccurred())
	return pods
}

// cutOperatorFrom drops all that these pods send to the operator's, and nothing else.
func cutOperatorFrom(pods []corev1.Pod) (heal func()) {
	GinkgoHelper()
	routes := func(verb string) {
		for _, pod := range pods {
			for _, operator := range operatorPods() {
				Expect(onNode(pod.Spec.NodeName, "sh", "-c", fmt.Sprintf(
					`for ns in /run/netns/*; do if nsenter --net=$ns ip -o addr | grep -qF " %s/"; then nsenter --net=$ns ip route %s blackhole %s && echo done; fi; done`,
					pod.Status.PodIP, verb, operator.Status.PodIP))).To(Equal("done"))
			}
		}
	}
	routes("add")
	return func() { routes("del") }
}

func killOperator() {
	testbed.KillOperator(ctx, api, operatorNS)
	DeferCleanup(awaitOperator)
}

func stopOperator() (start func()) {
	GinkgoHelper()
	kubectl("-n", operatorNS, "scale", operatorDeployment, "--replicas", "0")
	start = sync.OnceFunc(func() {
		kubectl("-n", operatorNS, "scale", operatorDeployment, "--replicas", "2")
		awaitOperator()
	})
	DeferCleanup(start)
	Eventually(operatorPods).Should(BeEmpty())
	return start
}

// awaitOperator returns once both replicas run and the API server reaches their webhooks.
func awaitOperator() {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(operatorPods()).To(And(HaveLen(2), HaveEach(And(
			HaveField("DeletionTimestamp", BeNil()),
			HaveField("Status.Conditions", ContainElement(And(HaveField("Type", corev1.PodReady), HaveField("Status", corev1.ConditionTrue)))),
		))))
		for range 4 {
			g.Expect(tryKubectl("{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {name: probe}, spec: {}}",
				"create", "--dry-run=server", "-f", "-")).To(ContainSubstring("created"))
		}
	}).Should(Succeed())
}

// reuseAddresses has each node hand out its lowest free address next, so that new pods get old pods' addresses.
func reuseAddresses() {
	GinkgoHelper()
	for _, node := range kubeNodes {
		onNode(node, "rm", "-f", "/var/lib/cni/networks/pods/last_reserved_ip.0")
	}
}
