package conversion_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/integration/apiserver"
)

var _ = Describe("with an API server", Ordered, ContinueOnFailure, func() {
	const (
		recentUser  = `{name: app, state: Enabled, password: {type: Secret, secret: {name: s}}, permissions: +ping}`
		recentOther = `{name: old, state: Disabled, password: {type: Any}}`
		currentUser = `{name: app, enabled: true, nopass: false, resetpass: false, passwordSecret: {name: s}, permissions: +ping}`
		recent      = `replicasPerShard: 2, podMetadata: {labels: {team: pay}}, acl: {users: [` + recentUser + `]}`
		current     = `replicas: 2, podLabels: {team: pay}, users: [` + currentUser + `]`
	)

	BeforeAll(func(ctx SpecContext) {
		startLegacyServer(ctx)
		By("storing a field of a later upstream")
		Expect(server.Kubectl(ctx, "", "patch", "crd", "valkeyclusters.valkey.io", "--type", "json", "-p",
			`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/x-kubernetes-preserve-unknown-fields", "value": true}]`)).
			Error().NotTo(HaveOccurred())
		later := manifest(v1, cluster, "later", shards, `probes: {period: 3}, acl: {systemUsers: {days: 30}, users: [{name: a, databases: {ids: [1]}}]}`)
		Eventually(func() error { _, err := server.Kubectl(ctx, later, "create", "-f", "-"); return err }).Should(Succeed())
		Expect(server.Install(ctx)).To(Succeed())
		startOperator(ctx, apiserver.OperatorOptions{})
	})

	It("a stored field that is unknown outlasts writes in both versions", func(ctx SpecContext) {
		s := subject{kind: cluster, name: "later"}
		Eventually(s.patch).WithArguments(ctx, v2, `{"spec":{"shards":4}}`).Should(Succeed())
		Expect(s.patch(ctx, v1, `{"spec":{"shards":5}}`)).To(Succeed())
		Expect(read(ctx, v1, cluster, s.name)).To(holding(`shards: 5, probes: {period: 3}`,
			`acl: {systemUsers: {days: 30}, users: [{name: a, databases: {ids: [1]}, state: Enabled, password: {type: Secret}}]}`))
		Expect(s.patch(ctx, v2, `{"spec":{"probes":{"period":4}}}`)).To(MatchError(ContainSubstring("spec.probes: unknown field")))
		Expect(s.patch(ctx, v2, `{"spec":{"probes":null}}`)).To(Succeed())
	})

	DescribeTable("an unknown field is refused by every client", func(ctx SpecContext, version, kind, spec, message string) {
		for _, flags := range [][]string{{"--validate=false"}, {"--validate=strict"}, {"--validate=false", "--server-side"}} {
			output, err := server.Kubectl(ctx, manifest(version, kind, "misspelt", spec), append([]string{"apply", "-f", "-"}, flags...)...)
			Expect(err).To(HaveOccurred(), "%s", flags)
			Expect(output.Stderr).To(ContainSubstring(message), "%s", flags)
		}
	}, EntryDescription("%s %s {%s}: %s"),
		Entry(nil, v1, cluster, shards+", replicaz: 1", "did you mean replicas?"),
		Entry(nil, v2, "Valkey", "persistenec: {size: 1Gi}", "did you mean persistence?"),
		Entry(nil, v1, node, "containers: [{name: server, env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: b, optinal: true}}}]}]", "did you mean optional?"),
		Entry(nil, v2, cluster, shards+", networking: {perNodeServices: {type: NodePort}}", "spec.networking.perNodeServices.type"),
	)

	It("kubectl explain still knows the fields at every depth", func(ctx SpecContext) {
		Eventually(func() (string, error) {
			output, err := server.Kubectl(ctx, "", "explain", "valkeycluster.spec.networking.tls.clientAuth", "--api-version", v2)
			return output.Stdout, err
		}).Should(And(ContainSubstring("certificateUser"), ContainSubstring("Mode is Required")))
	})

	It("server-side apply still merges users by name", func(ctx SpecContext) {
		for _, name := range []string{"a", "b"} {
			text := manifest(v2, cluster, "shared", shards, "users: [{name: "+name+"}]")
			Expect(server.Kubectl(ctx, text, "apply", "--server-side", "--field-manager", name, "-f", "-")).Error().NotTo(HaveOccurred())
		}
		Expect(read(ctx, v2, cluster, "shared").Get("spec.users")).To(HaveLen(2))
	})

	for _, serverSide := range []bool{false, true} {
		Describe("a user of "+modes[serverSide]+" apply", func() {
			start := func(ctx SpecContext, name, spec string) subject {
				s := subject{kind: cluster, name: fmt.Sprint(name, "-", modes[serverSide]), serverSide: serverSide}
				s.apply(ctx, v1, shards, spec)
				s.operate(ctx)
				return s
			}

			It("writes upstream's recent spellings, reads them back, changes them and moves to v1alpha2", func(ctx SpecContext) {
				s := start(ctx, "recent", recent)
				s.settle(ctx, v1, shards, recent)
				Expect(read(ctx, v1, cluster, s.name)).To(holding(recent, "replicas: null, users: null, podLabels: null"))
				Expect(s.stored(ctx)).To(holding(current, "replicasPerShard: null, acl: null, podMetadata: null"))
				s.settle(ctx, v1, shards, `replicasPerShard: 1, acl: {users: [`+recentOther+`]}`)
				Expect(s.stored(ctx)).To(holding(`replicas: 1, podLabels: null, users: [{name: old, enabled: false, nopass: true, resetpass: false}]`))
				s.settle(ctx, v1, shards, recent)
				s.apply(ctx, v2, shards, current)
				Expect(s.stored(ctx)).To(holding(current), "the first apply must already keep everything")
				s.settle(ctx, v2, shards, current)
			})

			It("respells a manifest as upstream advises", func(ctx SpecContext) {
				s := start(ctx, "respelt", current)
				s.apply(ctx, v1, shards, recent)
				Expect(s.stored(ctx)).To(holding(current))
				s.settle(ctx, v1, shards, recent)
				Expect(read(ctx, v1, cluster, s.name)).To(holding(recent, "replicas: null, users: null, podLabels: null"))
			})
		})
	}
})
