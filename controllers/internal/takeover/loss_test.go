package takeover_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/internal/takeover"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func TestInherited(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Inherited")
}

var _ = DescribeTable("A loss is foreseen exactly where a real server leaves no file with its key", func(config string) {
	server, err := loopback.StartServer(loopback.ServerOptions{Config: "rdbcompression no\n" + config})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(server.Stop)
	Expect(loopback.Ask(server.Socket, "SET", "the-only-key", "value")).To(Equal("OK"))
	server.Terminate()
	Eventually(server.Done(), time.Minute).Should(BeClosed())

	files, err := filepath.Glob(filepath.Join(server.Dir, "appendonlydir", "*"))
	Expect(err).NotTo(HaveOccurred())
	kept := false
	for _, file := range append(files, filepath.Join(server.Dir, "dump.rdb")) {
		content, _ := os.ReadFile(file) // a missing file holds nothing
		kept = kept || strings.Contains(string(content), "the-only-key")
	}
	if kept {
		Expect(takeover.LossAtStop(config, nil)).To(BeEmpty())
	} else {
		Expect(takeover.LossAtStop(config, nil)).NotTo(BeEmpty())
	}
},
	Entry("the defaults", ""),
	Entry("no save points", `save ""`),
	Entry("save points after none", "save \"\"\nsave 900 1"),
	Entry("none after save points", "save 900 1\nSAVE ''"),
	Entry("an append-only file alone", "save \"\"\nappendonly YES"),
	Entry("a forced save", "save \"\"\nshutdown-on-sigterm save failover"),
	Entry("a forbidden save", `shutdown-on-sigterm "failover nosave"`),
	Entry("a comment", `# save ""`),
	Entry("another snapshot", "dbfilename other.rdb"),
	Entry("another append-only folder", "save \"\"\nappendonly yes\nappenddirname other"),
)

var _ = DescribeTable("A loss is named", func(config string, command []string, want string) {
	Expect(takeover.LossAtStop(config, append([]string{"valkey-server", "/config/valkey.conf"}, command...))).To(Equal(want))
},
	Entry("not for the usual places, spelt out", "dir /data/\ncluster-config-file /data/nodes.conf", []string{"--cluster-announce-ip", "$(POD_IP)"}, ""),
	Entry("for another folder", "dir /data/db", nil, "it keeps its dump.rdb at /data/db/dump.rdb"),
	Entry("for another cluster file", "cluster-config-file /tmp/nodes.conf", nil, "it keeps its nodes.conf at /tmp/nodes.conf"),
	Entry("for an option that overrides the file", "save 900 1", []string{"--save", "", "--port", "6379"}, "it has no append-only file and does not save when it stops"),
	Entry("not for an option that mends the file", `save ""`, []string{"--appendonly", "yes"}, ""),
)
