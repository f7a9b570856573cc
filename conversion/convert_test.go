package conversion_test

import (
	"fmt"
	"reflect"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
)

func TestConversion(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conversion")
}

func document(format string, args ...any) []byte {
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err != nil {
		panic(err)
	}
	return data
}

func legacy(kind, spec string) []byte {
	return document("{apiVersion: valkey.io/v1alpha1, kind: %s, metadata: {}, spec: %s}", kind, spec)
}

func current(kind, spec, marker string) []byte {
	return document("{apiVersion: valkey.io/v1alpha2, kind: %s, metadata: {annotations: {valkey.io/legacy-fields: %q}}, spec: %s}", kind, marker, spec)
}

const (
	cluster = "ValkeyCluster"
	node    = "ValkeyNode"
	server  = "{certificates: {server: {secretName: s}}}"
)

var pairs = []struct{ kind, legacy, current, marker string }{
	{cluster, `{shards: 1}`, `{shards: 1}`, ""},
	{cluster, `{affinity: {nodeAffinity: {}}, priorityClassName: p}`, `{scheduling: {affinity: {nodeAffinity: {}}, priorityClassName: p}}`, "spec.affinity,spec.priorityClassName"},
	{cluster, `{tolerations: [], nodeSelector: {}, topologySpreadConstraints: []}`, `{scheduling: {tolerations: [], nodeSelector: {}, topologySpreadConstraints: []}}`,
		"spec.nodeSelector,spec.tolerations,spec.topologySpreadConstraints"},
	{cluster, `{affinity: {}, scheduling: {tolerations: []}}`, `{scheduling: {affinity: {}, tolerations: []}}`, "spec.affinity"},
	{cluster, `{affinity: {}, scheduling: {}}`, `{scheduling: {affinity: {}}}`, "spec.affinity,spec.scheduling={}"},
	{cluster, `{tls: {certificate: {secretName: s}}}`, `{networking: {tls: ` + server + `}}`, "spec.tls"},
	{cluster, `{tls: {}}`, `{networking: {tls: {}}}`, "spec.tls"},
	{cluster, `{networking: {tls: {certificate: {secretName: s}}}}`, `{networking: {tls: ` + server + `}}`, "spec.networking.tls.certificate"},
	{cluster, `{podDisruptionBudget: Managed}`, `{podDisruptionBudget: {mode: Cluster}}`, "spec.podDisruptionBudget"},
	{cluster, `{podDisruptionBudget: Disabled}`, `{podDisruptionBudget: {mode: Disabled}}`, "spec.podDisruptionBudget"},
	{cluster, `{podDisruptionBudget: {mode: Disabled}}`, `{podDisruptionBudget: {mode: Disabled}}`, ""},
	{node, `{affinity: {}, tls: {certificate: {secretName: s}}}`, `{affinity: {}, tls: ` + server + `}`, "spec.tls.certificate"},
}

var _ = Describe("Convert", func() {
	for _, pair := range pairs {
		It("translates both ways: "+pair.kind+" "+pair.legacy, func() {
			v1, v2 := legacy(pair.kind, pair.legacy), current(pair.kind, pair.current, pair.marker)
			Expect(conversion.Convert(v1, conversion.V1alpha2)).To(MatchJSON(v2))
			Expect(conversion.Convert(v2, conversion.V1alpha1)).To(MatchJSON(v1))
		})
	}

	DescribeTable("going up", func(from, to, marker string) {
		Expect(conversion.Convert(legacy(cluster, from), conversion.V1alpha2)).To(MatchJSON(current(cluster, to, marker)))
	},
		Entry("nested wins", `{priorityClassName: a, scheduling: {priorityClassName: b}}`, `{scheduling: {priorityClassName: b}}`, ""),
		Entry("the newer TLS spelling wins", `{tls: {certificate: {secretName: a}}, networking: {tls: {certificate: {secretName: s}}}}`,
			`{networking: {tls: `+server+`}}`, "spec.networking.tls.certificate"),
		Entry("null is absent", `{affinity: null}`, `{}`, ""),
	)

	It("gives a fragment metadata, and the marker going up", func() {
		Expect(conversion.Convert(document(`{apiVersion: valkey.io/v1alpha1, kind: ValkeyNode}`), conversion.V1alpha2)).
			To(MatchJSON(document(`{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, metadata: {annotations: {valkey.io/legacy-fields: ""}}}`)))
		Expect(conversion.Convert(document(`{apiVersion: valkey.io/v1alpha2, kind: ValkeyNode, status: {}}`), conversion.V1alpha1)).
			To(MatchJSON(document(`{apiVersion: valkey.io/v1alpha1, kind: ValkeyNode, metadata: {}, status: {}}`)))
	})

	It("recomputes a marker that the input brought", func() {
		forged := document(`{apiVersion: valkey.io/v1alpha1, kind: ValkeyCluster, metadata: {annotations: {valkey.io/legacy-fields: spec.affinity}}, spec: {}}`)
		Expect(conversion.Convert(forged, conversion.V1alpha2)).To(MatchJSON(current(cluster, "{}", "")))
	})

	It("keeps every digit of a number", func() {
		Expect(conversion.Convert(legacy(cluster, "{config: {maxmemory: 9007199254740993}}"), conversion.V1alpha2)).To(ContainSubstring("9007199254740993"))
	})

	DescribeTable("fails clearly", func(input, version, says string) {
		_, err := conversion.Convert([]byte(input), version)
		Expect(err).To(MatchError(ContainSubstring(says)))
	},
		Entry("on null", "null", conversion.V1alpha2, "decode"),
		Entry("on another kind", string(legacy("Pod", "{}")), conversion.V1alpha2, `"Pod"`),
		Entry("on another version", string(legacy(node, "{}")), "valkey.io/v9", "valkey.io/v9"),
	)
})

// FuzzConvert checks that no input panics, and that after one trip up, round trips keep the spec.
func FuzzConvert(f *testing.F) {
	for _, pair := range pairs {
		f.Add(legacy(pair.kind, pair.legacy))
		f.Add(current(pair.kind, pair.current, pair.marker))
	}
	f.Add(legacy(cluster, `{affinity: 1, scheduling: 2, tls: [], networking: {tls: null}, podDisruptionBudget: 3}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		object, err := conversion.Decode(data)
		if err != nil {
			return
		}
		if object, err = object.In(conversion.V1alpha1); err != nil {
			return
		}
		in := func(object conversion.Object, version string) conversion.Object {
			converted, err := object.In(version)
			if err != nil {
				t.Fatalf("cannot convert its own output: %v", err)
			}
			return converted
		}
		first := in(object, conversion.V1alpha2)
		if _, found := first.Annotation(conversion.AnnotationMarker); !found {
			t.Fatalf("no marker in %v", first)
		}
		if second := in(in(first, conversion.V1alpha1), conversion.V1alpha2); !reflect.DeepEqual(first["spec"], second["spec"]) {
			t.Fatalf("%v became %v", first, second)
		}
	})
}
