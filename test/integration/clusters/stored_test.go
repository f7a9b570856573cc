package clusters_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var legacySite site

// storeLegacyCluster runs while the only CRDs are upstream's.
func storeLegacyCluster(ctx context.Context) {
	legacySite = createSite(ctx)
	cluster := legacySite.manifest("ValkeyCluster", "db", `
spec:
  shards: 1
  nodeSelector: {disk: fast}
  tolerations: [{key: dedicated, operator: Exists}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [cache]}]}]`)
	cluster.SetAPIVersion("valkey.io/v1alpha1")
	Expect(server.Client.Create(ctx, cluster)).To(Succeed())
}

var _ = Describe("A stored cluster", func() {
	It("with flat scheduling fields gets them on its pods, and the reason LegacyFields", func(ctx SpecContext) {
		s := legacySite.use()
		s.awaitReady(ctx)
		Expect(s.pod(ctx, "db-0-0").Spec).To(And(
			HaveField("NodeSelector", map[string]string{"disk": "fast"}),
			HaveField("Tolerations", ContainElement(HaveField("Key", "dedicated"))),
			HaveField("Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms", ConsistOf(corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: []string{"cache"}}},
			})),
		))
		Eventually(s.cluster).WithArguments(ctx).Should(haveCondition(v1alpha2.ConditionConfigurationWarning, metav1.ConditionTrue, withReason("LegacyFields")))
		Eventually(server.StoredVersions).WithArguments(ctx, "valkeyclusters").Should(HaveKeyWithValue(string(s)+"/db", "valkey.io/v1alpha2"))
	})

	Describe("whose grace period is too short", Ordered, func() {
		var s site
		tooShort := haveCondition(v1alpha2.ConditionConfigurationWarning, metav1.ConditionTrue, withReason("GracePeriodTooShort"))
		havePeriod := func(seconds int64) OmegaMatcher {
			return HaveEach(HaveField("Spec.TerminationGracePeriodSeconds", HaveValue(Equal(seconds))))
		}

		BeforeAll(func(ctx SpecContext) { s = newSite(ctx) })

		It("is honoured, with a warning", func(ctx SpecContext) {
			const spec = `spec: {shards: 1, terminationGracePeriodSeconds: 12, users: [{name: default, nopass: true, permissions: "~* +@all"}]}`
			Expect(unchecked.Create(ctx, s.asWritten("ValkeyCluster", "db", spec))).To(Succeed())
			s.awaitReady(ctx)
			Expect(s.pods(ctx)).To(havePeriod(12))
			Eventually(s.cluster).WithArguments(ctx).Should(tooShort)
			s.fill(ctx, 20, "")
		})

		It("still scales", func(ctx SpecContext) {
			s.settle(ctx, "{replicas: 1}")
			expectFormed(s.addresses(ctx), 1, 1)
			Expect(s.pods(ctx)).To(havePeriod(12))
		})

		It("still heals", func(ctx SpecContext) {
			s.replaceNode(ctx, "db-0-1")
			s.awaitWhole(ctx, 1, 1)
			Expect(s.cluster(ctx)).To(tooShort)
		})

		It("loses the warning when it is fixed, and was announced once", func(ctx SpecContext) {
			s.settle(ctx, "{terminationGracePeriodSeconds: 20}")
			Expect(s.pods(ctx)).To(havePeriod(20))
			Eventually(s.cluster).WithArguments(ctx).Should(lackCondition(v1alpha2.ConditionConfigurationWarning))
			Expect(s.events(ctx, "GracePeriodTooShort")).To(ConsistOf(HaveField("Count", int32(1))))
			s.expectKeys(ctx, 20, "")
		})
	})

	Describe("that cannot be rendered", Ordered, ContinueOnFailure, func() {
		var s site
		var runs []string
		BeforeAll(func(ctx SpecContext) {
			s = newSite(ctx)
			s.form(ctx, `{shards: 1, users: [{name: app, nopass: true, permissions: "(~a* +get)"}]}`)
			runs = s.runs(ctx)
		})

		It("for want of shards stalls, and leaves its servers alone", func(ctx SpecContext) {
			old := s.manifest("ValkeyCluster", "db", "{}")
			old.SetAPIVersion("valkey.io/v1alpha1")
			Expect(unchecked.Patch(ctx, old, mergePatch("spec: {shards: null}"))).To(Succeed())
			Expect(s.await(ctx, v1alpha2.StateFailed, v1alpha2.ReasonInvalidSpec)).To(mentioning("spec.shards"))
			Expect(s.node(ctx, "db-0-0").DeletionTimestamp).To(BeNil())
			s.settle(ctx, "{shards: 1}")
			Expect(s.runs(ctx)).To(Equal(runs))
		})

		It("for an unclosed selector stalls, and keeps the last good users", func(ctx SpecContext) {
			good := get[corev1.Secret](ctx, s, "internal-db-acl").Data
			s.changeAs(ctx, unchecked, `{users: [{name: app, nopass: true, permissions: "(~b* +get"}]}`)
			Expect(s.await(ctx, v1alpha2.StateFailed, v1alpha2.ReasonInvalidSpec)).To(mentioning("spec.users[0].permissions"))
			Expect(get[corev1.Secret](ctx, s, "internal-db-acl").Data).To(Equal(good))
			Expect(loopback.Ask(s.ips(ctx)[0], "ACL", "DRYRUN", "app", "GET", "a")).To(Equal("OK"))

			s.settle(ctx, `{users: [{name: app, nopass: true, permissions: "(~b* +get)"}]}`)
			Expect(loopback.Ask(s.ips(ctx)[0], "ACL", "DRYRUN", "app", "GET", "b")).To(Equal("OK"))
			Expect(s.runs(ctx)).To(Equal(runs))
		})
	})
})
