//go:build e2e

package operations_test

import (
	"fmt"
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// enforcePolicies runs kube-router's firewall on every node until the spec ends.
func enforcePolicies() {
	GinkgoHelper()
	router := must(exec.LookPath("kube-router")) + " --run-router=false --run-service-proxy=false --enable-cni=false --health-port=0 --kubeconfig " + os.Getenv("KUBECONFIG")
	for _, node := range kubeNodes {
		onNode(node, "sh", "-c", router+" --service-cluster-ip-range 10.96.0.0/16 >/var/log/kube-router 2>&1 & echo $! >/run/kube-router.pid")
		DeferCleanup(func() {
			onNode(node, "sh", "-c", `pid=$(cat /run/kube-router.pid); kill -KILL "$pid"; iptables-save | grep -v 'KUBE-ROUTER\|KUBE-NWPLCY\|KUBE-POD-FW' | iptables-restore`)
		})
	}
}

// startProbe starts a pod with a label, and returns whether it can open a connection.
func startProbe(name string) (reaches func(ip string, port int) bool) {
	GinkgoHelper()
	apply(fmt.Sprintf(`
{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {role: %[1]s}}, spec: {terminationGracePeriodSeconds: 0,
  securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: probe, image: busybox, imagePullPolicy: Never, command: [sleep, "3600"],
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`, name))
	kubectl("wait", "--for", "condition=Ready", "pod/"+name)
	return func(ip string, port int) bool {
		_, err := tryKubectl("", "exec", name, "--", "nc", "-w", "1", ip, fmt.Sprint(port), "-e", "true")
		return err == nil
	}
}

var _ = forBothKinds("An enforced NetworkPolicy", func(form func(string) *cluster, _ Labels) {
	It("admits only those that it names, and keeps nothing from the operator or the agents", Label("policy"), func() {
		enforcePolicies()
		c := form("replicas: 1, exporter: {enabled: true}")
		probes := map[string]func(string, int) bool{"app": startProbe("app"), "prometheus": startProbe("prometheus"), "stranger": startProbe("stranger")}
		open := func() (found []string) {
			ip := c.primary(0).Status.PodIP
			for name, reaches := range probes {
				for _, port := range []int{6379, 6380, 9121, 16379} {
					if reaches(ip, port) {
						found = append(found, fmt.Sprint(name, ":", port))
					}
				}
			}
			return found
		}
		// The spec's own checks come from the nodes' network, as an outside client's would.
		c.patch(`networking: {networkPolicy: {monitoring: [{podSelector: {matchLabels: {role: prometheus}}}],
			clients: [{ipBlock: {cidr: 10.200.0.0/24}}, {podSelector: {matchLabels: {role: app}}}]}}`)
		c.awaitReady()
		Eventually(open).Should(ConsistOf("app:6379", "prometheus:9121"))

		b := c.writeAWhile()
		c.roll()
		c.deletePrimary()
		b.expectNothingLost()

		c.patch("networking: {networkPolicy: null}")
		Eventually(probes["stranger"]).WithArguments(c.primary(0).Status.PodIP, 6379).Should(BeTrue())
	})
})
