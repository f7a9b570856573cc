//go:build e2e

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/bench/verdict"
	"valkey.io/valkey-operator/test/integration/apiserver"
)

// legacyObjects is how many are stored: clusters at the even numbers, and bare nodes at the odd ones.
const legacyObjects = 1000

// measureMigration kills the operator midway through stored objects, and checks each once another has finished.
// The reconcilers work on them meanwhile, but no pod runs.
func measureMigration() {
	server := verdict.Must(apiserver.Start(ctx, apiserver.Options{LegacyCRDs: true, ShippedRBAC: true}))
	defer func() { verdict.Check(server.Stop()) }()
	stored := make([]*unstructured.Unstructured, legacyObjects)
	inParallel(legacyObjects, func(i int) error {
		stored[i] = legacyObject(i)
		return server.Client.Create(ctx, stored[i])
	})
	verdict.Check(server.Install(ctx))
	left := func() (count int) {
		for _, resource := range []string{"valkeyclusters", "valkeynodes"} {
			for _, version := range verdict.Must(server.StoredVersions(ctx, resource)) {
				if version == v1alpha1.GroupVersion.String() {
					count++
				}
			}
		}
		return count
	}

	began := time.Now()
	o := startOperator(server)
	defer func() { o.Kill() }()
	gomega.Eventually(ctx, left).WithPolling(500 * time.Millisecond).Should(gomega.BeNumerically("<", legacyObjects*2/3))
	peak := o.mebibytes("VmHWM")
	o.Kill()
	atKill := left()
	gomega.Expect(atKill).To(gomega.BeNumerically(">", 0), "objects left when the operator was killed")
	o = startOperator(server)
	for _, name := range []string{"valkeyclusters.valkey.io", "valkeynodes.valkey.io"} {
		gomega.Eventually(ctx, func() []string {
			var crd apiextensionsv1.CustomResourceDefinition
			verdict.Check(server.Client.Get(ctx, client.ObjectKey{Name: name}, &crd))
			return crd.Status.StoredVersions
		}).WithPolling(time.Second).Should(gomega.ConsistOf(v1alpha2.GroupVersion.Version))
	}
	took := time.Since(began)
	peak = max(peak, o.mebibytes("VmHWM"))
	o.Kill() // what follows must need no converter
	gomega.Expect(left()).To(gomega.BeZero())
	for _, object := range stored {
		expectWhole(server, object)
	}
	figure(fmt.Sprintf("%d objects", legacyObjects), "all whole after %.0f s; killed with %d to go; peak RSS %.0f MiB", took.Seconds(), atKill, peak)
}

// legacyObject has its name in every value, so that a mix-up shows.
func legacyObject(i int) *unstructured.Unstructured {
	name := fmt.Sprint("legacy", i)
	spec := map[string]any{
		"image":        "example.com/" + name + ":9.1.0",
		"nodeSelector": map[string]any{"pool": name},
		"tolerations":  []any{map[string]any{"key": name, "operator": "Exists"}},
		"config":       map[string]any{"lua-time-limit": fmt.Sprint(1000 + i)},
		"affinity": map[string]any{"podAntiAffinity": map[string]any{"requiredDuringSchedulingIgnoredDuringExecution": []any{
			map[string]any{"topologyKey": "example.com/" + name},
		}}},
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha2.KindValkeyNode))
	if i%2 == 0 {
		object.SetKind(v1alpha2.KindValkeyCluster)
		spec["shards"], spec["users"] = int64(1), []any{map[string]any{"name": name, "nopass": true}}
	}
	object.SetNamespace(corev1.NamespaceDefault)
	object.SetName(name)
	object.SetLabels(map[string]string{"team": name})
	return object
}

func expectWhole(server *apiserver.Server, before *unstructured.Unstructured) {
	now := &unstructured.Unstructured{}
	now.SetGroupVersionKind(v1alpha2.GroupVersion.WithKind(before.GetKind()))
	verdict.Check(server.Client.Get(ctx, client.ObjectKeyFromObject(before), now))
	gomega.Expect([]any{now.GetUID(), now.GetGeneration(), now.GetLabels()}).To(gomega.Equal([]any{before.GetUID(), before.GetGeneration(), before.GetLabels()}))
	spec, _ := before.Object["spec"].(map[string]any)
	for field, value := range spec {
		path := []string{"spec", field}
		if before.GetKind() == v1alpha2.KindValkeyCluster && slices.Contains([]string{"nodeSelector", "tolerations", "affinity"}, field) {
			path = []string{"spec", "scheduling", field}
		}
		if field == "podDisruptionBudget" {
			value = map[string]any{"mode": string(v1alpha2.BudgetCluster)} // what the old default, Managed, is now called
		}
		found, _, _ := unstructured.NestedFieldNoCopy(now.Object, path...) // a missing one is nil
		gomega.Expect(found).To(gomega.Equal(value), "%s of %s", path, before.GetName())
	}
}
