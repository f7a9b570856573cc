package sim_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/sim"
)

// mutant is the planner less one safeguard: a statement that runs right after a line of its source.
type mutant struct {
	without, file, after, statement string
	breaks                          sim.Rule
}

var mutants = []mutant{
	{"waiting for the other copies", "predicates.go", "func othersHoldData(c *cluster, s *shard, subject *member) string {", `return ""`, sim.OneCopyOut},
	{"proof that a primary is dead", "failover.go", "func (c *cluster) mayBeAlive(s *shard, id string) string {", `return ""`, sim.OnePrimary},
	{"waiting for every pod to answer", "shard.go", "func (s *shard) heard() bool {", `return true`, sim.NoFalseLoss},
	{"choosing the newest replica", "shard.go", "for _, m := range candidates {", `if chosen == nil || chosen.Server.NewerThan(m.Server) { chosen = m }; continue`, sim.KeepsData},
	{"waiting for a replica to sync", "shard.go", "func (m *member) healthy() bool {", `return m.usable()`, sim.OneCopyOut},
	{"draining a shard before it goes", "remove.go", "for _, s := range c.shards {", `for _, m := range s.members { if s.leaving { c.remove(m) } }`, sim.ReplicasFirst},
	{"telling an idle pod from a last copy", "roll.go", "func (c *cluster) idle(m *member) bool {", `return m.Server == nil`, sim.KeepsData},
	{"the canary", "roll.go", "limit := 1", `limit = c.MaxParallelShards`, sim.CanaryFirst},
	{"the limit on shards", "roll.go", "var begun, untouched []*shard", `limit *= 2`, sim.ParallelLimit},
	{"noticing a silent restart", "failover.go", "func (c *cluster) noticeSilentRestart(s *shard) {", `return`, sim.ReportsLoss},
	{"forgetting ghosts", "membership.go", "func (c *cluster) forgetGhosts() {", `return`, sim.Converges},
	{"avoiding the names of strays", "survey.go", "func (c *cluster) findWanted(s *shard) {", `c.observed.Strays = nil`, sim.LeavesStrays},
}

// buildMutants builds the simulator once, over copies of the planner's files in which a variable picks the mutant.
func buildMutants(dir string) (program string) {
	planner, err := filepath.Abs("../../controllers/plan")
	Expect(err).NotTo(HaveOccurred())
	sources := map[string]string{"mutant.go": "package plan\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n"}
	for _, m := range mutants {
		if sources[m.file] == "" {
			text, err := os.ReadFile(filepath.Join(planner, m.file))
			Expect(err).NotTo(HaveOccurred())
			sources[m.file] = string(text)
		}
		Expect(strings.Count(sources[m.file], m.after)).To(Equal(1), "%s must have the line %q once", m.file, m.after)
		sources[m.file] = strings.Replace(sources[m.file], m.after, fmt.Sprintf("%s\nif mutant == %q { %s }", m.after, m.without, m.statement), 1)
	}
	replace := map[string]string{}
	for file, text := range sources {
		replace[filepath.Join(planner, file)] = filepath.Join(dir, file)
		Expect(os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600)).To(Succeed())
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	Expect(err).NotTo(HaveOccurred())
	overlayFile, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "replay")
	Expect(os.WriteFile(overlayFile, overlay, 0o600)).To(Succeed())
	output, err := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlayFile, "-o", program, "./replay").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
	return program
}

var _ = Describe("The simulator", Ordered, ContinueOnFailure, func() {
	var program string
	BeforeAll(func() { program = buildMutants(GinkgoT().TempDir()) })

	replay := func(without string, args ...string) (string, error) {
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), "MUTANT="+without)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	It("passes the rewritten planner while nothing is taken out", func() {
		Expect(replay("", "-seeds", "50")).To(ContainSubstring("50 seeds, 0 violations"))
	})

	for _, m := range mutants {
		It("catches a planner without "+m.without, func() {
			output, err := replay(m.without, "-until", string(m.breaks))
			Expect(err).To(HaveOccurred())
			Expect(output).To(MatchRegexp(`seed \d+: %s: `, m.breaks))
			lines := strings.Split(strings.TrimSpace(output), "\n")
			GinkgoWriter.Println(lines[len(lines)-1])
		})
	}
})
