package cli_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

const legacyManifests = "testdata/legacy.yaml"

var (
	applyModes = []string{"--server-side=false", "--server-side=true"}
	// legacyNamespaces hold, for each mode, what was applied under the legacy CRDs.
	legacyNamespaces = map[string]string{}
)

func storeLegacyObjects(ctx context.Context) {
	GinkgoHelper()
	for _, mode := range applyModes {
		legacyNamespaces[mode] = newNamespace(ctx)
		Expect(server.Kubectl(ctx, "", "apply", mode, "-n", legacyNamespaces[mode], "-f", legacyManifests)).Error().NotTo(HaveOccurred())
	}
}

// state is what must not change in a stored object.
type state struct {
	Spec       any
	Generation int64
	Hash       string
}

func storedStates(ctx context.Context, namespace string) map[string]state {
	GinkgoHelper()
	states := map[string]state{}
	for _, kind := range []string{v1alpha2.KindValkeyCluster, v1alpha2.KindValkeyNode} {
		var objects unstructured.UnstructuredList
		objects.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind + "List"))
		Expect(server.Client.List(ctx, &objects, client.InNamespace(namespace))).To(Succeed())
		for _, object := range objects.Items {
			states[object.GetName()] = state{object.Object["spec"], object.GetGeneration(), object.GetAnnotations()[conversion.AnnotationServerConfigHash]}
		}
	}
	return states
}

var _ = Describe("migrated manifests", func() {
	for _, mode := range applyModes {
		It("apply over the stored legacy objects and change nothing, with "+mode, func(ctx SpecContext) {
			namespace := legacyNamespaces[mode]
			before := storedStates(ctx, namespace)
			Expect(before).To(HaveLen(4))
			Expect(before["single"].Hash).To(Equal("12345"))
			Expect(before["block"].Spec).To(HaveKeyWithValue("scheduling", HaveLen(4)))

			migrated, code := plugin(ctx, "", "migrate", "-f", legacyManifests)
			Expect(code).To(BeZero())
			Expect(migrated).NotTo(ContainSubstring("v1alpha1"))

			By("validating both forms against an export, which excuses the stored flat fields")
			export, err := server.Kubectl(ctx, "", "get", "valkeyclusters,valkeynodes", "-n", namespace, "-o", "yaml", "--show-managed-fields")
			Expect(err).NotTo(HaveOccurred())
			directory := GinkgoT().TempDir()
			for _, path := range []string{legacyManifests, writeFile(directory, "migrated.yaml", migrated)} {
				stdout, code := plugin(ctx, export.Stdout, "validate", "-f", path, "--old", "-")
				Expect(code).To(BeZero(), stdout)
				Expect(stdout).NotTo(ContainSubstring("restart"))
			}

			Expect(server.Kubectl(ctx, migrated, "apply", mode, "-n", namespace, "-f", "-")).Error().NotTo(HaveOccurred())
			Expect(storedStates(ctx, namespace)).To(Equal(before))

			By("creating from them, which the legacy manifests no longer can")
			fresh := newNamespace(ctx)
			Expect(server.Kubectl(ctx, migrated, "apply", mode, "-n", fresh, "-f", "-")).Error().NotTo(HaveOccurred())
			Expect(storedStates(ctx, fresh)["block"]).To(Equal(before["block"]))
		})
	}
})
