//go:build e2e

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

// process is the leading operator's, as its node sees it.
type process struct{ node, id string }

func (s *site) operator() process {
	namespace := os.Getenv("OPERATOR_NS")
	var lease coordinationv1.Lease
	verdict.Check(s.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "valkey-operator-leader"}, &lease))
	leader, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	var pod corev1.Pod
	verdict.Check(s.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: leader}, &pod))
	container := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	tasks := verdict.Must(testbed.OnNode(pod.Spec.NodeName, "ctr", "-n", "k8s.io", "tasks", "list"))
	return process{node: pod.Spec.NodeName, id: numberAfter(container, tasks)}
}

func (p process) resetPeak() {
	verdict.Must(testbed.OnNode(p.node, "sh", "-c", fmt.Sprintf("echo 5 >/proc/%s/clear_refs", p.id)))
}

func (p process) peakMiB() float64 {
	status := verdict.Must(testbed.OnNode(p.node, "cat", "/proc/"+p.id+"/status"))
	return verdict.Must(strconv.ParseFloat(numberAfter("VmHWM:", status), 64)) / 1024
}

func numberAfter(label, text string) string {
	found := regexp.MustCompile(regexp.QuoteMeta(label) + `\s+(\d+)`).FindStringSubmatch(text)
	gomega.Expect(found).NotTo(gomega.BeNil(), "no %s in:\n%s", label, text)
	return found[1]
}
