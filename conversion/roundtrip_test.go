package conversion_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"valkey.io/valkey-operator/api/v1alpha1"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

const (
	trips = 10_000
	seed  = 1
)

func pick[T any](c randfill.Continue, choices ...T) T { return choices[c.Intn(len(choices))] }

// filler fills the API's own types in full. Core types, which conversion never looks into, stay small.
func filler(kind, apiVersion string) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0.4).NumElements(0, 2).Funcs(
		func(t *metav1.TypeMeta, _ randfill.Continue) {
			*t = metav1.TypeMeta{Kind: kind, APIVersion: apiVersion}
		},
		func(m *metav1.ObjectMeta, c randfill.Continue) {
			c.Fill(&m.Name)
			c.Fill(&m.Labels)
			c.Fill(&m.Annotations)
			if apiVersion == conversion.V1alpha2 && c.Bool() {
				entries := []string{pick(c, "", "junk", "spec.scheduling={}", "spec.networking={}")}
				for _, spelling := range conversion.Spellings(kind) {
					entries = append(entries, pick(c, "", spelling.Legacy))
				}
				metav1.SetMetaDataAnnotation(m, conversion.AnnotationMarker, strings.Join(entries, ","))
				metav1.SetMetaDataAnnotation(m, conversion.AnnotationServerConfigHash, c.String(8))
			}
		},
		func(s *string, c randfill.Continue) { *s = pick(c, "", "a", c.String(8)) },
		func(v *corev1.Container, c randfill.Continue) { c.Fill(&v.Name); c.Fill(&v.Stdin) },
		func(v *corev1.Affinity, c randfill.Continue) { v.PodAffinity = pick(c, nil, &corev1.PodAffinity{}) },
		func(v *corev1.PodSecurityContext, c randfill.Continue) { c.Fill(&v.RunAsUser) },
		func(v *corev1.SecurityContext, c randfill.Continue) { c.Fill(&v.Privileged) },
		func(v *resource.Quantity, c randfill.Continue) {
			*v = *resource.NewQuantity(c.Int63n(1<<40), resource.BinarySI)
		},
		func(v *intstr.IntOrString, c randfill.Continue) {
			*v = pick(c, intstr.FromInt32(0), intstr.FromString("5%"))
		},
		func(v *v1alpha2.ConfigValue, c randfill.Continue) {
			v.Raw = []byte(pick(c, `""`, `"yes"`, `false`, `0`, `9007199254740993`, `1.5`, `null`, `[]`, `{"a":1}`))
		},
		func(v *v1alpha2.BudgetMode, c randfill.Continue) {
			*v = pick(c, "", v1alpha2.BudgetCluster, v1alpha2.BudgetDisabled)
		},
		func(v *v1alpha1.BudgetPolicy, c randfill.Continue) {
			*v = pick(c, "", v1alpha1.BudgetManaged, v1alpha1.BudgetDisabled)
		},
		// These have defaults, so a stored user has both.
		func(v *v1alpha1.ACLUser, c randfill.Continue) {
			c.FillNoCustom(v)
			v.State, v.Password = pick(c, v1alpha1.UserEnabled, v1alpha1.UserDisabled), cmp.Or(v.Password, &v1alpha1.Password{})
			v.Password.Type = pick(c, v1alpha1.PasswordSecret, v1alpha1.PasswordAny, v1alpha1.PasswordDisabled)
		},
		func(v *v1alpha2.ServerCertificate, c randfill.Continue) { c.Fill(&v.SecretName); c.Fill(&v.IssuerRef) },
	)
}

func must[T any](value T, err error) T {
	if err != nil {
		Fail(err.Error(), 1)
	}
	return value
}

func random(fill *randfill.Filler, typed any) conversion.Object {
	fill.Fill(typed)
	return must(conversion.Decode(must(json.Marshal(typed))))
}

// convert translates an object. Every tenth trip takes the webhook's slower way, through
// JSON, and proves that the result fits the other version's type.
func convert(trip int, object conversion.Object, apiVersion string, typed any) conversion.Object {
	if trip%10 != 0 {
		return must(object.In(apiVersion))
	}
	data := must(conversion.Convert(must(json.Marshal(object)), apiVersion))
	fitting := must(conversion.Decode(data))
	for _, path := range []string{"spec.acl", "spec.podMetadata"} {
		// One that was written empty holds no setting, and the CRD keeps it as it is.
		if members, isObject := fitting.Get(path).(map[string]any); isObject && len(members) == 0 {
			fitting.Remove(path)
		}
	}
	strict := json.NewDecoder(bytes.NewReader(must(json.Marshal(fitting))))
	strict.DisallowUnknownFields()
	Expect(strict.Decode(typed)).To(Succeed(), "trip %d: %s", trip, data)
	return must(conversion.Decode(data))
}

func expectSame(trip int, got, want conversion.Object) {
	if !reflect.DeepEqual(got, want) {
		Expect(got).To(BeComparableTo(want), "trip %d of seed %d", trip, seed)
	}
}

// withoutMarker drops what going up recomputes.
func withoutMarker(object conversion.Object) conversion.Object {
	annotations, _ := object.Get("metadata.annotations").(map[string]any)
	delete(annotations, conversion.AnnotationMarker)
	if len(annotations) == 0 {
		object.Remove("metadata.annotations")
	}
	return object
}

var _ = DescribeTableSubtree("10,000 random round trips", func(kind string, newLegacy, newCurrent func() any) {
	It("from v1alpha1 return the object as it was written", func() {
		fill, moved := filler(kind, conversion.V1alpha1), map[string]int{}
		for trip := range trips {
			original := random(fill, newLegacy())
			// Admission refuses two spellings of one setting, so keep one, by turns.
			for _, spelling := range conversion.Spellings(kind) {
				if spelling.Moved() && original.Has(spelling.Legacy) && original.Has(spelling.Current) {
					original.Remove([]string{spelling.Legacy, spelling.Current}[trip%2])
				}
			}
			up := convert(trip, original, conversion.V1alpha2, newCurrent())
			expectSame(trip, convert(trip, up, conversion.V1alpha1, newLegacy()), original)
			for _, spelling := range conversion.Spellings(kind) {
				if up.Marked(spelling) {
					moved[spelling.Legacy]++
				}
			}
		}
		for _, spelling := range conversion.Spellings(kind) {
			Expect(moved[spelling.Legacy]).To(BeNumerically(">", 100), "too few trips used %s", spelling.Legacy)
		}
	})

	It("from v1alpha2 return the object, whatever its marker says", func() {
		fill, moved := filler(kind, conversion.V1alpha2), map[string]int{}
		for trip := range trips {
			original := random(fill, newCurrent())
			down := convert(trip, original, conversion.V1alpha1, newLegacy())
			for _, spelling := range conversion.Spellings(kind) {
				if _, written := spelling.Value(down); written {
					moved[spelling.Legacy]++
				}
			}
			back := convert(trip, down, conversion.V1alpha2, newCurrent())
			expectSame(trip, withoutMarker(back), withoutMarker(original))
		}
		for _, spelling := range conversion.Spellings(kind) {
			Expect(moved[spelling.Legacy]).To(BeNumerically(">", 20), "too few trips used %s", spelling.Legacy)
		}
	})
},
	Entry(cluster, cluster, func() any { return &v1alpha1.ValkeyCluster{} }, func() any { return &v1alpha2.ValkeyCluster{} }),
	Entry(node, node, func() any { return &v1alpha1.ValkeyNode{} }, func() any { return &v1alpha2.ValkeyNode{} }),
)
