package metrics_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// object is one of any kind, called db, in a namespace of its own.
type object struct{ *unstructured.Unstructured }

func manifest(kind, namespace, spec string) *unstructured.Unstructured {
	GinkgoHelper()
	u := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("spec: "+spec), &u.Object)).To(Succeed())
	u.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(kind))
	u.SetNamespace(namespace)
	u.SetName("db")
	return u
}

func newNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace, err := server.NewNamespace(ctx)
	Expect(err).NotTo(HaveOccurred())
	return namespace
}

// create returns the object as the API server answered, before any controller has seen it.
func create(ctx context.Context, kind, namespace, spec string) object {
	GinkgoHelper()
	o := object{manifest(kind, namespace, spec)}
	Expect(server.Client.Create(ctx, o.Unstructured)).To(Succeed())
	DeferCleanup(func(ctx SpecContext) error { return client.IgnoreNotFound(server.Client.Delete(ctx, o.Unstructured)) })
	return o
}

// patch leaves the object as the API server answered.
func (o object) patch(ctx context.Context, text string) {
	GinkgoHelper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	Expect(err).NotTo(HaveOccurred())
	Expect(server.Client.Patch(ctx, o.Unstructured, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

// holds reports whether the present spec has a condition of this truth and, if any are given, one of the reasons.
func (o object) holds(condition, truth string, reasons ...string) bool {
	observed, _, _ := unstructured.NestedInt64(o.Object, "status", "observedGeneration")
	conditions, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	return observed == o.GetGeneration() && slices.ContainsFunc(conditions, func(item any) bool {
		c := item.(map[string]any)
		return c["type"] == condition && c["status"] == truth && (reasons == nil || slices.Contains(reasons, c["reason"].(string)))
	})
}

// awaitReady reads the object until its Ready condition is as given.
func (o object) awaitReady(ctx context.Context, truth string, reasons ...string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		g.Expect(server.Client.Get(ctx, client.ObjectKeyFromObject(o), o.Unstructured)).To(Succeed())
		g.Expect(o.holds(v1alpha2.ConditionReady, truth, reasons...)).To(BeTrue(), "%v", o.Object["status"])
	}).Should(Succeed())
}

// selector selects the object's series of a metric, or of all if the name is empty.
func (o object) selector(metric string, matchers ...string) string {
	if metric != "" {
		metric = "valkey_operator_" + metric
	}
	return fmt.Sprintf(`%s{kind=%q, target_namespace=%q, name="db", %s}`, metric, o.GetKind(), o.GetNamespace(), strings.Join(matchers, ", "))
}

// expectValues waits for one scrape of the leader to show all the values. A key is a metric, then a space and a matcher.
func (o object) expectValues(want map[string]float64) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		all := leader.scrape()
		for key, value := range want {
			metric, matcher, _ := strings.Cut(key, " ")
			g.Expect(all.sum(o.selector(metric, matcher))).To(Equal(value), key)
		}
	}).Should(Succeed())
}
