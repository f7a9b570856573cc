//go:build e2e

package packaging_test

import (
	"fmt"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const (
	operatorPods = "--selector=control-plane=controller-manager"
	// olderChart stands for the release before: it has another image and other CRDs.
	olderChart = "older/valkey-operator"
	// A v1alpha1 write passes through both admission and conversion.
	oldProbe = "{apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, metadata: {name: probe}, spec: {shards: 1, paused: true}}"
	// Only the webhook can tell that this grace period is too short.
	badProbe = "{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: probe}, spec: {shards: 1, terminationGracePeriodSeconds: 1}}"
)

// operator is one installation. helm names the program that manages it.
type operator struct{ helm, namespace, release string }

// current is the installation that the phases are told about.
var current = operator{"helm-4", "valkey-operator-system", "valkey-operator"}

func (o operator) command(verb string, args ...string) []string {
	return helmCommand(o.helm, append([]string{verb, "--namespace", o.namespace, o.release}, args...)...)
}

func (o operator) upgrade(chart string, flags ...string) {
	GinkgoHelper()
	must(o.command("upgrade", append([]string{chart, "--install"}, flags...)...)...)
}

func (o operator) uninstall() {
	GinkgoHelper()
	must(o.command("uninstall")...)
	Eventually(o.pods).WithArguments(".metadata.name").Should(BeEmpty())
}

func (o operator) pods(path string) []string {
	GinkgoHelper()
	return strings.Fields(kubectl("-n", o.namespace, "get", "pods", operatorPods, "-o", "jsonpath={.items[*]"+path+"}"))
}

func (o operator) args() []string { return o.pods(".spec.containers[0].args[*]") }

// await returns once only two pods of the image are left, and the API server reaches them.
func (o operator) await(image string) {
	GinkgoHelper()
	Eventually(o.pods).WithArguments(".spec.containers[0].image").Should(Equal([]string{image, image}))
	Eventually(o.pods).WithArguments(".status.containerStatuses[0].ready").Should(Equal([]string{"true", "true"}))
	Eventually(dryRun).WithArguments(shop, oldProbe).MustPassRepeatedly(3).Should(Succeed())
}

func dryRun(namespace, manifest string) error {
	_, err := tryKubectl(manifest, "-n", namespace, "create", "--dry-run=server", "-f", "-")
	return err
}

func restrictedNamespace(name string) {
	GinkgoHelper()
	kubectl("create", "namespace", name)
	kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
}

func retagImage(name string) {
	GinkgoHelper()
	for _, node := range []string{"1", "2", "3"} {
		localkube("node", node, "ctr", "-n", "k8s.io", "images", "tag", repository+":"+version, name)
	}
}

func makeOlderChart() {
	GinkgoHelper()
	must("mkdir", "older")
	must("tar", "-xzf", operatorChart, "-C", "older")
	metadata := filepath.Join(olderChart, "Chart.yaml")
	write(metadata, strings.ReplaceAll(read(metadata), "1.0.0-test", "0.9.0"))
	for _, plural := range []string{"valkeyclusters", "valkeynodes", "valkeys"} {
		crd := filepath.Join(olderChart, "generated", "valkey.io_"+plural+".yaml")
		write(crd, strings.ReplaceAll(read(crd), " name: Age", " name: Older"))
	}
	retagImage(repository + ":v0.9.0")
}

func printerColumns() string {
	return kubectl("get", "crd", "valkeyclusters.valkey.io", "-o", "jsonpath={.spec.versions[*].additionalPrinterColumns[*].name}")
}

// underApplies runs change while objects are applied without a pause, in both versions and both ways. None may fail.
func underApplies(change func()) {
	GinkgoHelper()
	const batch = 10
	stop, done := make(chan struct{}), make(chan error, 1)
	applies := 0
	go func() {
		defer close(done)
		for round := 0; ; round++ {
			var manifests strings.Builder
			for i := range batch {
				// Paused, so that they get no pods. The spec changes, so that each apply is a write.
				fmt.Fprintf(&manifests, "---\n{apiVersion: valkey.io/v1alpha%d, kind: ValkeyCluster, metadata: {name: load-%d-%d, labels: {load: 'yes'}}, "+
					"spec: {shards: 1, paused: true, config: {maxclients: %d}}}\n", 1+i%2, round%2, i, 1000+round)
			}
			if _, err := tryKubectl(manifests.String(), "-n", shop, "apply", fmt.Sprint("--server-side=", round%2 == 0), "--validate=false", "-f", "-"); err != nil {
				done <- err
				return
			}
			applies += batch
			select {
			case <-stop:
				return
			default:
			}
		}
	}()
	func() {
		defer close(stop)
		change()
	}()
	Expect(<-done).To(Succeed())
	AddReportEntry("applies", applies)
	kubectl("-n", shop, "delete", "valkeyclusters", "--selector=load", "--wait=false")
}
