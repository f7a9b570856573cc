package supervisor

import (
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = It("The child of a migration is left alone while its job runs, and killed once it has outlived that", func() {
	source, target := newMember(0), newMember(1)
	source.start()
	target.start()
	Eventually(source.ask).WithArguments("CLUSTER", "ADDSLOTSRANGE", "0", "16383").Should(Equal("OK"))
	Eventually(target.ask).WithArguments("CLUSTER", "MEET", source.ip, "6379", "16379").Should(Equal("OK"))
	for _, p := range []*testPod{source, target} {
		Eventually(loopback.Fields).WithArguments(p.ip, "CLUSTER", "INFO").Should(HaveKeyWithValue("cluster_state", "ok"))
	}
	source.fill(0, 1000)
	Expect(source.ask("CONFIG", "SET", "rdb-key-save-delay", "1000000")).To(Equal("OK"))
	server, targetID := source.serverPID(), must(target.ask("CLUSTER", "MYID"))
	snapshot := func() (child int) {
		Eventually(source.ask).WithArguments("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "0", "16383", "NODE", targetID).Should(Equal("OK"))
		Eventually(source.ask).WithArguments("CLUSTER", "GETSLOTMIGRATIONS").Should(ContainSubstring("\nsnapshotting\n"))
		child = childOf(server)
		Expect(child).NotTo(BeZero())
		return child
	}

	// A stopped child misses the server's signal, as a leaked one does.
	Expect(syscall.Kill(snapshot(), syscall.SIGSTOP)).To(Succeed())
	Expect(source.ask("CLUSTER", "CANCELSLOTMIGRATIONS")).To(Equal("OK"))
	Eventually(source.log.String).Should(ContainSubstring("killing the child process of a failed slot migration"))

	child := snapshot()
	Consistently(childOf, 3*leakInterval).WithArguments(server).Should(Equal(child))
})
