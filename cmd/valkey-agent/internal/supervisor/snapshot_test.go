package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// seedSnapshot is an empty RDB file, with no checksum, from which a server takes its replication offset.
func seedSnapshot(offset int64) string {
	file := "REDIS0011"
	for _, field := range [][2]string{{"repl-stream-db", "0"}, {"repl-id", strings.Repeat("a", 40)}, {"repl-offset", fmt.Sprint(offset)}} {
		file += fmt.Sprintf("\xfa%c%s%c%s", len(field[0]), field[0], len(field[1]), field[1])
	}
	return file + "\xff" + strings.Repeat("\x00", 8)
}

func saved(files map[string]string) []byte {
	GinkgoHelper()
	server := startServer(loopback.ServerOptions{Files: files})
	Expect(loopback.Ask(server.IP, "SAVE")).To(Equal("OK"))
	file := must(os.ReadFile(filepath.Join(server.Dir, rdbFile)))
	Expect(string(file)).To(ContainSubstring("used-mem"), "the server wrote it")
	return file
}

var _ = Describe("snapshotOffset", func() {
	DescribeTable("reads what a server wrote", func(offset int64) {
		file := saved(map[string]string{rdbFile: seedSnapshot(offset)})
		Expect(snapshotOffset(bytes.NewReader(file))).To(Equal(offset))
		for length := range file {
			Expect(snapshotOffset(bytes.NewReader(file[:length]))).To(BeElementOf(int64(0), offset), "cut to %d bytes", length)
		}
	},
		EntryDescription("%d"),
		Entry(nil, int64(1)), Entry(nil, int64(1<<7-1)), Entry(nil, int64(1<<7)), Entry(nil, int64(1<<15-1)), Entry(nil, int64(1<<15)),
		Entry(nil, int64(1<<31-1)), Entry(nil, int64(1<<31)), Entry(nil, int64(1<<62)),
	)

	It("is 0 for a server that never replicated", func() {
		Expect(snapshotOffset(bytes.NewReader(saved(nil)))).To(BeZero())
	})
})
