//go:build e2e

// Package packaging_test uses what `make dist` builds as a user would, from a folder outside the checkout.
package packaging_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The stamp and the image are those that the Makefile's packaging target builds.
const (
	version        = "v1.0.0-test"
	repository     = "example.com/valkey-operator"
	operatorChart  = "valkey-operator-1.0.0-test.tgz"
	resourcesChart = "valkey-resources-1.0.0-test.tgz"
)

// root is the checkout, and downloads the folder in which every command runs.
var root, downloads string

func TestPackaging(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(3 * time.Minute)
	SetDefaultEventuallyPollingInterval(time.Second)
	RunSpecs(t, "packaging")
}

var _ = BeforeSuite(func() {
	Expect(os.Getenv("PROVIDER")).To(Equal("local"), "run these specs with: make -C test/e2e packaging")
	var err error
	root, err = filepath.Abs("../../..")
	Expect(err).NotTo(HaveOccurred())
	downloads = GinkgoT().TempDir()
	Expect(os.CopyFS(downloads, os.DirFS(filepath.Join(root, "bin/e2e/dist")))).To(Succeed())
})

// try returns both of a program's outputs together.
func try(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Stdin = downloads, strings.NewReader(stdin)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func must(args ...string) string {
	GinkgoHelper()
	output, err := try("", args...)
	Expect(err).NotTo(HaveOccurred())
	return output
}

// inCluster goes through the provider, so it never reaches the user's own cluster.
func inCluster(program string, args ...string) []string {
	return append([]string{filepath.Join(root, "test/e2e/providers/local"), "run", program}, args...)
}

func tryKubectl(stdin string, args ...string) (string, error) {
	return try(stdin, inCluster("kubectl", args...)...)
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(inCluster("kubectl", args...)...)
}

func helmCommand(program string, args ...string) []string {
	return inCluster(filepath.Join(root, "bin/programs", program), args...)
}

func localkube(args ...string) {
	GinkgoHelper()
	must(append([]string{filepath.Join(root, "test/e2e/localkube")}, args...)...)
}

func write(name, text string) string {
	GinkgoHelper()
	path := filepath.Join(downloads, name)
	Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
	return path
}

func read(name string) string {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(downloads, name))
	Expect(err).NotTo(HaveOccurred())
	return string(text)
}
