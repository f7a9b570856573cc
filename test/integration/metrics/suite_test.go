// Package metrics_test watches the operator from outside, as Prometheus, Flux and Argo CD do.
// It runs two replicas of the real manager, and real servers.
package metrics_test

import (
	"context"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/podrunner"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var (
	server      *apiserver.Server
	runner      *podrunner.Runner
	binary      string
	readerToken string
	operatorLog loopback.Log
	// leader runs the controllers. The API server calls only the webhooks of front, which stands by.
	leader, front *replica
	frontCA       []byte
)

func TestMetrics(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Metrics and health")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(GinkgoLogr)
	klog.SetLogger(GinkgoLogr)
	built := make(chan error, 1)
	go func() {
		var err error
		binary, err = gexec.Build("valkey.io/valkey-operator/cmd/manager", "-buildvcs=false", "-ldflags=-s -w")
		built <- err
	}()
	DeferCleanup(gexec.CleanupBuildArtifacts)
	var err error
	server, err = apiserver.Start(ctx, apiserver.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
	runner, err = podrunner.Start(ctx, server.Config, server.Scheme)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(runner.Stop)

	kubectl(ctx, "create", "-f", apiserver.Path("config/rbac/metrics_reader_role.yaml"))
	kubectl(ctx, "create", "clusterrolebinding", "reader", "--clusterrole=metrics-reader", "--serviceaccount=default:reader")
	readerToken = newToken(ctx, "reader")

	Expect(<-built).To(Succeed())
	leader = startReplica()
	Eventually(leader.value).WithArguments("valkey_operator_leader").Should(Equal(1.0))
	dir := GinkgoT().TempDir()
	frontCA = writeCertificate(dir, time.Now().Add(time.Hour))
	front = startReplica("--webhook-cert-path=" + dir)
	callWebhooksOf(ctx, front)
})

// The very last of these stops the leader, which the others tell from the replica that serves the webhooks.
var _ = Describe("two replicas", Ordered, ContinueOnFailure, func() {
	Describe("the endpoint", endpointSpecs)
	Describe("admission", admissionSpecs)
	Describe("conversion", conversionSpecs)
	Describe("the certificate's metrics", certificateSpecs)
	Describe("the series of objects", objectSpecs)
})

var logStart int

var _ = BeforeEach(func() { logStart = len(operatorLog.String()) })

var _ = JustAfterEach(func(ctx SpecContext) {
	if CurrentSpecReport().Failed() {
		output, _ := server.Kubectl(ctx, "", "get", "-A", "-o", "wide", "valkeyclusters,valkeys,valkeynodes,pods")
		GinkgoWriter.Println(output.Stdout, operatorLog.String()[logStart:])
	}
})

func kubectl(ctx context.Context, args ...string) string {
	GinkgoHelper()
	output, err := server.Kubectl(ctx, "", args...)
	Expect(err).NotTo(HaveOccurred())
	return output.Stdout
}

func newToken(ctx context.Context, account string) string {
	GinkgoHelper()
	kubectl(ctx, "create", "serviceaccount", account)
	return strings.TrimSpace(kubectl(ctx, "create", "token", account))
}

func readFile(relative string) string {
	GinkgoHelper()
	data, err := os.ReadFile(apiserver.Path(relative))
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// writeCertificate writes a serving certificate for 127.0.0.1, and returns its CA.
func writeCertificate(dir string, notAfter time.Time) []byte {
	GinkgoHelper()
	files, err := loopback.NewCertificate("localhost", func(leaf *x509.Certificate) {
		leaf.IPAddresses, leaf.NotAfter = []net.IP{net.IPv4(127, 0, 0, 1)}, notAfter
	})
	Expect(err).NotTo(HaveOccurred())
	for name, content := range files {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	return []byte(files["ca.crt"])
}

func callWebhooksOf(ctx context.Context, r *replica) {
	GinkgoHelper()
	moved := func(address *string) *string {
		parsed, err := url.Parse(*address)
		Expect(err).NotTo(HaveOccurred())
		parsed.Host = r.webhookAddress
		return new(parsed.String())
	}
	for _, name := range []string{"valkeyclusters.valkey.io", "valkeynodes.valkey.io"} {
		Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			Expect(server.Client.Get(ctx, client.ObjectKey{Name: name}, crd)).To(Succeed())
			config := crd.Spec.Conversion.Webhook.ClientConfig
			config.URL, config.CABundle = moved(config.URL), frontCA
			return server.Client.Update(ctx, crd)
		})).To(Succeed())
	}
	var configurations admissionv1.ValidatingWebhookConfigurationList
	Expect(server.Client.List(ctx, &configurations)).To(Succeed())
	configuration := &configurations.Items[0]
	for i := range configuration.Webhooks {
		config := &configuration.Webhooks[i].ClientConfig
		config.URL, config.CABundle = moved(config.URL), frontCA
	}
	Expect(server.Client.Update(ctx, configuration)).To(Succeed())
	for kind, spec := range map[string]string{v1alpha2.KindValkeyCluster: "{shards: 1}", v1alpha2.KindValkeyNode: "{}"} {
		Eventually(func() error {
			old := manifest(kind, "default", spec)
			old.SetAPIVersion("valkey.io/v1alpha1")
			return server.Client.Create(ctx, old, client.DryRunAll)
		}).Should(Succeed())
	}
}
