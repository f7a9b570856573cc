//go:build e2e

// Package takeover_test installs the chart over clusters as upstream's operator leaves them, with clients
// writing throughout. It first removes any operator and the CRDs. Run it with `make -C test/e2e takeover`.
package takeover_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const (
	// suiteLabel is on whatever the suite makes outside its namespaces, and on those.
	suiteLabel    = "e2e.valkey.io/takeover"
	operatorLabel = testbed.OperatorLabel
	// upstreamExporter is the image in the pods of test/fixtures/upstream.
	upstreamExporter = "oliver006/redis_exporter:v1.80.0"
)

var (
	// ctx is never cancelled: every wait has its own limit.
	ctx        = context.Background()
	api        client.Client
	clientset  *kubernetes.Clientset
	operatorNS = os.Getenv("OPERATOR_NS")
)

func TestTakeover(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Minute)
	SetDefaultEventuallyPollingInterval(500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(500 * time.Millisecond)
	RunSpecs(t, "Takeover")
}

var _ = BeforeSuite(func() {
	Expect(operatorNS).NotTo(BeEmpty(), "run these specs with: make -C test/e2e takeover")
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	// What follows deletes CRDs.
	Expect(kubectl("config", "current-context")).To(Equal("localkube"))
	config := must(ctrl.GetConfig())
	Expect(v1alpha2.AddToScheme(scheme.Scheme)).To(Succeed())
	removeOperator()
	testbed.OfferExporterAs(upstreamExporter)
	kubectl("create", "-f", "../../fixtures/legacy-crds")
	// Those are in the shape of v0.3.0, and must hold the fields of later releases too.
	const open = `{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec%s/x-kubernetes-preserve-unknown-fields", "value": true}`
	for _, name := range []string{"valkeyclusters.valkey.io", "valkeynodes.valkey.io"} {
		kubectl("patch", "crd", name, "--type", "json", "-p", fmt.Sprintf("["+open+","+open+"]", "", "/properties/tls"))
	}
	kubectl("wait", "--for", "condition=Established", "-f", "../../fixtures/legacy-crds")
	api, clientset = must(client.New(config, client.Options{})), must(kubernetes.NewForConfig(config))
})

// removeOperator leaves the cluster as if neither this suite nor the operator had been there.
func removeOperator() {
	GinkgoHelper()
	kubectl("delete", "namespaces,persistentvolumes,validatingadmissionpolicies,validatingadmissionpolicybindings", "-l", suiteLabel, "--wait=false")
	testbed.RemoveOperator(operatorNS)
}

// installOperator runs the phase that installs the chart, with the flags that docs/guides/take-over.md gives.
func installOperator() error {
	_, err := testbed.Command("", "make", "-C", "..", "operator-install", "PROVIDER=local", "OVERLAY=self-managed")
	return err
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(testbed.Command("", "kubectl", args...))
}

func create(manifest string) {
	GinkgoHelper()
	must(testbed.Command(manifest, "kubectl", "create", "-f", "-"))
}
