package install_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// envtest has no kubelet and no Service network, so the Service is pointed at a port of this machine.
const localOverlay = `
namespace: elsewhere
resources: [config/self-managed]
images: [{name: valkey-operator, newName: example.com/mine, newTag: "7"}]
patches:
  - target: {kind: Service, name: .*webhook-service}
    patch: '[{"op": "replace", "path": "/spec", "value": {"type": "ExternalName", "externalName": "127.0.0.1"}}]'
  - target: {kind: CustomResourceDefinition, name: (valkeyclusters|valkeynodes).valkey.io}
    patch: '[{"op": "add", "path": "/spec/conversion/webhook/clientConfig/service/port", "value": %[1]d}]'
replacements:
  - source: {kind: CustomResourceDefinition, name: valkeynodes.valkey.io, fieldPath: spec.conversion.webhook.clientConfig.service.port}
    targets:
      - select: {kind: ValidatingWebhookConfiguration}
        fieldPaths: ["webhooks.[name=.*].clientConfig.service.port"]
        options: {create: true}
`

func freePorts(count int) []int {
	GinkgoHelper()
	var ports []int
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func statusOf(url, token string) (int, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// Without --metrics-cert-path, the metrics server signs its own certificate.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

var _ = Describe("the manager, installed in another namespace over legacy objects, under its own RBAC", Ordered, func() {
	const account = "valkey-operator-controller-manager"
	var (
		adminConfig, probes, metrics string
		manager                      *gexec.Session
	)
	try := func(args ...string) (string, error) {
		command := exec.Command("kubectl", append([]string{"--kubeconfig", adminConfig, "--cache-dir", adminConfig + ".cache"}, args...)...)
		output, err := command.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return strings.TrimSpace(string(output)), nil
	}
	kubectl := func(args ...string) string {
		GinkgoHelper()
		output, err := try(args...)
		Expect(err).NotTo(HaveOccurred())
		return output
	}
	demo := func(file string) string { return filepath.Join(root, "test/e2e/demo", file) }
	leader := func() (string, error) {
		return try("-n", "elsewhere", "get", "lease", "valkey-operator-leader", "-o", "jsonpath={.spec.holderIdentity}")
	}

	BeforeAll(func(ctx context.Context) {
		log.SetLogger(GinkgoLogr)
		binary, err := gexec.Build("valkey.io/valkey-operator/cmd/manager", "-buildvcs=false", "-ldflags=-s -w")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(gexec.CleanupBuildArtifacts)
		env := &envtest.Environment{ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: 2 * time.Minute}
		config, err := env.Start()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(env.Stop)
		dir := GinkgoT().TempDir()
		adminConfig = filepath.Join(dir, "admin")
		Expect(os.WriteFile(adminConfig, env.KubeConfig, 0o600)).To(Succeed())

		kubectl("create", "-f", filepath.Join(root, "test/fixtures/legacy-crds"))
		Eventually(try).WithArguments("apply", "-f", demo("legacy.yaml")).Should(ContainSubstring("created"))
		ports := freePorts(3)
		kubectl("apply", "-k", overlay(fmt.Sprintf(localOverlay, ports[0])))

		// The namespace enforces the restricted level, so this also proves that the pod meets it.
		var deployment appsv1.Deployment
		Expect(json.Unmarshal([]byte(kubectl("-n", "elsewhere", "get", "deployment", account, "-o", "json")), &deployment)).To(Succeed())
		pod := &corev1.Pod{Spec: deployment.Spec.Template.Spec}
		pod.Namespace, pod.Name = "elsewhere", "operator"
		api, err := client.New(config, client.Options{})
		Expect(err).NotTo(HaveOccurred())
		Expect(api.Create(ctx, pod)).To(Succeed())

		ownConfig, err := clientcmd.Load(env.KubeConfig)
		Expect(err).NotTo(HaveOccurred())
		for name := range ownConfig.AuthInfos {
			ownConfig.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: kubectl("-n", "elsewhere", "create", "token", account)}
		}
		Expect(clientcmd.WriteToFile(*ownConfig, filepath.Join(dir, "own"))).To(Succeed())

		address := func(i int) string { return fmt.Sprintf("127.0.0.1:%d", ports[i]) }
		probes, metrics = "http://"+address(1), "https://"+address(2)
		command := exec.Command(binary, append(pod.Spec.Containers[0].Args, "--shutdown-delay=1h",
			"--webhook-bind-address="+address(0), "--health-probe-bind-address="+address(1), "--metrics-bind-address="+address(2))...)
		command.Env = []string{"KUBECONFIG=" + filepath.Join(dir, "own"), "POD_NAMESPACE=elsewhere", "POD_NAME=operator"}
		manager, err = gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { manager.Kill().Wait() })
	})

	It("finds its own username and image", func() {
		Eventually(manager.Err).Should(gbytes.Say(`"username":"system:serviceaccount:elsewhere:` + account + `","agentImage":"example.com/mine:7"`))
	})

	It("gets ready, and migrates what is stored through its own converter", func() {
		Eventually(statusOf).WithArguments(probes+"/readyz", "").Should(Equal(http.StatusOK))
		Eventually(try).WithArguments("get", "crd", "valkeyclusters.valkey.io", "-o", "jsonpath={.status.storedVersions[*]}").Should(Equal("v1alpha2"))
		Expect(kubectl("get", "valkeyclusters.v1alpha2.valkey.io", "legacy", "-o", "jsonpath={.spec.scheduling.affinity}")).To(ContainSubstring("zone-1"))
	})

	It("admits every sample without a warning", func() {
		kubectl("create", "--dry-run=server", "--warnings-as-errors", "-f", filepath.Join(root, "config/samples"))
	})

	It("gives metrics only to those who may read them", func() {
		kubectl("create", "serviceaccount", "scraper")
		token := kubectl("create", "token", "scraper")
		Eventually(statusOf).WithArguments(metrics+"/metrics", "").Should(Equal(http.StatusUnauthorized))
		Expect(statusOf(metrics+"/metrics", token)).To(Equal(http.StatusForbidden))
		kubectl("create", "serviceaccount", "reader")
		kubectl("create", "clusterrolebinding", "reader", "--clusterrole=valkey-operator-metrics-reader", "--serviceaccount=default:reader")
		Eventually(statusOf).WithArguments(metrics+"/metrics", kubectl("create", "token", "reader")).Should(Equal(http.StatusOK))
	})

	It("hands back the lease on SIGTERM, and goes on serving webhooks", func() {
		Eventually(leader).ShouldNot(BeEmpty())
		manager.Terminate()
		Eventually(manager.Err).Should(gbytes.Say("Controllers stopped"))
		Eventually(leader).Should(BeEmpty())
		_, err := try("create", "-f", demo("flat-affinity.yaml"))
		Expect(err).To(MatchError(ContainSubstring("spec.scheduling.affinity")))
	})
})
