package clusters_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("Scaling shards", Ordered, func() {
	// About 22 MB on each of two shards.
	const keys = 400
	padding := strings.Repeat("x", 100_000)
	var s site
	var source, password string
	BeforeAll(func(ctx SpecContext) {
		s = newSite(ctx)
		s.form(ctx, "{shards: 1}")
		s.fill(ctx, keys, padding)
	})
	AfterEach(func(ctx SpecContext) { s.expectKeys(ctx, keys, padding) })

	It("out ends balanced", func(ctx SpecContext) {
		s.settle(ctx, "{shards: 2}")
		expectFormed(s.addresses(ctx), 2, 0)
	})

	It("in does not start what would not fit", func(ctx SpecContext) {
		s.settle(ctx, "{config: {maxmemory: 36mb}}")
		s.change(ctx, "{shards: 1}")
		status := s.await(ctx, v1alpha2.StateDegraded, "MigrationWouldNotFit")
		Expect(status).To(And(mentioning("db-0-0"), mentioning("maxmemory"), HaveField("SlotsToMove", int32(8192))))
		expectFormed(s.addresses(ctx), 2, 0)
	})

	It("in stops with the server's reason when a migration fails", func(ctx SpecContext) {
		source = s.pod(ctx, "db-1-0").Status.PodIP
		password = string(get[corev1.Secret](ctx, s, "internal-db-system-passwords").Data["_replication"])
		Expect(loopback.Ask(source, "CONFIG", "SET", "primaryauth", "wrong")).To(Equal("OK"))
		s.change(ctx, "{config: null}")
		Expect(s.await(ctx, v1alpha2.StateDegraded, "MigrationFailed")).To(And(mentioning("db-1-0"), mentioning("WRONGPASS")))
		expectFormed(s.addresses(ctx), 2, 0)
	})

	It("in goes on by itself once the cause is gone, and removes the shard", func(ctx SpecContext) {
		Expect(loopback.Ask(source, "CONFIG", "SET", "primaryauth", password)).To(Equal("OK"))
		s.awaitReady(ctx)
		expectFormed(s.addresses(ctx), 1, 0)
		Eventually(func() map[string]string { return s.inventory(ctx, owner) }).ShouldNot(HaveKey(MatchRegexp("db-1-|shard-1")))
	})
})
