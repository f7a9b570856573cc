package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"valkey.io/valkey-operator/controllers"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

const (
	stampedVersion = "v0.0.0-test"
	// runningNamespace is the only one that the controllers watch. Elsewhere objects are stored, and nothing acts on them.
	runningNamespace = "running"
)

var (
	server *apiserver.Server
	// pluginDirectory holds the built kubectl-valkey.
	pluginDirectory string
)

func TestCLI(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(90 * time.Second)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	RunSpecs(t, "CLI")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(zap.New(zap.WriteTo(GinkgoWriter)))
	pluginDirectory = GinkgoT().TempDir()
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w -X main.version="+stampedVersion,
		"-o", pluginDirectory, "valkey.io/valkey-operator/cmd/kubectl-valkey")
	build.Stdout, build.Stderr = GinkgoWriter, GinkgoWriter
	Expect(build.Start()).To(Succeed())

	var err error
	server, err = apiserver.Start(ctx, apiserver.Options{LegacyCRDs: true})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
	storeLegacyObjects(ctx)
	Expect(server.Install(ctx)).To(Succeed())
	operator, err := server.StartOperator(ctx, apiserver.OperatorOptions{
		Manager: func(options *ctrl.Options) { options.Cache = controllers.CacheOptions([]string{runningNamespace}) },
		Setup: func(mgr ctrl.Manager) error {
			return controllers.Setup(mgr, controllers.Options{AgentImage: "example.com/valkey-operator:1"})
		},
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(operator.Stop)

	Expect(build.Wait()).To(Succeed())
	Expect(os.Symlink("kubectl-valkey", filepath.Join(pluginDirectory, "kubectl_complete-valkey"))).To(Succeed())
})

// plugin runs "kubectl valkey" with no kubeconfig, and returns its standard output and exit code.
func plugin(ctx context.Context, stdin string, args ...string) (string, int) {
	GinkgoHelper()
	command := exec.CommandContext(ctx, "kubectl", append([]string{"valkey"}, args...)...)
	command.Env = []string{"PATH=" + pluginDirectory, "KUBECONFIG=" + os.DevNull}
	command.Stdin, command.Stderr = strings.NewReader(stdin), GinkgoWriter
	stdout, err := command.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		Expect(err).NotTo(HaveOccurred())
	}
	return string(stdout), command.ProcessState.ExitCode()
}

// finding and fileReport are what scripts see of validate -o json.
type finding struct{ Severity, Rule, Field, Message string }

type fileReport struct {
	// Verdict is the worst of the file's objects, or "unreadable".
	Verdict  string
	Findings []finding
}

// validateDirectory runs validate once, and returns its report by the files' paths.
func validateDirectory(ctx context.Context, directory string, flags ...string) map[string]fileReport {
	GinkgoHelper()
	stdout, _ := plugin(ctx, "", append([]string{"validate", "-o", "json", "-f", directory}, flags...)...)
	var report struct {
		Objects []struct {
			File string
			fileReport
		}
		Unreadable []struct{ File, Message string }
	}
	Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed())
	files := map[string]fileReport{}
	for _, object := range report.Objects {
		file := files[object.File]
		if file.Verdict != "refused" {
			file.Verdict = object.Verdict
		}
		file.Findings = append(file.Findings, object.Findings...)
		files[object.File] = file
	}
	for _, problem := range report.Unreadable {
		files[problem.File] = fileReport{Verdict: "unreadable", Findings: []finding{{Severity: "error", Message: problem.Message}}}
	}
	return files
}

func writeFile(directory, name, text string) string {
	GinkgoHelper()
	path := filepath.Join(directory, name)
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace, err := server.NewNamespace(ctx)
	Expect(err).NotTo(HaveOccurred())
	return namespace
}

var _ = Describe("the plugin", func() {
	It("prints the stamped version", func(ctx SpecContext) {
		stdout, code := plugin(ctx, "", "version")
		Expect(code).To(BeZero())
		Expect(stdout).To(HaveSuffix(stampedVersion + "\n"))
	})

	It("exits with 0, 1 and 2 through kubectl", func(ctx SpecContext) {
		for want, text := range []string{cluster("shards: 3"), cluster("shards: 0"), "a: ["} {
			_, code := plugin(ctx, text, "validate", "-f", "-")
			Expect(code).To(Equal(want))
		}
	})
})
