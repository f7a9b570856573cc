package sim_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	{"overruling an old epoch", "epoch.go", "func (c *cluster) overruleOldEpochs() {", `return`, sim.Converges},
	{"cancelling a job that hangs", "jobs.go", "func (c *cluster) cancelStalledJobs() {", `return`, sim.Converges},
	{"avoiding the names of strays", "survey.go", "func (c *cluster) findWanted(s *shard) {", `c.observed.Strays = nil`, sim.LeavesStrays},
	{"seeing a request through", "request.go", "case !m.inSync():", `c.plan.Answer = &Answer{}; return`, sim.AnswersOnce},
	{"acting on a request", "request.go", "func (c *cluster) answerRequest() {", `return`, sim.AnswersOnce},
}

var instanceMutants = []mutant{
	{"proof that a primary has stopped", "election.go", "func (c *cluster) mayStillWrite(s *shard) string {", `return ""`, sim.OneWriter},
	{"asking the replicas", "election.go", "func (c *cluster) electPrimary() {",
		`for _, m := range c.shards[0].members { m.PrimaryLost = agent.PromoteAfter }`, sim.NoNeedlessFailover},
	{"counting the operator's own last word", "election.go", "// Of two pods, the one that answers is not the one that matters.", `return ""`, sim.OneWriter},
	{"knowing that the primary fences itself", "election.go", "old := s.find(func(m *member) bool { return m.Name == s.memory.Primary })", `c.reign.SelfFencing = true`, sim.OneWriter},
	{"waiting for a primary that turned stray", "election.go", "if s.primary != nil || s.busy {\n\t\treturn\n\t}", `c.observed.Strays = nil`, sim.OneWriter},
	{"listening for a primary that was deleted by force", "election.go", "func (c *cluster) cutOffFromOldPrimary(s *shard) bool {", `return true`, sim.NoNeedlessFailover},
	{"waiting for that one to fence itself", "election.go", "func (m *member) detached() bool {", `return false`, sim.NoNeedlessFailover},
	{"comparing offsets", "election.go", "func (c *cluster) compareData(a, b *member) int {", `return cmp.Compare(c.termOf(a), c.termOf(b))`, sim.FurthestAhead},
	{"comparing terms", "election.go", "func (c *cluster) termOf(m *member) int64 {", `return min(m.Server.Term(), 1) * max(c.reign.Term, 1)`, sim.FurthestAhead},
	{"telling which term a primary led", "election.go", "word := m.Server.Data", `return word.Final`, sim.FurthestAhead},
	{"waiting for every volume", "election.go", "complete := heir.Name == s.memory.Primary && c.final(heir) && c.termOf(heir) >= c.reign.Term", `complete = true`, sim.NewestLeads},
	{"knowing who was in sync", "election.go", "func (c *cluster) current(m *member) bool {", `return m.Server.Electable`, sim.LosesOnlyTail},
	{"waiting for the volume of a primary that was far ahead", "instance.go", "near := now.Offset-m.Server.Offset <= topology.NearEnough", `near = true`, sim.PlannedLosesNothing},
	{"mode None", "election.go", "func (c *cluster) chooseHeir(s *shard) (heir *member, why string) {", `c.ManualFailover = false`, sim.OnlyWhenAsked},
	{"reporting a blank heir", "election.go", "// From here on the old process is a rival, should it turn up again.", `c.plan.Losses = nil`, sim.ReportsLoss},
	{"telling a blank heir from another", "election.go", `s.memory.PrimaryRun = ""`, `c.plan.Losses = []Loss{{}}`, sim.NoFalseLoss},
	{"reporting a server that came back empty", "instance.go", "wereInSync := c.reign.InSync", `c.plan.Losses = nil`, sim.ReportsLoss},
	{"deposing rivals", "replication.go", "func (c *cluster) deposeRivals() {", `return`, sim.Converges},
	{"arming the fence", "replication.go", "func (c *cluster) configurePrimary() {", `c.reign.InSync = nil`, sim.FailsOver},
	{"holding a primary that has replicas", "replication.go", "state := s.primary.Server.Replication",
		`if state.Data.Alone && c.Replicas > 0 { state.Data.Alone, state.Config.Alone = false, false; return }`, sim.WipesNoReplica},
	{"leaving a primary that stops", "replication.go", "func (c *cluster) leaveStoppingPrimary() {", `return`, sim.FailsOver},
	{"disconnecting clients", "replication.go", "func (c *cluster) disconnect(m *member) {", `return`, sim.NoClientLeft},
	{"waiting for the proxies", "replication.go", "func (c *cluster) directClients() {", `c.observed.Routed = drainFor`, sim.NoClientLeft},
	{"handing over before a restart", "roll.go", "m := s.nextToRoll()", `if m == s.primary && !s.busy { c.restart(m); return true }`, sim.ReplicasFirst},
	{"catching up in a hand-over", "election.go", "func (c *cluster) promote(action Action) {", `action.Verb = Promote`, sim.NoNeedlessFailover},
	{"seeing a Valkey's request through", "request.go", "m := c.requested()", `c.plan.Answer = &Answer{}; return`, sim.AnswersOnce},
}

// buildMutants builds the simulator once, over copies of the planner's files in which a variable picks the mutant.
func buildMutants(dir string) (program string) {
	planner, err := filepath.Abs("../../controllers/plan")
	Expect(err).NotTo(HaveOccurred())
	sources := map[string]string{"mutant.go": "package plan\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n"}
	for _, m := range slices.Concat(mutants, instanceMutants) {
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

	for _, kind := range []struct {
		name    string
		mutants []mutant
	}{{"ValkeyCluster", mutants}, {"Valkey", instanceMutants}} {
		It("passes the rewritten planner of a "+kind.name+" while nothing is taken out", func() {
			Expect(replay("", "-kind", kind.name, "-seeds", "50")).To(ContainSubstring("50 seeds, 0 violations"))
		})

		for _, m := range kind.mutants {
			It("catches a planner of a "+kind.name+" without "+m.without, func() {
				output, err := replay(m.without, "-kind", kind.name, "-seeds", "2000", "-until", string(m.breaks))
				Expect(err).To(HaveOccurred())
				Expect(output).To(MatchRegexp(`seed \d+: %s: `, m.breaks))
				lines := strings.Split(strings.TrimSpace(output), "\n")
				GinkgoWriter.Println(lines[len(lines)-1])
			})
		}
	}
})
