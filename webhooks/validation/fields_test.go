package validation_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/admission"
)

var _ = Describe("A cluster", func() {
	const (
		tls   = "networking: {tls: {certificates: {server: {secretName: s}}, "
		users = `[{name: a, permissions: +ping}]`
	)
	DescribeTable("draws no more than", func(version, spec, pattern string) {
		verdict := admission.Review(nil, admission.Cluster(version, spec))
		admission.ExpectSaid(slices.DeleteFunc(admission.SaidUnder("", verdict), func(line string) bool {
			return strings.HasPrefix(line, "warns NoRedundancy")
		}), pattern)
		stored := admission.Cluster(version, spec)
		Expect(admission.Review(stored, stored).Refused).To(BeEmpty(), "what is stored stays writable")
	}, EntryDescription("%s {%s}: %q"),
		Entry(nil, "v1alpha2", "persistenec: {size: 1Gi}", `refuses UnknownField: spec.persistenec: unknown field; did you mean persistence\?$`),
		Entry(nil, "v1alpha2", "Paused: true", `refuses UnknownField: .*did you mean paused`),
		Entry(nil, "v1alpha2", "containers: [{name: server, resources: {limit: {}}}]", `refuses UnknownField: spec.containers\[0\].resources.limit: .*limits`),
		Entry(nil, "v1alpha2", "users: [{name: a, permissions: +ping, pasword: hunter2}]", `refuses UnknownField: spec.users\[0\].pasword: unknown field; [a-z ,]*$`),
		Entry(nil, "v1alpha2", "podLabels: {any: name}, config: {timeout: 1}", ""),
		Entry(nil, "v1alpha1", "podDisruptionBudget: {maxUnavailable: 1}", `refuses UnknownField: spec.podDisruptionBudget.maxUnavailable`),
		Entry(nil, "v1alpha1", "acl: {users: [{name: a, permissions: +ping, enabled: true}]}", `refuses UnknownField: spec.acl.users\[0\].enabled`),

		Entry(nil, "v1alpha1", "replicasPerShard: 1, podMetadata: {labels: {a: b}}, acl: {users: "+users+"}", ""),
		Entry(nil, "v1alpha2", "replicasPerShard: 1", `refuses LegacyFields: spec.replicasPerShard: .*write it as spec.replicas`),
		Entry(nil, "v1alpha2", "acl: {users: "+users+"}", `refuses LegacyFields: spec.acl.users: .*write it as spec.users`),
		Entry(nil, "v1alpha2", "acl: "+users, `refuses UnknownField: spec.acl: `),
		Entry(nil, "v1alpha1", "replicasPerShard: 1, replicas: 0", `refuses ConflictingSpellings: spec.replicasPerShard`),
		Entry(nil, "v1alpha1", "podMetadata: {labels: {a: b}}, podLabels: {a: c}", `refuses ConflictingSpellings: spec.podMetadata.labels`),
		Entry(nil, "v1alpha1", "acl: {users: "+users+"}, users: [{name: b}]", `refuses ConflictingSpellings: spec.acl.users`),
		Entry(nil, "v1alpha1", "acl: {users: "+users+"}, users: []", ""),
		Entry(nil, "v1alpha1", "acl: {users: []}, users: "+users, ""),
		Entry(nil, "v1alpha1", "acl: {users: [{name: a, permissions: +ping, password: {secret: {name: A_B}}}]}",
			`refuses InvalidPasswordSecret: spec.acl.users\[0\].password.secret.name`),
		Entry(nil, "v1alpha1", "podMetadata: {labels: {valkey.io/cluster: x}}", `refuses OwnedPodMetadata: spec.podMetadata.labels\[`),

		Entry(nil, "v1alpha2", "persistence: {size: 8}", `refuses InvalidVolumeSize: .*counts bytes`),
		Entry(nil, "v1alpha2", tls+"serverName: a_b}}", `refuses InvalidHostname: spec.networking.tls.serverName`),
		Entry(nil, "v1alpha2", tls+"clientAuth: {mode: Required, certificateUser: URI, ca: [{configMapName: a}]}}, clusterDomain: a.b.}", ""),
		Entry(nil, "v1alpha2", tls+"clientAuth: {mode: Disabled, ca: [{secretName: a}]}}}", `refuses InvalidClientAuth: .*clientAuth.ca: `),
		Entry(nil, "v1alpha2", tls+"clientAuth: {ca: [{secretName: a, configMapName: a}]}}}", `refuses InvalidClientAuth: .*exactly one`),
		Entry(nil, "v1alpha2", tls+`clientAuth: {certificateUser: URI}}}, image: "valkey/valkey:9.0.3"`, `refuses InvalidClientAuth: .*Valkey 9.0 lacks`),
		Entry(nil, "v1alpha2", tls+"clientAuth: {mode: Required}}}, config: {tls-auth-clients: optional}", `refuses InvalidClientAuth: spec.config`),
	)
})
