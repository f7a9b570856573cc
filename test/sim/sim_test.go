package sim_test

import (
	"flag"
	"fmt"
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

var _ = Describe("The planner", func() {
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
		Expect(tally["a deposed primary resumed"]).To(BeNumerically("<=", *seeds/100))
		By("having met every kind of trouble on the way")
		for _, kind := range []string{
			"shards", "replicas", "revision", "bad revision", "stray", "operator restart",
			"crash", "pod deleted", "all pods deleted", "machine lost", "volume lost", "ValkeyNode deleted",
			"hidden from the operator", "isolated", "isolated and replaced", "migration", "migration failed",
			"election by the servers", "Planned by the agent", "Force by the agent", "Takeover by the agent",
			"Planned by the operator", "Force by the operator", "Takeover by the operator",
			"temporary replica", "parallel roll", "loss reported", "Delete", "Forget",
		} {
			Expect(tally).To(HaveKey(kind))
		}
	})
})

var _ = Describe("A seed", func() {
	It("always tells the same story", func() {
		for seed := uint64(1); seed <= 20; seed++ {
			story := sim.Trace(seed)
			Expect(story).To(ContainSubstring("AddSlots"))
			Expect(sim.Trace(seed)).To(Equal(story), "seed %d", seed)
		}
	})
})
