package manifests_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"

	"valkey.io/valkey-operator/controllers/stored/audit"
	"valkey.io/valkey-operator/test/integration/apiserver"
	"valkey.io/valkey-operator/test/integration/manifests"
)

var server *apiserver.Server

func TestManifests(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifests")
}

var _ = BeforeSuite(func(ctx SpecContext) {
	ctrl.SetLogger(GinkgoLogr)
	var err error
	server, err = apiserver.Start(ctx, apiserver.Options{})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
	operator, err := server.StartOperator(ctx, apiserver.OperatorOptions{Setup: audit.Setup})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(operator.Stop)
})

// files maps the path within the repository of each match to its text. Every pattern must match.
func files(patterns ...string) map[string]string {
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(apiserver.Path(pattern))
		Expect(err).NotTo(HaveOccurred())
		Expect(paths).NotTo(BeEmpty(), pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			texts[strings.TrimPrefix(path, apiserver.Path("")+"/")] = string(data)
		}
	}
	return texts
}

var _ = Describe("the docs", func() {
	pages, err := manifests.Pages(os.DirFS(apiserver.Path("")))
	Expect(err).NotTo(HaveOccurred())
	for _, page := range slices.Sorted(maps.Keys(pages)) {
		blocks, err := manifests.Blocks(pages[page])
		Expect(err).NotTo(HaveOccurred(), page)
		for _, block := range blocks {
			It(fmt.Sprintf("%s:%d", page, block.Line), func(ctx SpecContext) {
				Expect(checkBlock(ctx, block)).To(Succeed(), block.Text)
			})
		}
	}
})

var _ = Describe("the samples", func() {
	samples := files("config/samples/*")
	for _, sample := range slices.Sorted(maps.Keys(samples)) {
		It(sample+" is admitted as it stands, without a warning", func(ctx SpecContext) {
			_, err := server.Kubectl(ctx, samples[sample], "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f", "-")
			Expect(err).NotTo(HaveOccurred())
		})
	}
})

var _ = DescribeTable("the check finds", func(ctx SpecContext, page, says string) {
	blocks, err := manifests.Blocks(strings.ReplaceAll(page, "'''", "```"))
	for _, block := range blocks {
		err = errors.Join(err, checkBlock(ctx, block))
	}
	Expect(err).To(MatchError(ContainSubstring(says)))
},
	Entry("an unknown field", "'''yaml\nspec: {shardz: 3}\n'''", "spec.shardz: unknown field"),
	Entry("a broken rule", "'''yaml\nspec: {config: {maxmemory: 1Gi}}\n'''", "denied the request"),
	Entry("a field of another kind", "'''yaml\n# Valkey\nspec: {shards: 3}\n'''", "spec.shards: unknown field"),
	Entry("a fault in a later document", "'''yaml\nspec: {}\n---\nspec: {shards: 0}\n'''", "spec.shards"),
	Entry("a fault in a list", "1. Step\n\n   '''yaml\n   spec: {shards: 0}\n   '''", "spec.shards"),
	Entry("a fault in a built-in kind", "'''yaml\n{apiVersion: v1, kind: Secret, metadata: {name: a}, dta: {}}\n'''", `unknown field "dta"`),
	Entry("a fault in a here-document", "'''sh\nkubectl apply -f - <<'EOF'\nspec: {shards: 0}\nEOF\n'''", "spec.shards"),
	Entry("a misspelt group", "'''yaml\n{apiVersion: valky.io/v1alpha2, kind: Valkey, metadata: {name: a}}\n'''", "valky.io"),
	Entry("a refusal that does not come", "'''yaml\n# Refused\nspec: {}\n'''", "was accepted"),
	Entry("a refusal for another reason", "'''yaml\n# Refused: spec.image\nspec: {shards: 0}\n'''", "does not say"),
	Entry("a warning that does not come", "## Warnings\n'''yaml\nspec: {}\n'''\n> `careful`", "does not say"),
	Entry("a change that is refused", "'''yaml\n# stored: {}\nspec: {workloadType: Deployment}\n'''", "cannot be changed"),
	Entry("a repeated key", "'''yaml\nspec: {shards: 1, shards: 2}\n'''", "already set"),
	Entry("bad Helm values", "'''yaml\n# values.yaml\nlogLevel: [1]\n'''", "logLevel"),
	Entry("values of no chart", "'''yaml\n# values.yaml\nreplicaz: 1\n'''", "no chart"),
	Entry("another file that does not parse", "'''sh\ncat >kustomization.yaml <<EOF\nresources: [\nEOF\n'''", "did not find"),
	Entry("YAML of no known sort", "'''yaml\nshards: 3\n'''", "neither a manifest"),
	Entry("bad JSON", "'''json\n{\n'''", "unexpected end"),
	Entry("a fence with no language", "'''\nspec: {}\n'''", "language"),
	Entry("a manifest passed off as text", "'''text\napiVersion: v1\n'''", "yaml block"),
	Entry("an open fence", "'''yaml\nspec: {}", "never closed"),
)
