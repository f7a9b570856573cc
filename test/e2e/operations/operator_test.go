//go:build e2e

package operations_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(valkeyclusters|valkeynodes|statefulsets|deployments|pods|services|` +
	`configmaps|secrets|persistentvolumeclaims|poddisruptionbudgets|certificates|events)".*verb="(POST|PUT|PATCH|APPLY|DELETE)".*$`)

// apiWrites are the API server's own counts, which include writes that changed nothing.
func apiWrites() []string {
	return writeCounter.FindAllString(kubectl("get", "--raw", "/metrics"), -1)
}

func (c *cluster) epochs() []string {
	var epochs []string
	for _, pod := range c.pods() {
		epochs = append(epochs, regexp.MustCompile(`cluster_my_epoch:\d+`).FindString(must(c.Ask(pod, "CLUSTER", "INFO"))))
	}
	return epochs
}

// loadOperatorAs loads the built operator under another name, as a new release would come.
func loadOperatorAs(image string) {
	GinkgoHelper()
	rootfs := GinkgoT().TempDir()
	Expect(os.Chmod(rootfs, 0o755)).To(Succeed())
	for _, program := range []string{"manager", "valkey-agent", "valkey-backup"} {
		must(testbed.Command("", "cp", filepath.Join("../../../bin", program), rootfs))
	}
	must(testbed.Command("", localkube, "image", image, rootfs, "/manager", "65532:65532"))
}

var _ = Describe("The operator", func() {
	It("restarts no pod and causes no failover when it restarts or is upgraded", func() {
		fleet := []*cluster{declare("a", "shards: 3, replicas: 1"), declare("b", "shards: 1, replicas: 1, workloadType: Deployment")}
		snapshot := func() (all []string) {
			for _, c := range fleet {
				c.awaitReady()
				all = slices.Concat(all, c.processes(), c.epochs())
			}
			return append(all, kubectl("get", "deployments,valkeynodes", "-l", "valkey.io/cluster in (a, b)", "-o", "jsonpath={.items[*].metadata.generation}"))
		}
		before := snapshot()
		b := fleet[0].write()
		const next = "localkube/valkey-operator:next"
		setImage := func(image string) {
			kubectl("-n", operatorNS, "set", "image", operatorDeployment, "*="+image)
			kubectl("-n", operatorNS, "rollout", "status", operatorDeployment)
			awaitOperator()
		}
		loadOperatorAs(next)
		DeferCleanup(setImage, operatorPods()[0].Spec.Containers[0].Image)
		killOperator()
		awaitOperator()
		setImage(next)

		By("seeing the new operator at work, with its own agent for new pods only")
		probe := declare("probe", "shards: 1")
		probe.awaitReady()
		Expect(render.AgentOf(&probe.pods()[0].Spec).Image).To(Equal(next))
		Eventually(kubectl).WithArguments("get", "statefulset", "valkey-a-0-0", "-o", "jsonpath={.spec.template.spec}").Should(ContainSubstring(next))
		Consistently(snapshot).WithTimeout(10 * time.Second).Should(Equal(before))
		b.expectNothingLost()
	})

	It("restarts no pod when it is told to use image volumes or to stop, and keeps the init container where Kubernetes has none", Label("image-volume"), func() {
		fleet := []*cluster{form("shards: 1, replicas: 1"), declare("b", "shards: 1, replicas: 1, workloadType: Deployment")}
		fleet[1].awaitReady()
		processes := func() []string { return slices.Concat(fleet[0].processes(), fleet[1].processes()) }
		b, before, supported := fleet[0].write(), processes(), os.Getenv("IMAGE_VOLUMES") != ""
		setArgs := func(patch string) {
			kubectl("-n", operatorNS, "patch", operatorDeployment, "--type", "json", "-p", patch)
			kubectl("-n", operatorNS, "rollout", "status", operatorDeployment)
			awaitOperator()
		}
		const args = "/spec/template/spec/containers/0/args"
		original := kubectl("-n", operatorNS, "get", operatorDeployment, "-o", "jsonpath={.spec.template.spec.containers[0].args}")
		DeferCleanup(setArgs, fmt.Sprintf(`[{"op": "replace", "path": %q, "value": %s}]`, args, original))
		setArgs(fmt.Sprintf(`[{"op": "add", "path": "%s/-", "value": "--agent-image-volume=%t"}]`, args, !supported))
		Consistently(processes).WithTimeout(5 * time.Second).Should(Equal(before))

		for _, c := range fleet {
			c.restart()
		}
		for _, c := range fleet {
			c.awaitRolled(before)
			Expect(c.pods()).To(HaveEach(HaveField("Spec.InitContainers", HaveLen(1))))
		}
		b.expectNothingLost()
	})

	It("writes nothing and makes no event for two minutes on an idle cluster", func() {
		apply(issuers)
		c := declare("c", `shards: 3, replicas: 1, persistence: {size: 1Gi}, exporter: {enabled: true}, config: {maxmemory: 100mb},
  users: [{name: app, passwordSecret: {generate: true}}], networking: {tls: {certificates: {server: {issuerRef: {name: ca}}}}}`)
		c.trust("valkey-c-tls")
		c.awaitReady()
		// Earlier specs' namespaces and volumes are still being cleaned up.
		var before []string
		Eventually(func() []string {
			before = apiWrites()
			time.Sleep(10 * time.Second)
			return slices.DeleteFunc(apiWrites(), func(line string) bool { return slices.Contains(before, line) })
		}).Should(BeEmpty())
		Expect(strings.Join(before, "\n")).To(ContainSubstring(`resource="valkeyclusters"`))
		Consistently(apiWrites).WithTimeout(2 * time.Minute).WithPolling(10 * time.Second).Should(Equal(before))
	})
})
