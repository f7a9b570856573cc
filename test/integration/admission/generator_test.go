package admission_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/conversion"
)

// generator makes objects from testdata/fragments.yaml, and spoils most of them a little.
type generator struct {
	*rand.Rand
	fragments map[string][]map[string]any
}

func newGenerator(seed uint64) *generator {
	data, err := os.ReadFile("testdata/fragments.yaml")
	Expect(err).NotTo(HaveOccurred())
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	Expect(yaml.UnmarshalStrict(data, &g.fragments)).To(Succeed())
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var (
	oddStrings = []string{"", "a", "A", "a b", " a", "a.b", "a/b", "a/b/c", "-a", "a-", "a_b", "a=b", "/a", "../a", "0", "07", "é", strings.Repeat("a", 64)}
	oddNumbers = []float64{-1, 0, 1, 2, 31, 101, 6379, 8080, 65536, 1 << 31}
	// relatives are values that may stand for each other, valid in some places and not in others.
	relatives = [][]string{
		{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Equal"},
		{"NoSchedule", "NoExecute", "PreferNoSchedule"},
		{"DoNotSchedule", "ScheduleAnyway"},
		{"Required", "Preferred", "Disabled"},
		{"Localhost", "RuntimeDefault", "Unconfined"},
		{"runtime/default", "localhost/a", "localhost/b", "unconfined", "docker/default", "localhost/"},
		{"TCP", "UDP", "SCTP"},
		{"ClusterIP", "NodePort", "LoadBalancer"}, {"Auto", "auto", "Disabled"},
		{"10.0.0.0/8, ::1/128", "10.0.0.1/8", "010.0.0.0/8", "10.0.0.0/8,", "10.0.0.1", "10.0.0.0/33", " ", "::ffff:1.2.3.0/120", "10.0.0.0/8 10.1.0.0/16"},
		{"None", "HostToContainer", "Bidirectional"},
		{"Default", "Unmasked"}, {"Recursive", "MountOption"}, {"NET_ADMIN", "SYS_RESOURCE", "CAP_SYS_ADMIN"},
		{"server", "side", "other", "metrics-exporter", "install-agent"},
		{"data", "run", "tls", "config"}, {"/more", "/a", "/b", "/data"}, {"http", "admin", "extra", "client", "metrics"},
		{"1Gi", "2Gi", "4Gi", "4Mi", "1Mi", "3Mi", "1", "100m", "10m", "50m", "-1", "0", "1500m"},
		{"cpu", "memory", "ephemeral-storage", "storage", "hugepages-2Mi", "hugepages-x", "example.com/gpu", "kubernetes.io/x", "requests.a/b"},
		{"limits.memory", "limits.cpu", "requests.hugepages-2Mi", "requests.storage"},
		{"metadata.labels['team']", "metadata.labels", "metadata.annotations['A/b']", "metadata.labels['A/b']", "spec.host", "status.phase", "status.podIPs"},
		{"rack", "kubernetes.io/hostname", "topology.kubernetes.io/zone", "disk"},
		{"a", "tenant", "team", "app.kubernetes.io/name", "app.kubernetes.io/instance", "controller-revision-hash", "valkey.io/shard-index", "valkey.io/temporary",
			"valkey.io/instance", "valkey.io/instance-index", "valkey.io/role"},
		{"Example.com/Note", "kubernetes.io/config.mirror", "valkey.io/revision", "container.apparmor.security.beta.kubernetes.io/none"},
	}
	// strangers are fields that the fragments lack, by the name of a field that they may stand beside.
	strangers = map[string][]string{
		"image":     {`{"restartPolicy":"Always"}`, `{"command":["a"]}`, `{"volumeDevices":[{"name":"data","devicePath":"/dev/a"}]}`},
		"limits":    {`{"claims":[{"name":"a"}]}`},
		"valueFrom": {`{"value":"a"}`}, "fieldRef": {`{"secretKeyRef":{"name":"a","key":"b"}}`}, "secretRef": {`{"configMapRef":{"name":"a"}}`},
		"exec": {`{"grpc":{"port":1}}`}, "sleep": {`{"exec":{"command":["a"]}}`}, "grpc": {`{"terminationGracePeriodSeconds":1}`},
		"subPath": {`{"subPathExpr":"a"}`}, "type": {`{"localhostProfile":"a"}`}, "operator": {`{"values":["1"]}`, `{"value":"a"}`},
	}
)

func (g *generator) word(like string) string {
	for _, family := range relatives {
		if slices.Contains(family, like) && g.IntN(3) > 0 {
			return pick(g, family...)
		}
	}
	return pick(g, oddStrings...)
}

// spoil changes one place within value.
func (g *generator) spoil(value any) any {
	switch v := value.(type) {
	case string:
		return g.word(v)
	case float64:
		return pick(g, oddNumbers...)
	case bool:
		return !v
	case []any:
		if len(v) == 0 {
			return v
		}
		switch i := g.IntN(len(v)); g.IntN(12) {
		case 0:
			return slices.Delete(v, i, i+1)
		case 1:
			return append(v, runtime.DeepCopyJSONValue(v[i]))
		default:
			v[i] = g.spoil(v[i])
		}
	case map[string]any:
		if len(v) > 0 {
			g.spoilEntry(v)
		}
	}
	return value
}

func (g *generator) spoilEntry(fields map[string]any) {
	// A field is drawn as often as it has values, so that deep ones get their share.
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		keys = append(keys, slices.Repeat([]string{key}, 1+strings.Count(toJSON(fields[key]), ","))...)
	}
	key := pick(g, keys...)
	_, isText := fields[key].(string)
	switch roll := g.IntN(20); {
	case roll == 0:
		delete(fields, key)
	case roll < 4 && strangers[key] != nil:
		Expect(json.Unmarshal([]byte(pick(g, strangers[key]...)), &fields)).To(Succeed())
	case roll < 7 && isText && (strings.Contains(key, "/") || slices.Contains([]string{"cpu", "memory", "hugepages-2Mi", "team", "disk", "a"}, key)):
		value := fields[key]
		delete(fields, key)
		fields[g.word(key)] = value
	default:
		fields[key] = g.spoil(fields[key])
	}
}

// object combines up to three fragments, of which the last is usually spoilt.
func (g *generator) object(kind, namespace string) conversion.Object {
	metadata := map[string]any{"name": "c", "namespace": namespace}
	spec := map[string]any{}
	groups := []string{"both", "both", "both", "placement", "placement", kind}
	switch kind {
	case v1alpha2.KindValkeyCluster:
		spec = map[string]any{"shards": 3.0, "replicas": 1.0, "exporter": map[string]any{"enabled": true}}
	case v1alpha2.KindValkey:
		spec, groups = map[string]any{"replicas": 1.0, "exporter": map[string]any{"enabled": true}}, append(groups, kind, kind)
	default:
		metadata["labels"] = pick(g, map[string]any{},
			map[string]any{v1alpha2.LabelCluster: "c", v1alpha2.LabelShardIndex: "0", v1alpha2.LabelNodeIndex: "0"},
			map[string]any{v1alpha2.LabelInstance: "c", v1alpha2.LabelInstanceIndex: "0"})
	}
	parts := 1 + g.IntN(3)
	for i := range parts {
		group := pick(g, groups...)
		fragment := runtime.DeepCopyJSON(pick(g, g.fragments[group]...))
		if i == parts-1 && g.IntN(10) > 0 {
			g.spoil(fragment)
		}
		if scheduling, nested := fragment["scheduling"].(map[string]any); nested || group == "placement" && kind != v1alpha2.KindValkeyNode {
			if !nested {
				scheduling = fragment
			}
			earlier, _ := spec["scheduling"].(map[string]any)
			fragment = map[string]any{"scheduling": merged(earlier, scheduling)}
		}
		spec = merged(spec, fragment)
	}
	if g.IntN(8) == 0 {
		metadata["name"] = pick(g, "a.b", "1a", strings.Repeat("a", pick(g, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 56, 57, 63, 64)))
	}
	object, err := conversion.Decode([]byte(toJSON(map[string]any{"apiVersion": conversion.V1alpha2, "kind": kind, "metadata": metadata, "spec": spec})))
	Expect(err).NotTo(HaveOccurred())
	return object
}

func merged(base, over map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
