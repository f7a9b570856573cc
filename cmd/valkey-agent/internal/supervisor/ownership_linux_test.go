package supervisor

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// unprivileged runs a step as a user that file modes bind, also under root. The thread ends with it.
func unprivileged(step func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if os.Getuid() == 0 {
			_ = syscall.Setfsuid(999) // it reports no failure; the specs would
		}
		done <- step()
	}()
	return <-done
}

var _ = Describe("Files that another user left", func() {
	const manifest, increment = aofDir + "/a.aof.manifest", aofDir + "/a.aof.1.incr.aof"
	var p *pod
	data := func(name string) string { return p.path(agent.DataDir, name) }
	BeforeEach(func() {
		p = &pod{Options: Options{Root: must(loopback.ShortTempDir())}}
		DeferCleanup(func() error {
			for _, dir := range must(filepath.Glob(data(aofDir + "*"))) {
				Expect(os.Chmod(dir, 0o755)).To(Succeed())
			}
			return os.RemoveAll(p.Root)
		})
		Expect(os.MkdirAll(data(aofDir), 0o755)).To(Succeed())
		for _, name := range []string{nodesFile, manifest, increment} {
			Expect(os.WriteFile(data(name), []byte(name), 0o444)).To(Succeed())
			Expect(os.Chtimes(data(name), time.Time{}, time.Unix(1e9, 0))).To(Succeed())
		}
		for path, mode := range map[string]os.FileMode{p.Root: 0o755, data(""): 0o777, data(aofDir): 0o555} {
			Expect(os.Chmod(path, mode)).To(Succeed())
		}
	})
	expectOwned := func() {
		GinkgoHelper()
		Expect(unprivileged(p.ownData)).To(Succeed())
		for _, name := range []string{nodesFile, manifest, increment} {
			Expect(os.ReadFile(data(name))).To(BeEquivalentTo(name))
			Expect(must(os.Stat(data(name))).ModTime().Unix()).To(BeEquivalentTo(1e9))
			Expect(unprivileged(func() error {
				file, err := os.OpenFile(data(name), os.O_WRONLY, 0)
				if err != nil {
					return err
				}
				return file.Close()
			})).To(Succeed())
		}
		Expect(filepath.Glob(data("*" + copySuffix))).To(BeEmpty())
	}

	It("are replaced by copies that the server can write, once", func() {
		expectOwned()
		copied := must(os.Stat(data(increment)))
		expectOwned()
		Expect(os.SameFile(copied, must(os.Stat(data(increment))))).To(BeTrue())
	})

	It("are copied anew after a stop in the middle of the copy", func() {
		Expect(unprivileged(func() error {
			if err := os.Mkdir(data(aofDir+copySuffix), 0o755); err != nil {
				return err
			}
			return os.WriteFile(data(aofDir+copySuffix+"/a.aof.1.incr.aof"), []byte("half"), 0o644)
		})).To(Succeed())
		expectOwned()
	})

	It("are found after a stop between the two renames", func() {
		expectOwned()
		Expect(os.Rename(data(aofDir), data(aofDir+copySuffix))).To(Succeed())
		expectOwned()
	})

	It("stay as they are, with the fix named, where the volume itself is closed", func() {
		Expect(os.Chmod(data(""), 0o555)).To(Succeed())
		DeferCleanup(os.Chmod, data(""), os.FileMode(0o755))
		Expect(unprivileged(p.ownData)).To(MatchError(ContainSubstring("podSecurityContext.runAsUser")))
		Expect(os.ReadDir(data(""))).To(HaveLen(2))
		Expect(os.ReadFile(data(increment))).To(BeEquivalentTo(increment))
	})
})
