package supervisor

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func appendOnly(value string) v1alpha2.Config {
	return v1alpha2.Config{"appendonly": v1alpha2.ConfigString(value), "appendfsync": v1alpha2.ConfigString("always"), "save": v1alpha2.ConfigString("")}
}

func (p *testPod) awaitRecord(appendOnly bool) {
	GinkgoHelper()
	Eventually(os.ReadFile).WithArguments(filepath.Join(p.root, agent.DataDir, recordFile)).Should(ContainSubstring(`"appendOnly":%t`, appendOnly))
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
		p.write(agent.DataDir, rdbFile, string(must(os.ReadFile(filepath.Join(source.Dir, rdbFile)))))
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

	DescribeTable("is erased for a new node only if the operator emptied it", func(mark string, setAside int) {
		p := newPlainPod(nil)
		p.boot()
		p.fill(0, 10)
		p.stop()
		p.node.Annotations = map[string]string{v1alpha2.AnnotationDiscardData: "token"}
		p.claim = &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{render.AnnotationEmptied: mark}}}
		p.mount()
		p.boot()
		Expect(p.keys()).To(Equal("0"))
		Expect(filepath.Glob(p.dataPath("set-aside-*", rdbFile))).To(HaveLen(setAside))
	}, Entry("with the mark", "uid", 0), Entry("without it", "", 1))

	It("opens whole when the agent's own record is damaged", func() {
		p := newPlainPod(appendOnly("yes"))
		p.boot()
		p.fill(0, 10)
		p.crash()
		p.write(agent.DataDir, recordFile, "{")
		p.boot()
		Expect(p.keys()).To(Equal("10"))
	})

	It("loses the temporary files of a killed server, and nothing else", func() {
		p := newPlainPod(appendOnly("yes"))
		p.boot()
		p.crash()
		for _, name := range []string{"temp-12.rdb", "temp-rewriteaof-bg-12.aof", aofDir + "/temp-appendonly.aof.manifest", "notes.txt"} {
			p.write(agent.DataDir, name, "x")
		}
		p.boot()
		Expect(append(must(filepath.Glob(p.dataPath("temp-*"))), must(filepath.Glob(p.dataPath("*", "temp-*")))...)).To(BeEmpty())
		Expect(p.dataPath("notes.txt")).To(BeAnExistingFile())
	})

	DescribeTable("is reported as behind after a start", func(mode string, end func(*testPod), behind bool) {
		p := newPlainPod(appendOnly(mode))
		p.boot()
		Expect(p.health()).To(HaveField("Behind", false))
		Expect(p.ask("SAVE")).To(Equal("OK"))
		p.fill(0, 10)
		end(p)
		p.boot()
		Expect(p.health()).To(HaveField("Behind", behind))
	},
		Entry("from an older snapshot", "no", (*testPod).crash, true),
		Entry("but not from the snapshot of a clean stop", "no", (*testPod).stop, false),
		Entry("and not from an append-only file", "yes", (*testPod).crash, false),
	)

	DescribeTable("is not reported as behind after a start that failed on its config", func(mode string, ranBefore bool) {
		p := newPlainPod(appendOnly(mode))
		if ranBefore {
			p.boot()
			p.fill(0, 10)
			p.stop()
		}
		p.write(agent.ConfigDir, agent.ConfigFile, "appendonly "+mode+"\nno-such-directive 1\n")
		p.start()
		Eventually(p.Done()).Should(BeClosed())
		Expect(p.ExitCode()).NotTo(BeZero())
		p.mount()
		p.boot()
		Expect(p.health()).To(HaveField("Behind", false))
	},
		Entry("on a new volume", "yes", false),
		Entry("after a clean stop", "no", true),
	)
})

var _ = It("Installing copies the agent whole, also over an earlier copy", func() {
	dir := GinkgoT().TempDir()
	for range 2 {
		Expect(exec.Command(agentPath, "install", dir).Run()).To(Succeed())
	}
	installed := filepath.Join(dir, agent.AgentFile)
	Expect(bytes.Equal(must(os.ReadFile(installed)), must(os.ReadFile(agentPath)))).To(BeTrue())
	Expect(must(os.Stat(installed)).Mode().Perm() & 0o100).NotTo(BeZero())
	Expect(os.ReadDir(dir)).To(HaveLen(1))
})
