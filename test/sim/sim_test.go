package sim_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/sim"
)

var (
	first = flag.Uint64("sim.first", 1, "the first seed")
	seeds = flag.Uint64("sim.seeds", 1000, "how many seeds to run")
)

func TestSim(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Simulator")
}

var _ = Describe("A ValkeyCluster", func() {
	It("upholds every rule on every seed", func() {
		tally := sim.Tally{}
		for seed := *first; seed < *first+*seeds; seed++ {
			if violation := sim.Run(seed, tally); violation != nil {
				Fail(fmt.Sprintf("%s\n%v\nTo replay it: go run ./test/sim/replay -trace %d", sim.Trace(seed), violation, seed))
			}
		}
		if *seeds < 1000 {
			return
		}
		By("having needed a person in at most one run of 500")
		Expect(tally["a person deleted the strays"]).To(BeNumerically("<=", *seeds/500))
		By("having excused the agent for a second primary in at most one run of 100")
		Expect(tally["a deposed primary resumed"] + tally["a deposed primary resumed with no majority to stop it"]).To(BeNumerically("<=", *seeds/100))
		By("having met every kind of trouble on the way")
		Expect(tally["primary moved back"]).To(BeNumerically(">", 0))
		for _, kind := range []string{
			"shards", "replicas", "revision", "bad revision", "stray", "operator restart",
			"crash", "pod deleted", "all pods deleted", "machine lost", "volume lost", "ValkeyNode deleted",
			"hidden from the operator", "isolated", "isolated and replaced", "migration", "migration failed", "CancelMigration", "Weigh", "move unheard",
			"election by the servers", "Planned by the agent", "Force by the agent", "Takeover by the agent",
			"Planned by the operator", "Force by the operator", "Takeover by the operator",
			"temporary replica", "parallel roll", "loss reported", "Delete", "Forget", "RaiseEpoch", "request granted", "request refused",
			"pod evicted", "eviction refused", "replication link broken", "stale replica abstains", "writes slowed", "fork ended", "damaged files set aside",
			"FinishResize", "TLS", "Replace", "DeleteClaim", "change taken back", "operator killed halfway", "one of two primaries cut off",
		} {
			Expect(tally).To(HaveKey(kind))
		}
	})
})

var _ = Describe("A Valkey", func() {
	It("upholds every rule on every seed", func() {
		tally := sim.Tally{}
		for seed := *first; seed < *first+*seeds; seed++ {
			if violation := sim.RunInstance(seed, tally); violation != nil {
				Fail(fmt.Sprintf("%s\n%v\nTo replay it: go run ./test/sim/replay -kind Valkey -trace %d", sim.TraceInstance(seed), violation, seed))
			}
		}
		if *seeds < 1000 {
			return
		}
		By("having needed each excuse in at most one run of 100, but for a thaw, which a drill brings about")
		for kind, count := range tally {
			if strings.HasPrefix(kind, "excused: a thawed") {
				Expect(count).To(BeNumerically("<=", *seeds/20), kind)
			} else if strings.HasPrefix(kind, "excused") {
				Expect(count).To(BeNumerically("<=", *seeds/100), kind)
			}
		}
		By("having met every kind of trouble on the way")
		for _, kind := range []string{
			"replicas", "revision", "bad revision", "mode None", "pod evicted", "stray", "member turned stray",
			"operator restart", "reply lost", "status lost", "API server down", "promoted by hand", "switchover left halfway",
			"crash", "frozen", "pod deleted", "pod deleted by force", "all pods deleted", "all servers killed",
			"machine lost", "volume lost", "ValkeyNode deleted", "isolated and replaced",
			"cut off from the operator", "cut off from the other servers", "cut off from the control plane", "cut off from everything",
			"full sync", "partial sync", "chained replica", "fenced itself", "resumed alone", "promoted", "switched over", "tail lost",
			"request granted", "request refused", "a person chose the primary", "temporary replica", "loss reported", "FollowNobody", "Delete",
			"eviction refused", "replication link broken", "writes slowed", "fork ended", "damaged files set aside", "outside follower",
			"FinishResize", "TLS", "Replace", "DeleteClaim", "change taken back", "operator killed halfway",
		} {
			Expect(tally).To(HaveKey(kind))
		}
	})
})

var _ = DescribeTable("A seed that once broke a rule upholds them all", func(run func(uint64, sim.Tally) *sim.Violation, seeds []uint64) {
	for _, seed := range seeds {
		if violation := run(seed, sim.Tally{}); violation != nil {
			Fail(violation.Error())
		}
	}
},
	Entry("in a ValkeyCluster", sim.Run, []uint64{
		10, 36, 178, 235, 285, 356, 868, 1131, 2037, 2256, 2351, 2493, 3946, 4413, 4416, 4843, 5160, 6063, 7507, 7817, 8471,
		10917, 11050, 11365, 11383, 13543, 13861, 17997, 19953, 38021, 42173, 48456, 52266, 54644, 55044, 55174, 63804, 68377, 69564, 81213, 99201,
	}),
	Entry("in a Valkey", sim.RunInstance, []uint64{
		3930, 3996, 5519, 9943, 13167, 13641, 13966, 13973, 15593, 19346, 21845, 23963, 24941, 29385, 29544,
		35259, 35939, 38294, 45480, 47904, 52851, 54796, 60639, 62677, 73245, 77549, 80721, 86711, 88667, 89540, 94673,
	}),
)

var _ = Describe("A seed", func() {
	It("always tells the same story", func() {
		for seed := uint64(1); seed <= 20; seed++ {
			story := sim.Trace(seed)
			Expect(story).To(ContainSubstring("AddSlots"))
			Expect(sim.Trace(seed)).To(Equal(story), "seed %d", seed)
			story = sim.TraceInstance(seed)
			Expect(story).To(ContainSubstring("Promote"))
			Expect(sim.TraceInstance(seed)).To(Equal(story), "seed %d of a Valkey", seed)
		}
	})
})
