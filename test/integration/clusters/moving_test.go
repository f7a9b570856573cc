package clusters_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("Moving slots", func() {
	const openUsers = `users: [{name: default, nopass: true, permissions: "~* &* +@all"}]`

	It("to a new shard gives its clients their functions, and no error", func(ctx SpecContext) {
		s := newSite(ctx)
		s.form(ctx, "{shards: 1, "+openUsers+"}")
		first := s.pod(ctx, "db-0-0").Status.PodIP
		Expect(loopback.Ask(first, "FUNCTION", "LOAD", `#!lua name=visits
			redis.register_function('visit', function(keys, args)
				redis.call('PFADD', keys[1], args[1])
				redis.call('PFCOUNT', keys[1])
				return redis.call('INCR', keys[2])
			end)`)).To(Equal("visits"))

		s.change(ctx, "{shards: 2}")
		visits := 0
		Eventually(func() []any {
			for range 20 {
				visits++
				// The slot of {a} is among the first to move.
				Expect(routed(first, "FCALL", "visit", "2", "{a}visitors", "{a}visits", fmt.Sprint(visits))).To(Equal(fmt.Sprint(visits)))
			}
			status := s.cluster(ctx).Status
			return []any{status.Shards, status.State}
		}).WithPolling(0).Should(Equal([]any{int32(2), v1alpha2.StateReady}))
		Expect(loopback.Ask(first, "GET", "{a}visits")).Error().To(MatchError(HavePrefix("MOVED")))
		Expect(loopback.Ask(first, "CLUSTER", "GETSLOTMIGRATIONS")).NotTo(ContainSubstring("failed"))
	})

	It("evicts nothing for a slot that is too heavy, and moves it once there is room", func(ctx SpecContext) {
		s := newSite(ctx)
		s.form(ctx, "{shards: 3, config: {maxmemory: 50mb, maxmemory-policy: allkeys-lru}, "+openUsers+"}")
		// Each tag is in another shard. Half of the last one's bytes would fit on either of the others.
		for tag, count := range map[string]int{"{b}": 24_000, "{c}": 24_000, "{a}": 30_000} {
			for from := 0; from < count; from += 2000 {
				Expect(routed(s.ips(ctx)[0], "EVAL", "for i = 1, 2000 do redis.call('SET', KEYS[1] .. (ARGV[1] + i), ARGV[2]) end return 1",
					"1", tag, fmt.Sprint(from), strings.Repeat("x", 900))).To(Equal("1"))
			}
		}
		keys := func() (total int) {
			for _, ip := range s.ips(ctx) {
				var count int
				Expect(fmt.Sscanf(fields(ip, "INFO", "keyspace")["db0"], "keys=%d", &count)).To(Equal(1))
				total += count
			}
			return total
		}
		s.change(ctx, "{shards: 2}")
		Expect(s.await(ctx, v1alpha2.StateDegraded, "MigrationWouldNotFit")).To(mentioning("db-2-0"))
		Expect(keys()).To(Equal(78_000))

		s.settle(ctx, "{config: {maxmemory: 80mb}}")
		expectFormed(s.addresses(ctx), 2, 0)
		Expect(keys()).To(Equal(78_000))
	})

	It("shrinks and then pauses a job whose writes overflow its buffer", func(ctx SpecContext) {
		s := newSite(ctx)
		s.form(ctx, `{shards: 1, config: {client-output-buffer-limit: "replica 64kb 0 0", repl-backlog-size: 16kb}, `+openUsers+"}")
		first, value := s.pod(ctx, "db-0-0").Status.PodIP, strings.Repeat("x", 100_000)
		// Each write to the slot that moves first is larger than the buffer, and its snapshot lasts until one has come.
		const hot = "{39296}"
		Expect(loopback.Ask(first, "CLUSTER", "KEYSLOT", hot)).To(Equal("16383"))
		Expect(loopback.Ask(first, "SET", hot, value)).To(Equal("OK"))
		Expect(loopback.Ask(first, "CONFIG", "SET", "rdb-key-save-delay", "1000000000")).To(Equal("OK"))
		s.change(ctx, "{shards: 2}")
		jobs := func() (string, error) {
			Expect(routed(first, "SET", hot, value)).To(Equal("OK"))
			return loopback.Ask(first, "CLUSTER", "GETSLOTMIGRATIONS")
		}
		Eventually(jobs).Should(MatchRegexp(`(?s)\n16256-16383\n.*\nfailed\n.*\n15872-16383\n.*\nfailed\n.*\n14336-16383\n.*\nfailed\n`))
		Expect(loopback.Ask(first, "CONFIG", "SET", "rdb-key-save-delay", "0")).To(Equal("OK"))
		s.awaitReady(ctx)
		Expect(jobs()).To(ContainSubstring("\n16352-16383\n"))
		Expect(loopback.Calls(first, "client|pause")).To(BeNumerically(">", 0))
		expectFormed(s.addresses(ctx), 2, 0)
	})

	It("names a module that has not opted in", func(ctx SpecContext) {
		module := filepath.Join(GinkgoT().TempDir(), "plain.so")
		output, err := exec.CommandContext(ctx, "cc", "-shared", "-fPIC", "-o", module, "testdata/plain-module.c").CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "building the module needs a C compiler: %s", output)
		s := newSite(ctx)
		s.form(ctx, fmt.Sprintf("{shards: 1, config: {loadmodule: %q}}", module))
		s.change(ctx, "{shards: 2}")
		Expect(s.await(ctx, v1alpha2.StateDegraded, "MigrationUnsupported")).To(mentioning("the module plain on db-0-0"))
		s.settle(ctx, "{shards: 1}")
	})
})
