package validation_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
	"valkey.io/valkey-operator/webhooks/validation"
)

const typicalSpec = `shards: 3, replicas: 1, image: "valkey/valkey:9.1.0", exporter: {enabled: true}, persistence: {size: 10Gi},
	resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}, podLabels: {team: cache},
	config: {maxmemory: 1gb, maxmemory-policy: allkeys-lru, appendonly: yes, save: "900 1", timeout: 300},
	scheduling: {node: {spread: {shard: {mode: Required}}}, tolerations: [{key: cache, operator: Exists}]},
	networking: {tls: {certificates: {server: {secretName: tls}}}},
	users: [{name: default, enabled: false}, {name: app, keys: {readWrite: ["app:*"]}, commands: {allow: ["@read", "@write"], deny: [flushall]}}]`

// benchmarkReview times an update from old, or a create where that is empty, and checks its verdict.
func benchmarkReview(b *testing.B, name, old, sent string, refused bool) {
	decode := func(spec string) conversion.Object {
		data, err := yaml.YAMLToJSON([]byte("{apiVersion: valkey.io/v1alpha2, kind: ValkeyCluster, metadata: {name: c, namespace: ns}, spec: {" + spec + "}}"))
		if err != nil {
			b.Fatal(err)
		}
		decoded, err := conversion.Decode(data)
		if err != nil {
			b.Fatal(err)
		}
		return decoded
	}
	write := validation.Write{Object: decode(sent)}
	if old != "" {
		write.Old = decode(old)
	}
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if verdict, err := validation.Review(write); err != nil || len(verdict.Refused) > 0 != refused {
				b.Fatal(verdict.Refused, err)
			}
		}
	})
}

func BenchmarkTypical(b *testing.B) {
	benchmarkReview(b, "create", "", typicalSpec, false)
	benchmarkReview(b, "scale", typicalSpec, typicalSpec+", shards: 4", false)
	benchmarkReview(b, "roll", typicalSpec, typicalSpec+`, image: "valkey/valkey:9.1.1"`, false)
}

// BenchmarkGrowth takes each limit in steps of ten or four. Every run is an update that restarts the pods.
func BenchmarkGrowth(b *testing.B) {
	for _, dimension := range []struct {
		name  string
		sizes []int
		spec  func(int) string
	}{
		{"shards", []int{10, 100, 1000}, func(n int) string { return fmt.Sprint("replicas: 3, shards: ", n) }},
		{"users", []int{10, 100, 1000}, func(n int) string {
			return "users: [" + admission.Repeated(n, `{name: u%d, keys: {readOnly: ["a:*"]}, permissions: "+get (~b +set)"}`) + "]"
		}},
		{"directives", []int{10, 100, 1000}, func(n int) string { return "image: a, config: {" + admission.Repeated(n, "module.a%d: 1") + "}" }},
		{"storedFaults", []int{10, 100, 1000}, func(n int) string { return "podLabels: {" + admission.Repeated(n, "a %d: b") + "}" }},
		{"sidecars", []int{2, 8, 32}, func(n int) string { return "containers: [" + admission.Repeated(n, "{name: c%d, image: a}") + "]" }},
		{"mergedVariables", []int{16, 64, 256}, func(n int) string {
			return "containers: [{name: server, env: [" + admission.Repeated(n, "{name: V%d}") + "]}]"
		}},
	} {
		for _, n := range dimension.sizes {
			spec := "shards: 3, " + dimension.spec(n)
			benchmarkReview(b, fmt.Sprintf("%s=%d", dimension.name, n), spec, spec+", serviceAccountName: a", false)
		}
	}
	benchmarkReview(b, "pastTheLimit", "", "shards: 2147483647, replicas: 2147483647", true)
}
