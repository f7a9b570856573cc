//go:build e2e

package rollout_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestRollout(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "operator rollout")
}

// kubectl goes through the provider, so it never reaches the user's own cluster.
func kubectl(ctx context.Context, stdin string, args ...string) error {
	provider := "../providers/" + cmp.Or(os.Getenv("PROVIDER"), "local")
	namespace := cmp.Or(os.Getenv("OPERATOR_NS"), "valkey-operator-system")
	command := exec.CommandContext(ctx, provider, append([]string{"run", "kubectl", "-n", namespace}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("kubectl %s: %w: %s", args[0], err, output)
	}
	return nil
}

var _ = It("fails no webhook call while the operator's pods are replaced", func(ctx context.Context) {
	const (
		deployment = "deployment/valkey-operator-controller-manager"
		// A v1alpha1 write passes through both admission and conversion.
		probe     = "---\napiVersion: valkey.io/v1alpha1\nkind: ValkeyCluster\nmetadata: {name: probe}\nspec: {shards: 1}\n"
		batchSize = 20
	)
	Expect(kubectl(ctx, "", "rollout", "status", deployment, "--timeout=5m")).To(Succeed())
	const selector = "--selector=control-plane=controller-manager"
	Expect(kubectl(ctx, "", "label", "pods", selector, "--overwrite", "rollout=old")).To(Succeed())

	replaced := make(chan error, 1)
	go func() {
		replaced <- cmp.Or(
			kubectl(ctx, "", "rollout", "restart", deployment),
			kubectl(ctx, "", "rollout", "status", deployment, "--timeout=5m"),
			kubectl(ctx, "", "wait", "pods", selector+",rollout=old", "--for=delete", "--timeout=2m"),
		)
	}()
	writes := 0
	for done := false; !done; writes += batchSize {
		done = len(replaced) > 0
		Expect(kubectl(ctx, strings.Repeat(probe, batchSize), "create", "--dry-run=server", "--validate=false", "-f", "-")).To(Succeed())
	}
	Expect(<-replaced).To(Succeed())
	AddReportEntry("writes", writes)
})
