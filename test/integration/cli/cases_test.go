package cli_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/test/integration/apiserver"
)

// example is one row of the admission suite's cases, whose header explains the fields.
type example struct {
	Case, Kind, Name, Want, Says string
	Labels, Annotations          map[string]string
	Old, Spec                    map[string]any
	Valkey                       *struct{ Want, Says string }
}

// examplesIn are the cases that a version has. In v1alpha2, each case of a cluster is a Valkey's too.
func examplesIn(version string, all []example) []example {
	var examples []example
	for _, e := range all {
		if e.Kind != "Valkey" {
			examples = append(examples, e)
		}
		if e.Kind != "ValkeyNode" && version == "v1alpha2" {
			e.Kind, e.Case = "Valkey", e.Case+", as a Valkey"
			if e.Valkey != nil {
				e.Want, e.Says = e.Valkey.Want, e.Valkey.Says
			}
			examples = append(examples, e)
		}
	}
	return examples
}

func (e example) manifest(version, namespace string, spec map[string]any) string {
	GinkgoHelper()
	kind, whole := cmp.Or(e.Kind, "ValkeyCluster"), map[string]any{}
	if kind != "ValkeyNode" {
		whole = map[string]any{"replicas": 1, "image": "valkey/valkey:9.1.0"}
	}
	if kind == "ValkeyCluster" {
		whole["shards"] = 3
	}
	maps.Copy(whole, spec)
	data, err := yaml.Marshal(map[string]any{
		"apiVersion": "valkey.io/" + version, "kind": kind, "spec": whole,
		"metadata": map[string]any{"name": cmp.Or(e.Name, "c"), "namespace": namespace, "labels": e.Labels, "annotations": e.Annotations},
	})
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// warningsOf returns the warnings that kubectl printed.
func warningsOf(output apiserver.Output) []string {
	var warnings []string
	for line := range strings.Lines(output.Stderr) {
		if warning, found := strings.CutPrefix(strings.TrimSpace(line), "Warning: "); found {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (r fileReport) lines(severity string) []string {
	var lines []string
	for _, f := range r.Findings {
		if f.Severity == severity {
			lines = append(lines, f.Field+": "+f.Message)
		}
	}
	return lines
}

var _ = Describe("on each admission case, validate says what kubectl apply says", Ordered, ContinueOnFailure, func() {
	data, err := os.ReadFile(apiserver.Path("test/integration/admission/testdata/cases.yaml"))
	Expect(err).NotTo(HaveOccurred())
	var examples []example
	Expect(yaml.UnmarshalStrict(data, &examples)).To(Succeed())
	Expect(examples).NotTo(BeEmpty())
	versions := []string{"v1alpha1", "v1alpha2"}

	paths := map[string]string{}
	var reports map[string]fileReport
	BeforeAll(func(ctx SpecContext) {
		directory, stored := GinkgoT().TempDir(), GinkgoT().TempDir()
		for _, version := range versions {
			for i, e := range examplesIn(version, examples) {
				namespace, name := newNamespace(ctx), fmt.Sprintf("%s-%d.yaml", version, i)
				paths[version+e.Case] = writeFile(directory, name, e.manifest(version, namespace, e.Spec))
				if e.Old != nil {
					writeFile(stored, name, e.manifest(version, namespace, e.Old))
				}
			}
		}
		Expect(server.Kubectl(ctx, "", "apply", "-f", stored)).Error().NotTo(HaveOccurred())
		reports = validateDirectory(ctx, directory, "--old", stored)
	})

	for _, version := range versions {
		for _, e := range examplesIn(version, examples) {
			It(fmt.Sprintf("%s: %s: %s", version, e.Want, e.Case), func(ctx SpecContext) {
				path := paths[version+e.Case]
				report := reports[path]
				output, err := server.Kubectl(ctx, "", "apply", "--validate=false", "-f", path)
				if e.Want != "deny" {
					Expect(err).NotTo(HaveOccurred())
					Expect(report.Verdict).To(Equal("accepted"), "%v", report)
					Expect(report.lines("warning")).To(ConsistOf(warningsOf(output)))
					if e.Want == "warn" {
						Expect(report.lines("warning")).To(ContainElement(ContainSubstring(e.Says)))
					}
					return
				}
				Expect(err).To(HaveOccurred())
				Expect(report.Verdict).To(Equal("refused"))
				Expect(report.lines("error")).To(ContainElement(ContainSubstring(e.Says)))
				// After a schema error the API server stops, and validate goes on.
				if !slices.ContainsFunc(report.Findings, func(f finding) bool { return f.Rule == "Schema" }) {
					for _, line := range report.lines("error") {
						Expect(output.Stderr).To(ContainSubstring(line))
					}
				}
			})
		}
	}
})
