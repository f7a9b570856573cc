package install_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
)

const root = "../../.."

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "installation")
}

// overlay writes a user's kustomization beside a copy of config/, and returns its directory.
func overlay(kustomization string) string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(filepath.Join(dir, "config"), os.DirFS(filepath.Join(root, "config")))).To(Succeed())
	Expect(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600)).To(Succeed())
	return dir
}

func kustomize(ctx context.Context, dir string) string {
	GinkgoHelper()
	command := exec.CommandContext(ctx, "kubectl", "kustomize", dir)
	command.Stderr = GinkgoWriter
	manifests, err := command.Output()
	Expect(err).NotTo(HaveOccurred())
	return string(manifests)
}

var _ = DescribeTable("the kustomize namespace is all that says where the operator lives", func(ctx context.Context, base string) {
	dir := overlay("namespace: elsewhere\nresources: [config/" + base + "]\n")
	original := kustomize(ctx, filepath.Join(dir, "config", base))
	Expect(regexp.MustCompile(`(?m)namespace: \S+$`).FindAllString(original, -1)).To(HaveEach("namespace: valkey-operator-system"))
	want := strings.ReplaceAll(original, "valkey-operator-system", "elsewhere")
	Expect(kustomize(ctx, dir)).To(Equal(want), "set in an overlay")

	file := filepath.Join(dir, "config", base, "kustomization.yaml")
	text, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(file, []byte(strings.Replace(string(text), "valkey-operator-system", "elsewhere", 1)), 0o600)).To(Succeed())
	Expect(kustomize(ctx, filepath.Dir(file))).To(Equal(want), "edited in place")
},
	Entry("with cert-manager", "default"),
	Entry("self-managed", "self-managed"),
)

var _ = DescribeTable("the manifests leave the user to the image or the platform", func(ctx context.Context, base string) {
	manifests := kustomize(ctx, filepath.Join(root, "config", base))
	deployment := objects(manifests)["Deployment/valkey-operator-system/valkey-operator-controller-manager"]
	pod := at(deployment.Object, "spec", "template", "spec", "securityContext")
	Expect(pod).To(HaveKeyWithValue("runAsNonRoot", true))
	for _, security := range []any{pod, managerOf(deployment)["securityContext"]} {
		Expect(security).NotTo(Or(HaveKey("runAsUser"), HaveKey("runAsGroup"), HaveKey("fsGroup")))
	}
	Expect(readFile("Dockerfile")).To(MatchRegexp(`(?m)^USER [1-9]\d*:[1-9]\d*$`), "runAsNonRoot refuses an image whose user is root or a name")
},
	Entry("with cert-manager", "default"),
	Entry("self-managed", "self-managed"),
)

var _ = It("has localkube load the default images", func() {
	script, err := os.ReadFile(filepath.Join(root, "test/e2e/localkube"))
	Expect(err).NotTo(HaveOccurred())
	for _, image := range []string{v1alpha2.DefaultImage, v1alpha2.DefaultExporterImage} {
		Expect(strings.Contains(string(script), image)).To(BeTrue(), image)
	}
})
