package admission_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/test/integration/apiserver"
)

// example is one row of testdata/cases.yaml, whose header explains the fields.
type example struct {
	Case, Kind, Name, Want, Says string
	Labels                       map[string]string
	Annotations                  map[string]string
	Old, Spec                    map[string]any
	Valkey                       *struct{ Want, Says string }
}

func (e example) apply(ctx context.Context, namespace, version string, spec map[string]any, flags ...string) (apiserver.Output, error) {
	kind := cmp.Or(e.Kind, "ValkeyCluster")
	whole := map[string]any{}
	switch kind {
	case "ValkeyCluster":
		whole = fields(`{shards: 3, replicas: 1, image: "valkey/valkey:9.1.0"}`)
	case "Valkey":
		whole = fields(`{replicas: 1, image: "valkey/valkey:9.1.0"}`)
	}
	maps.Copy(whole, spec)
	metadata := map[string]any{"name": cmp.Or(e.Name, "c"), "namespace": namespace}
	if e.Labels != nil {
		metadata["labels"] = e.Labels
	}
	if e.Annotations != nil {
		metadata["annotations"] = e.Annotations
	}
	manifest := toJSON(map[string]any{"apiVersion": "valkey.io/" + version, "kind": kind, "metadata": metadata, "spec": whole})
	return server.Kubectl(ctx, manifest, append([]string{"apply", "-f", "-"}, flags...)...)
}

// holds applies the example in a fresh namespace and checks the answer.
func (e example) holds(ctx context.Context, version string, flags ...string) apiserver.Output {
	GinkgoHelper()
	namespace := newNamespace(ctx)
	if e.Old != nil {
		Expect(e.apply(ctx, namespace, version, e.Old, flags...)).Error().NotTo(HaveOccurred())
	}
	output, err := e.apply(ctx, namespace, version, e.Spec, flags...)
	switch e.Want {
	case "deny":
		Expect(err).To(HaveOccurred())
		// Only what follows counts: before it, kubectl may repeat the manifest.
		Expect(output.Stderr).To(MatchRegexp(`(?s)is invalid.*\Q%s\E`, e.Says))
	case "warn":
		Expect(err).NotTo(HaveOccurred())
		Expect(output.Stderr).To(MatchRegexp(`Warning: .*\Q%s\E`, e.Says))
	default:
		Expect(e.Want).To(Equal("allow"))
		Expect(err).NotTo(HaveOccurred())
		Expect(output.Stderr).To(BeEmpty())
	}
	return output
}

var _ = Describe("kubectl apply", func() {
	data, err := os.ReadFile("testdata/cases.yaml")
	Expect(err).NotTo(HaveOccurred())
	var examples []example
	Expect(yaml.UnmarshalStrict(data, &examples)).To(Succeed())

	for _, e := range examples {
		if e.Kind == "ValkeyNode" {
			continue
		}
		if e.Kind = "Valkey"; e.Valkey != nil {
			e.Want, e.Says = e.Valkey.Want, e.Valkey.Says
		}
		It(fmt.Sprintf("Valkey: %s: %s", e.Want, e.Case), func(ctx SpecContext) {
			e.holds(ctx, "v1alpha2", "--validate=false")
		})
	}

	for _, version := range versions {
		for _, e := range examples {
			if e.Kind == "Valkey" {
				continue
			}
			It(fmt.Sprintf("%s: %s: %s", version, e.Want, e.Case), func(ctx SpecContext) {
				e.holds(ctx, version, "--validate=false")
			})
		}

		for _, flags := range [][]string{
			{"--validate=false"}, {"--validate=strict"}, {"--dry-run=server"},
			{"--server-side", "--validate=false"}, {"--server-side", "--validate=strict"},
		} {
			It(fmt.Sprintf("%s %v refuses all five flat fields at once, new or added later", version, flags), func(ctx SpecContext) {
				flat := fields(`{affinity: {}, nodeSelector: {disk: ssd}, tolerations: [], priorityClassName: high,
					topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule}]}`)
				for _, old := range []map[string]any{nil, {}} {
					output := example{Old: old, Spec: flat, Want: "deny", Says: "has moved"}.holds(ctx, version, flags...)
					for name := range flat {
						Expect(output.Stderr).To(ContainSubstring("write it as spec.scheduling." + name))
					}
				}
			})
		}

		It(version+" lists every fault with its path, value and fix", func(ctx SpecContext) {
			output := example{Want: "deny", Says: "spec", Spec: fields(`{terminationGracePeriodSeconds: 14, nodeSelector: {disk: ssd},
				config: {hz: 1.5, save: [900, 1]}, users: [{name: _me}], rollout: {maxParallelShards: 0%}}`)}.holds(ctx, version)
			GinkgoWriter.Println(output.Stderr)
			Expect(output.Stderr).To(And(
				ContainSubstring("spec.terminationGracePeriodSeconds: Invalid value: 14: must be at least 15 = ceil(cluster-manual-failover-timeout 5000 ms / 1000) + 10; raise it to 15"),
				ContainSubstring(`spec.nodeSelector: Invalid value: {"disk":"ssd"}: this field has moved; write it as spec.scheduling.nodeSelector`),
				ContainSubstring("spec.config[hz]: Invalid value: 1.5: must be a string"),
				ContainSubstring("spec.config[save]: Invalid value: [900,1]: must be a string"),
				ContainSubstring(`spec.users[0].name: Invalid value: "_me"`),
				ContainSubstring(`spec.rollout.maxParallelShards: Invalid value: "0%"`),
			))
		})
	}

	It("takes a null flat field as absent", func(ctx SpecContext) {
		null := example{Spec: fields(`{affinity: null}`), Want: "allow"}
		null.holds(ctx, "v1alpha1")
		null.holds(ctx, "v1alpha2", "--server-side")
	})

	It("refuses a null config value, which only server-side apply lets through", func(ctx SpecContext) {
		example{Spec: fields(`{config: {save: null}}`), Want: "deny", Says: "spec.config[save]"}.holds(ctx, "v1alpha2", "--server-side")
	})

	DescribeTable("older spellings", func(ctx SpecContext, version, kind, spec, want, says string) {
		example{Kind: kind, Spec: fields(spec), Want: want, Says: says}.holds(ctx, version, "--validate=false")
	},
		EntryDescription("%[1]s %[2]s %[3]s: %[4]s %[5]s"),
		Entry(nil, "v1alpha1", "", `{tls: {certificate: {secretName: s}}}`, "warn", "spec.networking.tls"),
		Entry(nil, "v1alpha2", "", `{tls: {certificate: {secretName: s}}}`, "deny", "spec.networking.tls"),
		Entry(nil, "v1alpha1", "", `{networking: {tls: {certificate: {secretName: s}}}}`, "warn", "certificates.server"),
		Entry(nil, "v1alpha2", "", `{networking: {tls: {certificate: {secretName: s}}}}`, "deny", "certificates"),
		Entry(nil, "v1alpha1", "ValkeyNode", `{tls: {certificate: {secretName: s}}}`, "warn", "spec.tls.certificates.server"),
		Entry(nil, "v1alpha2", "ValkeyNode", `{tls: {certificate: {secretName: s}, certificates: {server: {secretName: s}}}}`, "deny", "has moved"),
		Entry(nil, "v1alpha1", "", `{podDisruptionBudget: Managed}`, "warn", `{"mode":"Cluster"}`),
		Entry(nil, "v1alpha1", "", `{podDisruptionBudget: {mode: Disabled}}`, "allow", ""),
		Entry(nil, "v1alpha1", "", `{podDisruptionBudget: Cluster}`, "deny", "Managed"),
		Entry(nil, "v1alpha1", "", `{podDisruptionBudget: 1}`, "deny", "mode: Cluster"),
		Entry(nil, "v1alpha1", "", `{podDisruptionBudget: {maxUnavailable: 1}}`, "deny", "unknown field"),
	)
})
