package ledger_test

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/ledger"
)

// keyOf finds a key whose name ends in this shape.
func keyOf(s *server, shape string) string {
	GinkgoHelper()
	keys := s.do("KEYS", "*:"+shape).([]any)
	Expect(keys).NotTo(BeEmpty(), shape)
	return keys[0].(string)
}

var _ = Describe("A ledger's data", func() {
	var (
		alone *server
		opts  ledger.Options
	)
	BeforeEach(func() {
		alone = newServer("cluster-enabled no", "appendonly yes", "user app on >secret ~ledger:* +@all -@admin")
		opts = ledger.Options{Seeds: []string{alone.address()}, Plain: true, Username: "app", Password: "secret", Preload: 100, WriteTimeout: time.Minute}
	})

	It("has every type, and survives a restart from the append-only file", func() {
		opts.Seeds = nil
		var addresses directory
		addresses.publish(cluster{alone})
		opts.Discover = addresses.list
		book := start(opts)
		awaitWrites(book)
		book.Stop()
		alone.kill()
		alone.start()
		addresses.publish(cluster{alone})

		Expect(finish(book)).To(And(HaveField("Lost", BeEmpty()), HaveField("Failed", 0)))
		types := map[any]bool{}
		for _, key := range alone.do("KEYS", "*").([]any) {
			types[alone.do("TYPE", key.(string))] = true
		}
		Expect(types).To(HaveLen(6), "string, list, set, zset, hash and stream")
	})

	It("is checked in every part", func() {
		book := start(opts)
		book.Stop()
		var want []string
		for _, damage := range [][2]string{
			{"string", "APPEND KEY x"},
			{"noise", "SETRANGE KEY 1000 changed"},
			{"expiring", "PERSIST KEY"},
			{"bitmap", "SETBIT KEY 0 1"},
			{"hyperloglog", "PFADD KEY d"},
			{"hash", "HPERSIST KEY FIELDS 1 expiring"},
			{"list", "LMOVE KEY KEY LEFT RIGHT"},
			{"set", "SADD KEY more"},
			{"zset", "ZINCRBY KEY 1 other"},
			{"geo", "SET KEY retyped"},
			{"stream", "XGROUP DESTROY KEY group"},
			{"transaction:twin", "DEL KEY"},
			{"script:twin", "RPUSH KEY again"},
			{"function", "DEL KEY"},
		} {
			key := keyOf(alone, damage[0])
			alone.do(strings.Fields(strings.ReplaceAll(damage[1], "KEY", key))...)
			want = append(want, strings.TrimSuffix(key, ":twin"))
		}
		var lost []string
		for _, loss := range finish(book).Lost {
			lost = append(lost, loss.Key)
		}
		Expect(lost).To(ConsistOf(want))
	})

	It("counts functions as lost when they are gone at the end", func() {
		book := start(opts)
		book.Stop()
		alone.do("FUNCTION", "FLUSH")
		report := finish(book)
		Expect(report.Lost).To(HaveEach(HaveField("Shape", "function")))
		Expect(report.String()).To(ContainSubstring("[function:%d]", len(report.Lost)))
	})

	It("counts functions as lost when they were gone for a while", func() {
		book := start(opts)
		libraries := alone.do("FUNCTION", "DUMP").(string)
		alone.do("FUNCTION", "FLUSH")
		awaitRefusals(alone, "ERR", 1)
		alone.do("FUNCTION", "RESTORE", libraries)
		Expect(finish(book).Lost).To(ConsistOf(HaveField("Key", HavePrefix("ledger_"))))
	})

	It("takes as much ballast as is asked for, which does not compress and is read back", func() {
		rounds := []int{3 << 20, 1 << 20, 0}
		opts.Ballast = func() (bytes int, _ error) {
			bytes, rounds = rounds[0], rounds[1:]
			return bytes, nil
		}
		book := start(opts)
		book.Stop()
		alone.do("SAVE")
		snapshot, err := os.Stat(filepath.Join(alone.dir, "dump.rdb"))
		Expect(err).NotTo(HaveOccurred())
		Expect(snapshot.Size()).To(And(BeNumerically(">", 4<<20), BeNumerically("<", 5<<20)))

		key := keyOf(alone, "ballast")
		alone.do("SETRANGE", key, "9000", "changed")
		Expect(finish(book).Lost).To(ConsistOf(HaveField("Key", key)))
	})
})
