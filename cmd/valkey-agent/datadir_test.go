package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/podfiles"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func appendOnly(value string) v1alpha2.Config {
	return v1alpha2.Config{"appendonly": v1alpha2.ConfigString(value), "appendfsync": v1alpha2.ConfigString("always"), "save": v1alpha2.ConfigString("")}
}

func (p *testPod) awaitRecord(appendOnly bool) {
	GinkgoHelper()
	Eventually(os.ReadFile).WithArguments(filepath.Join(p.root, podfiles.DataDir, recordFile)).Should(ContainSubstring(`"appendOnly":%t`, appendOnly))
}

var _ = Describe("The data folder", func() {
	It("is saved on SIGTERM, even with no save points", func() {
		p := newPlainPod(appendOnly("no"))
		p.boot()
		p.fill(0, 10)
		p.stop()
		p.boot()
		Expect(p.keys()).To(Equal("10"))
	})

	It("survives a crash after appendonly was turned on live, while the mounted file still says no", func() {
		p := newPlainPod(appendOnly("no"))
		p.boot()
		p.fill(0, 10)
		Expect(p.ask("CONFIG", "SET", "appendonly", "yes")).To(Equal("OK"))
		p.awaitRecord(true)
		p.fill(10, 20)
		p.crash()
		p.boot()
		Expect(p.keys()).To(Equal("20"))
	})

	It("survives a second crash before the mounted file catches up", func() {
		p := newPlainPod(appendOnly("no"))
		p.boot()
		Expect(p.ask("CONFIG", "SET", "appendonly", "yes")).To(Equal("OK"))
		p.awaitRecord(true)
		p.fill(0, 20)
		p.crash()
		p.boot()
		// This spans several polls, in which the agent must not give up the only copy on disk.
		Consistently(p.keys, 4*pollInterval).Should(Equal("20"))
		p.crash()
		p.boot()
		Expect(p.keys()).To(Equal("20"))
	})

	It("survives a restart after appendonly was turned off live, while the mounted file still says yes", func() {
		p := newPlainPod(appendOnly("yes"))
		p.boot()
		p.fill(0, 10)
		Expect(p.ask("CONFIG", "SET", "appendonly", "no")).To(Equal("OK"))
		p.fill(10, 20)
		p.stop()
		p.boot()
		Expect(p.keys()).To(Equal("20"))
	})

	It("has a lone snapshot loaded under appendonly yes, and then kept in the append-only file", func() {
		source := startServer(loopback.ServerOptions{})
		Expect(loopback.Ask(source.IP, "MSET", "a", "1", "b", "2")).To(Equal("OK"))
		Expect(loopback.Ask(source.IP, "SAVE")).To(Equal("OK"))
		p := newPlainPod(appendOnly("yes"))
		p.write(podfiles.DataDir, rdbFile, string(must(os.ReadFile(filepath.Join(source.Dir, rdbFile)))))
		p.boot()
		Expect(p.keys()).To(Equal("2"))

		p.awaitRecord(true)
		p.fill(0, 1)
		p.crash()
		p.boot()
		Expect(p.keys()).To(Equal("3"))
	})

	It("keeps its append-only file when appendfilename changes", func() {
		p := newPlainPod(appendOnly("yes"))
		p.boot()
		p.fill(0, 10)
		p.crash()
		p.node.Spec.Config["appendfilename"] = v1alpha2.ConfigString("other.aof")
		p.mount()
		p.boot()
		Expect(p.keys()).To(Equal("10"))
	})

	DescribeTable("is emptied once for each discard token", func(mode string) {
		p := newPlainPod(appendOnly(mode))
		p.boot()
		for _, token := range []string{"first", "second"} {
			p.fill(0, 10)
			p.stop()
			p.node.Annotations = map[string]string{v1alpha2.AnnotationDiscardData: token}
			p.mount()
			p.boot()
			Expect(p.keys()).To(Equal("0"))

			p.fill(0, 5)
			p.stop()
			p.boot()
			Expect(p.keys()).To(Equal("5"))
		}
	}, Entry("with snapshots", "no"), Entry("with an append-only file", "yes"))

	It("is left alone when its record is damaged, and the error gives the fix", func() {
		p := newPlainPod(nil)
		p.write(podfiles.DataDir, recordFile, "{")
		p.start()
		Eventually(p.Done()).Should(BeClosed())
		Expect(p.ExitCode()).To(Equal(1))
		Expect(p.log.String()).To(ContainSubstring("is damaged; delete it"))
	})
})

var _ = It("Installing copies the agent whole, also over an earlier copy", func() {
	dir := GinkgoT().TempDir()
	for range 2 {
		Expect(exec.Command(agentPath, "install", dir).Run()).To(Succeed())
	}
	installed := filepath.Join(dir, podfiles.AgentFile)
	Expect(bytes.Equal(must(os.ReadFile(installed)), must(os.ReadFile(agentPath)))).To(BeTrue())
	Expect(must(os.Stat(installed)).Mode().Perm() & 0o100).NotTo(BeZero())
	Expect(os.ReadDir(dir)).To(HaveLen(1))
})
