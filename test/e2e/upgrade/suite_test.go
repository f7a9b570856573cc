//go:build e2e

// Package upgrade_test installs an earlier commit of this operator, and upgrades it to the checkout with clients
// writing throughout. It first removes any operator and the CRDs. Run it with `make -C test/e2e upgrade`.
package upgrade_test

import (
	"context"
	"os"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const namespace = "upgrade"

var (
	// ctx is never cancelled: every wait has its own limit.
	ctx        = context.Background()
	api        client.Client
	operatorNS = os.Getenv("OPERATOR_NS")
	// earlierTree holds the sources of the commit to upgrade from.
	earlierTree = os.Getenv("EARLIER_TREE")
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	RunSpecs(t, "Upgrade")
}

var _ = BeforeSuite(func() {
	Expect(earlierTree).NotTo(BeEmpty(), "run these specs with: make -C test/e2e upgrade")
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	// What follows deletes CRDs.
	Expect(kubectl("config", "current-context")).To(Equal("localkube"))
	kubectl("delete", "namespace", namespace, "--ignore-not-found", "--wait=false")
	testbed.RemoveOperator(operatorNS)
	kubectl("delete", "namespace", namespace, "--ignore-not-found")
	offerEarlierExporter()
	installOperator(earlierTree)
	kubectl("create", "namespace", namespace)
	kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	Expect(v1alpha2.AddToScheme(scheme.Scheme)).To(Succeed())
	api = must(client.New(must(ctrl.GetConfig()), client.Options{}))
})

// offerEarlierExporter offers the image that the earlier operator asks for.
func offerEarlierExporter() {
	GinkgoHelper()
	source := must(os.ReadFile(earlierTree + "/api/v1alpha2/server_types.go"))
	match := regexp.MustCompile(`DefaultExporterImage += "(.+)"`).FindSubmatch(source)
	Expect(match).NotTo(BeNil(), "the earlier commit names no default exporter")
	testbed.OfferExporterAs(string(match[1]))
}

// installOperator builds a tree's image and installs its chart, with that tree's own phase.
func installOperator(tree string) {
	GinkgoHelper()
	must(testbed.Command("", "make", "-C", tree+"/test/e2e", "operator-install", "PROVIDER=local", "OVERLAY=self-managed"))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(testbed.Command("", "kubectl", append([]string{"-n", namespace}, args...)...))
}
