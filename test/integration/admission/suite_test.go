package admission_test

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/controllers/stored/audit"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

var (
	server   *apiserver.Server
	operator *apiserver.Operator
	versions = []string{"v1alpha1", "v1alpha2"}
)

func TestAdmission(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Admission")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	// Importing test/certmanager for this would link all of cert-manager's controllers.
	module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager").Output()
	Expect(err).NotTo(HaveOccurred())
	certificates := filepath.Join(strings.TrimSpace(string(module)), "deploy", "crds", "cert-manager.io_certificates.yaml")
	server, err = apiserver.Start(ctx, apiserver.Options{
		LegacyCRDs:  true,
		AddToScheme: []func(*runtime.Scheme) error{certmanagerv1.AddToScheme},
		Environment: func(env *envtest.Environment) {
			env.CRDDirectoryPaths, env.ErrorIfCRDPathMissing = append(env.CRDDirectoryPaths, certificates), true
		},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)

	Expect(server.Kubectl(ctx, "", "apply", "-f", apiserver.Path("test/fixtures/legacy-crds"))).Error().NotTo(HaveOccurred())
	withoutValkeyCRD = admitNewCluster(ctx, server.Config)
	By("upgrading to the shipped CRDs with plain client-side apply")
	Expect(server.Kubectl(ctx, "", "apply", "-f", apiserver.Path("config/crd/bases"))).Error().NotTo(HaveOccurred())
	By("storing faulty objects while there is no webhook to refuse them")
	Eventually(func() error {
		_, err := server.Kubectl(ctx, "", "apply", "--server-side", "-f", "testdata/stored.yaml")
		return err
	}).Should(Succeed())

	Expect(server.Install(ctx)).To(Succeed())
	startOperator(ctx)
	DeferCleanup(func() error { return operator.Stop() })
})

func startOperator(ctx context.Context) {
	GinkgoHelper()
	started, err := server.StartOperator(ctx, apiserver.OperatorOptions{Config: recordWrites, Setup: audit.Setup})
	Expect(err).NotTo(HaveOccurred())
	operator = started
}

func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace, err := server.NewNamespace(ctx)
	Expect(err).NotTo(HaveOccurred())
	return namespace
}

// fields reads a map from YAML.
func fields(text string) map[string]any {
	GinkgoHelper()
	parsed := map[string]any{}
	Expect(yaml.Unmarshal([]byte(text), &parsed)).To(Succeed())
	return parsed
}

func toJSON(value any) string {
	GinkgoHelper()
	data, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// patchStored merge-patches one of testdata/stored.yaml's objects, such as vkc/short.
func patchStored(ctx context.Context, object, patch string, flags ...string) (apiserver.Output, error) {
	return server.Kubectl(ctx, "", append([]string{"patch", "-n", "stored", object, "--type=merge", "-p", toJSON(fields(patch))}, flags...)...)
}
