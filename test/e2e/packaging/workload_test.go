//go:build e2e

package packaging_test

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// shop is the namespace of the Valkey pods that must run through everything.
const shop = "shop"

// workloads are the values of each release there.
var workloads = map[string]string{
	"carts":    "cluster: {spec: {shards: 1, replicas: 1, exporter: {enabled: false}, users: [{name: default, passwordSecret: {generate: true}, permissions: '~* +@all'}]}}",
	"sessions": "valkey: {spec: {replicas: 1, exporter: {enabled: false}}}",
}

// maxClients changes with each install, which gives the operator something to do that needs no restart.
var maxClients = 1000

// phase runs targets of the e2e workflow, given with their variables.
func phase(args ...string) (string, error) {
	return try("", append([]string{"make", "-C", filepath.Join(root, "test/e2e"), "OPERATOR_NS=" + current.namespace, "CLUSTER_NS=" + shop}, args...)...)
}

func passPhases(release string, targets ...string) {
	GinkgoHelper()
	_, err := phase(append(targets, "RELEASE="+release, "VALUES="+write(release+".yaml", workloads[release]))...)
	Expect(err).NotTo(HaveOccurred())
}

// installWorkloads returns once the running operator has brought a new generation of each to Ready.
func installWorkloads() {
	GinkgoHelper()
	maxClients++
	for release, values := range workloads {
		key, _, _ := strings.Cut(values, ":")
		must(helmCommand("helm-4", "upgrade", "--install", "--namespace", shop, release, resourcesChart,
			"--values", write(release+".yaml", values), "--set", fmt.Sprintf("%s.spec.config.maxclients=%d", key, maxClients))...)
	}
	for release := range workloads {
		passPhases(release, "wait-ready")
	}
}

// valkeyPods changes when a pod is replaced, is stopping, or restarts a container.
func valkeyPods() []string {
	GinkgoHelper()
	return strings.Split(kubectl("-n", shop, "get", "pods", "--selector=app.kubernetes.io/managed-by=valkey-operator", "-o",
		`jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp} {.status.containerStatuses[*].restartCount}{"\n"}{end}`), "\n")
}
