package servers_test

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("A primary with slots to give", Ordered, func() {
	var (
		source, target *loopback.Server
		from, to       *servers.Conn
		targetID       string
	)
	ask := func(words ...string) string {
		GinkgoHelper()
		return must(loopback.Ask(source.IP, words...))
	}
	slotOf := func(key string) int { return must(strconv.Atoi(ask("CLUSTER", "KEYSLOT", key))) }
	lastJob := func(ctx SpecContext) (topology.Migration, error) {
		server, err := from.Observe(ctx)
		if err != nil {
			return topology.Migration{}, err
		}
		return server.Migrations[0], nil
	}

	BeforeAll(func(ctx SpecContext) {
		options := loopback.ServerOptions{Config: "cluster-enabled yes\ncluster-databases 2\nenable-debug-command yes"}
		var sourceAt, targetAt servers.Endpoint
		source, sourceAt = start(options)
		target, targetAt = start(options)
		from, to = dial(ctx, sourceAt), dial(ctx, targetAt)
		targetID = must(loopback.Ask(target.IP, "CLUSTER", "MYID"))
		ask("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
		ask("CLUSTER", "MEET", target.IP, "6379")
		for _, server := range []*loopback.Server{source, target} {
			Eventually(loopback.Fields, time.Minute).WithArguments(server.IP, "CLUSTER", "INFO").Should(HaveKeyWithValue("cluster_state", "ok"))
		}
		Eventually(loopback.Ask, time.Minute).WithArguments(source.IP, "CLUSTER", "NODES").Should(ContainSubstring(targetID))
	})

	It("weighs a slot by its keys' number and size", func(ctx SpecContext) {
		ask("EVAL", "for i = 1, 5000 do redis.call('SET', KEYS[1] .. i, string.rep('x', 900)) end", "1", "{many}")
		ask("SET", "large", strings.Repeat("x", 2<<20))
		ask("SET", "elsewhere", "x")
		ask("MOVE", "elsewhere", "1")
		Eventually(from.WeighSlots, time.Minute).WithArguments(ctx, int64(77)).Should(And(HaveLen(3),
			HaveKeyWithValue(slotOf("many"), BeNumerically("~", 5_000_000, 500_000)),
			HaveKeyWithValue(slotOf("large"), BeNumerically("~", 2_400_000, 400_000)),
			HaveKeyWithValue(slotOf("elsewhere"), int64(77))))
	})

	It("passes on its libraries, and replaces the target's only if told to", func(ctx SpecContext) {
		library := func(name string, version int) string {
			return fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return %d end)", name, version)
		}
		ask("FUNCTION", "LOAD", library("a", 1))
		ask("FUNCTION", "LOAD", library("b", 1))
		Expect(loopback.Ask(target.IP, "FUNCTION", "LOAD", library("b", 2))).To(Equal("b"))
		libraries := must(from.Libraries(ctx))
		Expect(to.LoadLibraries(ctx, libraries, false)).To(Succeed())
		Expect(to.Libraries(ctx)).To(Equal(map[string]string{"a": library("a", 1), "b": library("b", 2)}))
		Expect(to.LoadLibraries(ctx, libraries, true)).To(Succeed())
		Expect(to.Libraries(ctx)).To(Equal(libraries))
	})

	It("shows a job that does not end, and cancels it", func(ctx SpecContext) {
		slots := topology.Slots{{First: 5, Last: 5}, {First: 10, Last: 20}}
		ask("DEBUG", "SLOTMIGRATION", "PREVENT-PAUSE", "1")
		Expect(from.MigrateSlots(ctx, slots, targetID)).To(Succeed())
		Eventually(loopback.Ask, time.Minute).WithArguments(source.IP, "CLUSTER", "GETSLOTMIGRATIONS").Should(ContainSubstring("waiting-to-pause"))
		Expect(lastJob(ctx)).To(And(HaveField("Slots", slots), HaveField("State", topology.MigrationRunning), HaveField("Phase", topology.ExportStreaming)))
		Expect(from.CancelSlotMigrations(ctx)).To(Succeed())
		Expect(lastJob(ctx)).To(HaveField("State", topology.MigrationCancelled))
		ask("DEBUG", "SLOTMIGRATION", "PREVENT-PAUSE", "0")
	})

	It("moves keys with its writes paused, and takes writes again by itself", func(ctx SpecContext) {
		slot := slotOf("many")
		Expect(from.MigrateSlotsPaused(ctx, topology.Slots{{First: slot, Last: slot}}, targetID, time.Hour)).To(Succeed())
		Eventually(lastJob, time.Minute).WithArguments(ctx).Should(HaveField("State", topology.MigrationSucceeded))
		Expect(loopback.Ask(target.IP, "DBSIZE")).To(Equal("5000"))
		Expect(ask("SET", "large", "x")).To(Equal("OK"))
	})

	It("claims a slot that it credits to another only once it has forgotten that", func(ctx SpecContext) {
		slots := topology.Slots{{First: slotOf("many"), Last: slotOf("many")}}
		// The target would claim the slot again in its next message.
		Expect(target.Stop()).To(Succeed())
		Expect(from.AddSlots(ctx, slots)).To(MatchError(ContainSubstring("already busy")))
		Expect(from.DelSlots(ctx, slots)).To(Succeed())
		Expect(from.AddSlots(ctx, slots)).To(Succeed())
		Expect(must(from.View(ctx)).Myself().Slots).To(Equal(topology.AllSlots()))
	})
})
