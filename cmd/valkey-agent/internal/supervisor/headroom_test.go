package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// bootNearRewrite starts a pod with this much of 256 MiB free, and fills its append-only file to 90% of the size for a rewrite.
func bootNearRewrite(freeMiB int, operatorRules ...string) *testPod {
	GinkgoHelper()
	p := newPlainPod(v1alpha2.Config{"auto-aof-rewrite-min-size": v1alpha2.ConfigString("100000")})
	dir := cgroupVersions[0].dir
	Expect(os.MkdirAll(filepath.Join(p.root, dir), 0o700)).To(Succeed())
	p.write(dir, "memory.max", fmt.Sprint(256<<20))
	p.write(dir, "memory.current", fmt.Sprint((256-freeMiB)<<20))
	p.boot()
	Expect(p.ask(append([]string{"ACL", "SETUSER", agent.OperatorUser}, operatorRules...)...)).To(Equal("OK"))
	Expect(p.ask("SET", "key", strings.Repeat("v", 90_000))).To(Equal("OK"))
	return p
}

// commands gives the statistics of each command that the server has been sent.
func (p *testPod) commands() (map[string]string, error) {
	return loopback.Fields(p.ip, "INFO", "commandstats")
}

var _ = Describe("An append-only file near its rewrite", func() {
	It("is rewritten once, with writes paused, where memory is tight", func() {
		p := bootNearRewrite(24)
		once := And(HaveKeyWithValue("cmdstat_bgrewriteaof", HavePrefix("calls=1,")), HaveKey("cmdstat_client|pause"))
		Eventually(p.commands).Should(once)
		Consistently(p.commands, time.Second).Should(once)
	})

	DescribeTable("is left to the server", func(freeMiB int) {
		p := bootNearRewrite(freeMiB)
		Consistently(p.commands, time.Second).ShouldNot(Or(HaveKey("cmdstat_bgrewriteaof"), HaveKey("cmdstat_client|pause")))
	}, Entry("where memory is ample", 100), Entry("where the fork would be ended at once", 2))

	It("pauses writes only once if the server refuses the rewrite", func() {
		p := bootNearRewrite(24, "-bgrewriteaof")
		Eventually(p.log.String).Should(ContainSubstring("BGREWRITEAOF: NOPERM"))
		Consistently(p.commands, time.Second).Should(HaveKeyWithValue("cmdstat_client|pause", HavePrefix("calls=1,")))
		Expect(p.ask("SET", "key", "value")).To(Equal("OK"))
	})
})
