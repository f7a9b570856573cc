package sim_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/sim"
)

// mutant is the product less one safeguard. The comment //sim:NAME marks the line, so that it is found after any rename or move.
type mutant struct {
	name string
	// instead is a marked function's first statement, or the value of a marked if's or case's condition.
	instead string
	breaks  sim.Rule
}

var mutants = []mutant{
	{"other-copies", `return ""`, sim.OneCopyOut},
	{"proof-of-death", `return ""`, sim.OnePrimary},
	{"every-pod-heard", "return true", sim.NoFalseLoss},
	{"newest-replica", "return false", sim.KeepsData},
	{"replica-synced", "return true", sim.OneCopyOut},
	{"idle-pod", "return true", sim.KeepsData},
	{"canary", "true", sim.CanaryFirst},
	{"parallel-limit", "false", sim.ParallelLimit},
	{"make-way", `return ""`, sim.ReplicasFirst},
	{"eviction", `return ""`, sim.ReplicasFirst},
	{"silent-restart", "return", sim.ReportsLoss},
	{"forget", "return", sim.Converges},
	{"old-epoch", "return", sim.Converges},
	{"stalled-job", "return", sim.Converges},
	{"stray-names", "true", sim.LeavesStrays},
	{"answer", "return", sim.AnswersOnce},
	{"request-met", "true", sim.AnswersOnce},
	{"hold-former-primary", "return false", sim.KeepsData},
	{"missing-replicas", "return nil", sim.KeepsData},
	{"newer-replica", "return false", sim.KeepsData},
	{"stale-replica", "false", sim.LosesOnlyTail},
	{"raise-last", "false", sim.ReplicaHasRoom},
	{"lower-first", "false", sim.ReplicaHasRoom},
	{"requested-primary", "false", sim.SpreadsPrimaries},
	{"minority", "return true", sim.OnePrimary},
	{"tls-stage", "return goal", sim.ServersCanConnect},
	{"relief", "return 0", sim.NoOOMKill},
	{"other-copy", "return Damage{SetAside: true}", sim.KeepsLastCopy},
}

var instanceMutants = []mutant{
	{"proof-of-stop", `return ""`, sim.OneWriter},
	{"ask-replicas", "true", sim.OneWriter},
	{"operator-silence", "false", sim.OneWriter},
	{"self-fencing", "false", sim.OneWriter},
	{"stray-primary", "false", sim.OneWriter},
	{"forced-deletion", "return true", sim.NoNeedlessFailover},
	{"detached", "return false", sim.NoNeedlessFailover},
	{"offsets", "return 1", sim.FurthestAhead},
	{"terms", "return 1", sim.FurthestAhead},
	{"every-volume", "false", sim.NewestLeads},
	{"mode-none", "false", sim.OnlyWhenAsked},
	{"loss-at-promotion", "false", sim.ReportsLoss},
	{"left-behind", "return true", sim.NoFalseLoss},
	{"loss-at-restart", "false", sim.ReportsLoss},
	{"in-sync", "true", sim.LosesOnlyTail},
	{"depose", "return", sim.Converges},
	{"arm-fence", "return", sim.FailsOver},
	{"stopping-primary", "return", sim.FailsOver},
	{"disconnect", "return", sim.NoClientLeft},
	{"proxy-lag", "false", sim.NoClientLeft},
	{"hold-connections", "false", sim.NoErrorReply},
	{"catch-up", "return nil", sim.PlannedLosesNothing},
	{"fence", "return false", sim.OneWriter},
	{"outside-follower", "true", sim.OneWriter},
	{"await-switchover", "return false", sim.PlannedLosesNothing},
	{"record-term", "false", sim.Converges},
	{"empty-has-no-term", "false", sim.FurthestAhead},
}

// firstSeeds say where to start for a safeguard that the first 2,000 seeds never need.
var firstSeeds = map[string]string{"empty-has-no-term": "8000"}

// mutate rewrites a file so that the variable MUTANT picks one of its mutants, and returns their names.
func mutate(path string) (source string, names []string) {
	text, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, text, parser.ParseComments)
	Expect(err).NotTo(HaveOccurred())
	marked, all := map[int]mutant{}, slices.Concat(mutants, instanceMutants)
	for _, group := range file.Comments {
		if name, found := strings.CutPrefix(group.List[0].Text, "//sim:"); found {
			i := slices.IndexFunc(all, func(m mutant) bool { return m.name == name })
			Expect(i).NotTo(Equal(-1), "%s marks %s, which is no mutant", path, name)
			marked[files.Position(group.Pos()).Line] = all[i]
		}
	}
	variable := "mutant_" + strings.TrimSuffix(filepath.Base(path), ".go")
	insertions := map[int]string{files.Position(file.Name.End()).Offset: `; import mutantOS "os"`}
	ast.Inspect(file, func(node ast.Node) bool {
		if node == nil {
			return false
		}
		line := files.Position(node.Pos()).Line
		m, found := marked[line]
		if !found {
			return true
		}
		on := fmt.Sprintf("%s == %q", variable, m.name)
		wrap := func(condition ast.Expr) {
			insertions[files.Position(condition.Pos()).Offset] = fmt.Sprintf("(%s && %s) || !(%[1]s) && (", on, m.instead)
			insertions[files.Position(condition.End()).Offset] = ")"
		}
		switch node := node.(type) {
		case *ast.FuncDecl:
			insertions[files.Position(node.Body.Lbrace).Offset+1] = fmt.Sprintf("if %s { %s };", on, m.instead)
		case *ast.IfStmt:
			wrap(node.Cond)
		case *ast.CaseClause:
			wrap(node.List[0])
		default:
			return true
		}
		delete(marked, line)
		names = append(names, m.name)
		return true
	})
	source = string(text)
	for _, at := range slices.Backward(slices.Sorted(maps.Keys(insertions))) {
		source = source[:at] + insertions[at] + source[at:]
	}
	return source + "\nvar " + variable + ` = mutantOS.Getenv("MUTANT")`, names
}

// buildMutants builds the simulator once, with all of them.
func buildMutants(dir string) (program string) {
	paths, err := exec.Command("grep", "-rl", "--include=*.go", "//sim:", "../../cmd", "../../controllers").Output()
	Expect(err).NotTo(HaveOccurred())
	replace := map[string]string{}
	var found []string
	for i, path := range strings.Fields(string(paths)) {
		source, names := mutate(path)
		replace[path], found = filepath.Join(dir, fmt.Sprint(i, ".go")), append(found, names...)
		Expect(os.WriteFile(replace[path], []byte(source), 0o600)).To(Succeed())
	}
	Expect(found).To(HaveLen(len(mutants)+len(instanceMutants)), "each mutant must have its mark")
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

	replay := func(name string, args ...string) (string, error) {
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), "MUTANT="+name)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	for _, kind := range []struct {
		name    string
		mutants []mutant
	}{{"ValkeyCluster", mutants}, {"Valkey", instanceMutants}} {
		It("passes the rewritten code of a "+kind.name+" while nothing is taken out", func() {
			Expect(replay("", "-kind", kind.name, "-seeds", "50")).To(ContainSubstring("50 seeds, 0 violations"))
		})

		for _, m := range kind.mutants {
			It("catches a "+kind.name+" without the safeguard "+m.name, func() {
				output, err := replay(m.name, "-kind", kind.name, "-first", cmp.Or(firstSeeds[m.name], "1"), "-seeds", "2000", "-until", string(m.breaks))
				Expect(err).To(HaveOccurred())
				Expect(output).To(MatchRegexp(`seed \d+: %s: `, m.breaks))
				lines := strings.Split(strings.TrimSpace(output), "\n")
				GinkgoWriter.Println(lines[len(lines)-1])
			})
		}
	}
})
