//go:build e2e

// Package operations_test runs real clusters and Valkeys through changes and faults on localkube,
// with clients writing throughout. Run it with `make -C test/e2e operations`.
package operations_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/e2e/testbed"
)

const localkube = "../localkube"

var (
	// ctx is never cancelled: every wait has its own limit.
	ctx = context.Background()
	api client.WithWatch
	// namespace is new for each spec, and enforces the restricted Pod Security level.
	namespace  string
	operatorNS = os.Getenv("OPERATOR_NS")
)

func TestOperations(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(250 * time.Millisecond)
	RunSpecs(t, "Operations")
}

var _ = BeforeSuite(func() {
	Expect(operatorNS).NotTo(BeEmpty(), "run these specs with: make -C test/e2e operations")
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	config, err := ctrl.GetConfig()
	Expect(err).NotTo(HaveOccurred())
	// The specs cut networks and kill processes.
	Expect(kubectl("config", "current-context")).To(Equal("localkube"))
	Expect(v1alpha2.AddToScheme(scheme.Scheme)).To(Succeed())
	api, err = client.NewWithWatch(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
})

var _ = BeforeEach(func() {
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "ops-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	Expect(api.Create(ctx, ns)).To(Succeed())
	namespace = ns.Name
	DeferCleanup(func() {
		// Deleting what was applied must remove all that the operator made.
		kubectl("delete", "valkeys,valkeyclusters,valkeynodes", "--all", "--wait=false")
		Eventually(func() []string {
			left := strings.Fields(kubectl("get", "-o", "name", "valkeynodes,statefulsets,deployments,pods,services,configmaps,secrets,pdb",
				"-l", "app.kubernetes.io/managed-by=valkey-operator"))
			if claims() != "" {
				// The applications' passwords last as long as their data.
				left = slices.DeleteFunc(left, regexp.MustCompile(`^secret/.*-(connection|users)$`).MatchString)
			}
			return left
		}).WithPolling(time.Second).Should(BeEmpty())
		Expect(api.Delete(ctx, ns)).To(Succeed())
	})
})

var _ = JustAfterEach(func() {
	if !CurrentSpecReport().Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "valkeys,valkeyclusters", "-o", "jsonpath={.items[*].status}"},
		{"get", "valkeynodes,pods,pvc", "-o", "wide"},
		{"get", "events", "--field-selector", "involvedObject.apiVersion=valkey.io/v1alpha2"},
		{"logs", "-l", "app.kubernetes.io/component=valkey-node", "-c", "server", "--prefix", "--tail", "40"},
	} {
		out, _ := tryKubectl("", args...)
		GinkgoWriter.Println(out)
	}
	out, _ := tryKubectl("", "-n", operatorNS, "logs", "-l", operatorLabel, "--tail", "2000")
	for line := range strings.Lines(out) {
		if strings.Contains(line, namespace) {
			GinkgoWriter.Print(line)
		}
	}
})

func must(out string, err error) string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return out
}

func tryKubectl(stdin string, args ...string) (string, error) {
	return testbed.Command(stdin, "kubectl", append([]string{"-n", namespace}, args...)...)
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(tryKubectl("", args...))
}

func apply(manifest string) {
	GinkgoHelper()
	must(tryKubectl(manifest, "apply", "-f", "-"))
}

// figure records a measurement, which the suite prints whether or not the spec passes.
func figure(format string, args ...any) {
	AddReportEntry("measured", fmt.Sprintf(format, args...))
}
