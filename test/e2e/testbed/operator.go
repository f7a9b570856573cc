//go:build e2e

package testbed

import (
	"context"
	"strings"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OperatorLabel selects the operator's pods.
const OperatorLabel = "control-plane=controller-manager"

// OperatorPods lists the operator's pods in its namespace.
func OperatorPods(ctx context.Context, api client.Reader, namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	key, value, _ := strings.Cut(OperatorLabel, "=")
	err := api.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{key: value})
	return pods.Items, err
}

// KillOperator gives no replica the time to finish anything. It does not wait for their successors.
func KillOperator(ctx context.Context, api client.Reader, namespace string) {
	pods, err := OperatorPods(ctx, api, namespace)
	gomega.Expect(err).NotTo(gomega.HaveOccurred())
	killed := 0
	for _, pod := range pods {
		for _, status := range pod.Status.ContainerStatuses {
			if status.State.Running != nil && pod.DeletionTimestamp == nil {
				gomega.Expect(SignalContainer(pod.Spec.NodeName, status.ContainerID, "SIGKILL")).Error().NotTo(gomega.HaveOccurred())
				killed++
			}
		}
	}
	gomega.Expect(killed).NotTo(gomega.BeZero(), "no operator was running")
	// New pods spare later specs the kubelet's growing back-off.
	gomega.Expect(Command("", "kubectl", "-n", namespace, "delete", "pods", "-l", OperatorLabel, "--wait=false")).Error().NotTo(gomega.HaveOccurred())
}

// RemoveOperator deletes the operator's release and its CRDs, and so every object of theirs.
func RemoveOperator(namespace string) {
	run := func(program string, args ...string) string {
		out, err := Command("", program, args...)
		gomega.Expect(err).NotTo(gomega.HaveOccurred())
		return out
	}
	if run("kubectl", "get", "crd", "valkeynodes.valkey.io", "--ignore-not-found", "-o", "name") != "" {
		// There may be no operator to remove the finalizers.
		for line := range strings.Lines(run("kubectl", "get", "valkeynodes", "-A", "-o", `jsonpath={range .items[?(@.metadata.finalizers)]}{.metadata.namespace} {.metadata.name}{"\n"}{end}`)) {
			node := strings.Fields(line)
			_, _ = Command("", "kubectl", "-n", node[0], "patch", "valkeynode", node[1], "--type", "merge", "-p", `{"metadata": {"finalizers": null}}`) // it may have gone
		}
	}
	run("kubectl", "delete", "crd", "valkeys.valkey.io", "valkeyclusters.valkey.io", "valkeynodes.valkey.io", "valkeybackups.valkey.io", "valkeyimports.valkey.io", "--ignore-not-found")
	run("helm", "-n", namespace, "uninstall", "valkey-operator", "--ignore-not-found")
	gomega.Eventually(run).WithArguments("kubectl", "-n", namespace, "get", "pods", "-l", OperatorLabel, "-o", "name").Should(gomega.BeEmpty())
}
