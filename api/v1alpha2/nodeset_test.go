package v1alpha2_test

import (
	"reflect"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/randfill"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// A field that is left out of SharedSpec or Summary still compiles, and one kind would then ignore it.
func TestEveryFieldOfBothKindsIsShared(t *testing.T) {
	var valkey v1alpha2.Valkey
	var cluster v1alpha2.ValkeyCluster
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).MaxDepth(5)
	for _, part := range []any{&valkey.Spec, &valkey.Status, &cluster.Status} {
		filler.Fill(part)
	}
	var valkeyCopy v1alpha2.Valkey
	var clusterCopy v1alpha2.ValkeyCluster
	valkeyCopy.SetSummary(valkey.Summary())
	clusterCopy.SetSummary(cluster.Summary())
	for _, parts := range [][3]any{
		{valkey.Spec, valkey.SharedSpec(), cluster.Spec}, {valkey.Status, valkeyCopy.Status, cluster.Status}, {cluster.Status, clusterCopy.Status, valkey.Status},
	} {
		own, shared, other := reflect.ValueOf(parts[0]), reflect.ValueOf(parts[1]), reflect.TypeOf(parts[2])
		for _, field := range reflect.VisibleFields(own.Type()) {
			if _, both := other.FieldByName(field.Name); both {
				NewWithT(t).Expect(shared.FieldByName(field.Name).Interface()).To(Equal(own.FieldByName(field.Name).Interface()), field.Name)
			}
		}
	}
}
