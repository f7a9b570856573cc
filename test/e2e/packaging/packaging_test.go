//go:build e2e

package packaging_test

import (
	"encoding/base64"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// One cluster goes through every way to install, while the same Valkey pods keep running.
var _ = Describe("A release", Ordered, func() {
	const image = repository + ":" + version
	var firstPods []string
	expectUndisturbed := func() {
		GinkgoHelper()
		installWorkloads()
		Expect(valkeyPods()).To(Equal(firstPods))
	}
	upgradeUnderApplies := func(flags ...string) {
		GinkgoHelper()
		Expect(printerColumns()).To(ContainSubstring("Older"))
		underApplies(func() {
			current.upgrade(operatorChart, flags...)
			current.await(image)
		})
		Expect(printerColumns()).NotTo(ContainSubstring("Older"))
		expectUndisturbed()
	}
	failPhase := func(args ...string) (output, verdict string) {
		GinkgoHelper()
		output, err := phase(args...)
		Expect(err).To(HaveOccurred(), output)
		Expect(output).To(ContainSubstring("The cluster is still up"))
		Expect(kubectl("get", "--raw", "/readyz")).To(Equal("ok"))
		verdict = output[strings.LastIndex(output, "FAILED:"):]
		AddReportEntry("verdict", verdict)
		return output, verdict
	}

	BeforeAll(func() {
		localkube("load", "valkey-operator-"+version+"-image.tar")
		makeOlderChart()
		restrictedNamespace(shop)
	})

	JustAfterEach(func() {
		if CurrentSpecReport().Failed() {
			output, _ := phase("diagnostics")
			GinkgoWriter.Println(output)
		}
	})

	It("is missed by crd-check before it is installed", Label("short"), func() {
		output, verdict := failPhase("crd-check")
		Expect(verdict).To(ContainSubstring("missing CRDs: valkeybackups.valkey.io valkeyclusters.valkey.io valkeyimports.valkey.io valkeynodes.valkey.io valkeys.valkey.io"))
		Expect(output).To(ContainSubstring("zone-3"))
	})

	It("installs from install.yaml, and has one version throughout", Label("short"), func() {
		must("sha256sum", "--check", "SHA256SUMS")
		kubectl("apply", "-f", "install.yaml")
		current.await(image)
		installWorkloads()
		firstPods = valkeyPods()
		Expect(firstPods).To(HaveLen(4))

		Expect(kubectl("-n", current.namespace, "exec", "deployment/valkey-operator-controller-manager", "--", "/manager", "--version")).To(ContainSubstring(version))
		for _, chart := range []string{operatorChart, resourcesChart} {
			Expect(must(helmCommand("helm-4", "show", "chart", chart)...)).To(ContainSubstring("appVersion: " + version))
		}
		must("tar", "-xzf", "kubectl-valkey-"+version+"-linux-"+runtime.GOARCH+".tar.gz")
		Expect(strings.Split(must(inCluster("./kubectl-valkey", "version")...), "\n")).To(And(HaveLen(2), HaveEach(ContainSubstring(version))))
	})

	It("installs with kustomize from a git URL", func() {
		must("git", "init", "--quiet", "source")
		must("cp", "-R", filepath.Join(root, "config"), "source")
		must("git", "-C", "source", "add", ".")
		must("git", "-C", "source", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--quiet", "--message=Release")
		must("git", "-C", "source", "branch", "release")
		retagImage("docker.io/library/valkey-operator:dev")
		kubectl("apply", "-k", "file://"+downloads+"/source//config/self-managed?ref=release")
		current.await("valkey-operator:dev")
	})

	It("moves from kustomize into the chart, with no failed apply and no restart", Label("short"), func() {
		underApplies(func() {
			current.upgrade(olderChart, "--take-ownership", "--force-conflicts")
			current.await(repository + ":v0.9.0")
		})
		expectUndisturbed()
	})

	It("upgrades with Helm 4 and no cert-manager, with no failed apply and no restart", Label("short"), func() {
		upgradeUnderApplies("--force-conflicts")
		stored := kubectl("-n", current.namespace, "get", "secret", "sh.helm.release.v1.valkey-operator.v2", "-o", "jsonpath={.data.release}")
		size := base64.StdEncoding.DecodedLen(len(stored))
		AddReportEntry("bytes in the release's Secret", size)
		Expect(size).To(BeNumerically("<", 1<<20*3/4), "a Secret holds 1 MiB")
	})

	It("lets the view and edit roles cover its kinds", func() {
		for _, role := range []string{"view", "edit"} {
			kubectl("-n", shop, "create", "rolebinding", role, "--clusterrole="+role, "--user="+role)
			kubectl("-n", shop, "get", "valkeyclusters,valkeynodes,valkeys", "--as="+role)
		}
		_, err := tryKubectl(oldProbe, "-n", shop, "create", "--dry-run=server", "-f", "-", "--as=view")
		Expect(err).To(MatchError(ContainSubstring("forbidden")))
		Expect(tryKubectl(oldProbe, "-n", shop, "create", "--dry-run=server", "-f", "-", "--as=edit")).To(ContainSubstring("created"))
	})

	It("serves clients, reads and deletes while the webhooks are down, and has a way out", func() {
		Expect(tryKubectl(oldProbe, "-n", shop, "create", "-f", "-")).To(ContainSubstring("created"))
		current.upgrade(operatorChart, "--force-conflicts", "--set=replicas=0")
		Eventually(current.pods).WithArguments(".metadata.name").Should(BeEmpty())

		passPhases("carts", "smoke")
		kubectl("-n", shop, "get", "valkeyclusters,valkeynodes,valkeys")
		kubectl("-n", shop, "delete", "valkeycluster", "probe")
		_, err := tryKubectl("", "-n", shop, "get", "valkeyclusters.v1alpha1.valkey.io", "carts")
		Expect(err).To(MatchError(ContainSubstring("conversion webhook")))
		annotate := []string{"-n", shop, "annotate", "valkeycluster", "carts", "note=urgent"}
		_, err = tryKubectl("", annotate...)
		Expect(err).To(MatchError(ContainSubstring("failed calling webhook")))

		By("deleting the webhook configuration")
		kubectl("delete", "validatingwebhookconfigurations", "--selector=app.kubernetes.io/name=valkey-operator")
		Eventually(func() (string, error) { return tryKubectl("", annotate...) }).Should(ContainSubstring("annotated"))

		By("upgrading, which brings it back")
		current.upgrade(operatorChart, "--force-conflicts", "--set=replicas=2")
		current.await(image)
		Expect(dryRun(shop, badProbe)).To(MatchError(ContainSubstring("terminationGracePeriodSeconds")))
	})

	It("leaves the CRDs, the objects and the servers at uninstall", func() {
		current.uninstall()
		passPhases("sessions", "crd-check", "verify-topology", "smoke")
		Expect(valkeyPods()).To(Equal(firstPods))
	})

	It("installs elsewhere with Helm 3, where admission covers the watched namespaces and conversion all", func() {
		current = operator{"helm-3", "platform", "cache-ops"}
		restrictedNamespace(current.namespace)
		current.upgrade(olderChart, "--take-ownership", "--set=watchNamespaces={"+shop+"}")
		current.await(repository + ":v0.9.0")
		Expect(current.args()).To(ContainElement("--webhook-cert-mode=self-managed"))

		Expect(dryRun(shop, badProbe)).To(MatchError(ContainSubstring("terminationGracePeriodSeconds")))
		Expect(dryRun("default", badProbe)).To(Succeed())
		Expect(tryKubectl(oldProbe, "create", "-f", "-")).To(ContainSubstring("created"))
		kubectl("get", "valkeyclusters.v1alpha2.valkey.io", "probe")
		kubectl("delete", "valkeyclusters.v1alpha1.valkey.io", "probe")
	})

	It("upgrades with Helm 3 and keeps its certificates though cert-manager has come, with no failed apply and no restart", func() {
		must(filepath.Join(root, "test/e2e/providers/local"), "cert-manager")
		upgradeUnderApplies("--set=watchNamespaces={" + shop + "}")
		Expect(current.args()).To(ContainElement("--webhook-cert-mode=self-managed"))
		Expect(kubectl("-n", current.namespace, "logs", operatorPods, "--tail=-1")).NotTo(ContainSubstring("forbidden"))
	})

	It("uses cert-manager in a new install, and upgrades with no failed apply and no restart", func() {
		current.uninstall()
		current = operator{"helm-4", "databases", "a-release-with-a-name-that-is-as-long-as-helm-permits"}
		restrictedNamespace(current.namespace)
		current.upgrade(olderChart, "--take-ownership", "--force-conflicts")
		current.await(repository + ":v0.9.0")
		Expect(current.args()).To(ContainElement("--webhook-cert-mode=cert-manager"))
		upgradeUnderApplies()
	})

	It("refuses values that would replace the object and its data, or drop its replicas unasked", Label("short"), func() {
		_, err := try("", helmCommand("helm-4", "upgrade", "--namespace", shop, "sessions", resourcesChart, "--reset-values")...)
		Expect(err).To(MatchError(ContainSubstring("would replace the Valkey sessions with the ValkeyCluster sessions")))
		_, err = try("", helmCommand("helm-4", "upgrade", "--namespace", shop, "carts", resourcesChart, "--reset-values", "--set=cluster.spec.shards=2")...)
		Expect(err).To(MatchError(ContainSubstring("carts would lose the 1 that each shard has")))
	})

	It("fails wait-ready with the cause, and with no Secret's content", Label("short"), func() {
		values := write("stuck.yaml", "cluster: {spec: {shards: 1, scheduling: {nodeSelector: {disk: none}}}}")
		variables := []string{"RELEASE=stuck", "VALUES=" + values}
		Expect(phase(append(variables, "install")...)).Error().NotTo(HaveOccurred())
		Eventually(func() string {
			return kubectl("-n", shop, "get", "valkeycluster", "stuck", "-o", "jsonpath={.status.message}")
		}).
			Should(ContainSubstring("node affinity/selector"))
		output, verdict := failPhase(append(variables, "wait-ready", "TIMEOUT=2s")...)
		Expect(verdict).To(And(ContainSubstring("shop/stuck was not Ready within 2s"), ContainSubstring("node affinity/selector")))
		for _, part := range []string{"Kind:         ValkeyCluster\n", "FailedScheduling", "/manager] ", "valkey-carts-0-0-0/server] "} {
			Expect(strings.Contains(output, part)).To(BeTrue(), "the diagnostics lack %s:\n%s", part, output)
		}
		passwords := strings.Fields(kubectl("-n", shop, "get", "secrets", "carts-users", "internal-carts-system-passwords", "-o", "jsonpath={.items[*].data.*}"))
		Expect(passwords).To(HaveLen(5), "three system users' passwords, and the default user's in both Secrets")
		for _, encoded := range passwords {
			password, err := base64.StdEncoding.DecodeString(encoded)
			Expect(err).NotTo(HaveOccurred())
			Expect(output).NotTo(Or(ContainSubstring(encoded), ContainSubstring(string(password))))
		}
		Expect(phase(append(variables, "uninstall-check")...)).Error().NotTo(HaveOccurred())
	})

	It("fails verify-topology with each difference", Label("short"), func() {
		_, verdict := failPhase("verify-topology", "RELEASE=carts", "VALUES=minimal", "TIMEOUT=1s")
		Expect(verdict).To(And(
			ContainSubstring("status.readyShards: found 1, expected 3"),
			ContainSubstring("ValkeyNodes, 3 x (1 + 1): found 2, expected 6"),
			ContainSubstring("primaries of shard 2: found 0, expected 1"),
		))
	})

	It("can be removed without a trace, in the documented order", func() {
		kubectl("delete", "valkeyclusters,valkeys", "--all", "--all-namespaces")
		kubectl("delete", "valkeynodes", "--all", "--all-namespaces")
		current.uninstall()
		kubectl("delete", "crds", "--selector=app.kubernetes.io/name=valkey-operator")
		kubectl("-n", current.namespace, "delete", "certificates,issuers", "--selector=app.kubernetes.io/name=valkey-operator")
		kubectl("delete", "namespace", current.namespace)
		Eventually(valkeyPods).Should(Equal([]string{""}))
		Expect(kubectl("get", "crds,clusterroles,clusterrolebindings,validatingwebhookconfigurations", "-o", "name")).
			NotTo(Or(ContainSubstring("valkey"), ContainSubstring("a-release")))
	})
})
