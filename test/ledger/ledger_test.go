package ledger_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/ledger"
)

// outage is how long the specs keep a fault in place. They assert only lower bounds on time.
const outage = 1200 * time.Millisecond

func start(opts ledger.Options) *ledger.Ledger {
	GinkgoHelper()
	book, err := ledger.Start(context.Background(), opts)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(book.Stop)
	return book
}

func awaitWrites(book *ledger.Ledger) {
	GinkgoHelper()
	Eventually(book.Acknowledged).Should(BeNumerically(">", book.Acknowledged()+50))
}

func finish(book *ledger.Ledger) ledger.Report {
	GinkgoHelper()
	report, err := book.Finish(context.Background())
	Expect(err).NotTo(HaveOccurred())
	Expect(report.Acknowledged).To(Equal(book.Acknowledged()))
	Expect(report.Unverified).To(BeZero())
	AddReportEntry("ledger", report.String(), ReportEntryVisibilityFailureOrVerbose)
	return report
}

// awaitRefusals waits until the server has refused that many more commands with the error.
func awaitRefusals(s *server, kind string, more int) {
	GinkgoHelper()
	count := func() (n int) {
		pattern := regexp.MustCompile(`errorstat_` + kind + `:count=(\d+)`)
		if match := pattern.FindStringSubmatch(s.do("INFO", "errorstats").(string)); match != nil {
			n, _ = strconv.Atoi(match[1])
		}
		return n
	}
	Eventually(count).Should(BeNumerically(">=", count()+more))
}

var _ = Describe("A ledger", func() {
	It("preloads every slot, and gives each write a key of its own", func() {
		servers := newCluster(1)
		book := start(ledger.Options{Seeds: servers.addresses(), Preload: 16384, StringsOnly: true})
		awaitWrites(book)
		report := finish(book)

		Expect(report.Lost).To(BeEmpty())
		Expect(servers.keyCount()).To(BeNumerically(">=", report.Acknowledged))
		Expect(servers.keyCount()).To(BeNumerically("<=", report.Acknowledged+report.Failed))
		emptiest := servers[0].do("CLUSTER", "SLOT-STATS", "ORDERBY", "key-count", "LIMIT", "1", "ASC")
		Expect(emptiest).To(ConsistOf(ContainElement(HaveKeyWithValue("key-count", int64(1)))))
	})

	It("finds no loss over a planned failover", func() {
		servers := newCluster(3)
		replica := servers.addReplica(servers[0])
		book := start(ledger.Options{Seeds: servers.addresses(), Preload: 1000})
		awaitWrites(book)
		// The stream of changes starts up to a second after the link is up.
		Eventually(replica.keyCount).Should(BeNumerically(">", 0))
		replica.do("CLUSTER", "FAILOVER")
		servers[0].await("role:slave", "INFO", "replication")
		servers[0].kill()
		Eventually(replica.keyCount).Should(BeNumerically(">", replica.keyCount()+20))

		Expect(finish(book).Lost).To(BeEmpty())
	})

	It("reports exactly the keys that were deleted or changed, with their times", func() {
		servers := newCluster(2)
		before := time.Now()
		book := start(ledger.Options{Seeds: servers.addresses(), Preload: 1000, WriteTimeout: time.Minute, StringsOnly: true})
		awaitWrites(book)
		Expect(finish(book).Lost).To(BeEmpty())
		after := time.Now()

		changed := servers[1].do("RANDOMKEY").(string)
		servers[1].do("SET", changed, "something else")
		want := append(servers[0].do("KEYS", "*").([]any), changed)
		servers[0].do("FLUSHALL")

		report := finish(book)
		var keys []any
		for _, loss := range report.Lost {
			keys = append(keys, loss.Key)
			Expect(loss.AcknowledgedAt).To(And(BeTemporally(">", before), BeTemporally("<", after)))
		}
		byText := func(a, b any) int { return slices.Compare([]byte(a.(string)), []byte(b.(string))) }
		Expect(slices.SortedFunc(slices.Values(keys), byText)).To(Equal(slices.SortedFunc(slices.Values(want), byText)))
		Expect(report.Lost[0].Preloaded).To(BeTrue())
		Expect(report.Lost[len(keys)-1].Preloaded).To(BeFalse())
		Expect(report.LostSpan()).To(And(BeNumerically(">", 0), BeNumerically("<", after.Sub(before))))
		Expect(report.String()).To(ContainSubstring(fmt.Sprintf("%d lost over", len(want))))
	})

	DescribeTable("shows the outage of one shard among three as a gap",
		func(begin, end func(*server)) {
			servers := newCluster(3)
			book := start(ledger.Options{Seeds: servers.addresses(), Writers: 1, Interval: time.Millisecond})
			begin(servers[1])
			// The writer has reached the shard once it stands still.
			Eventually(func() int {
				count := book.Acknowledged()
				time.Sleep(outage)
				return book.Acknowledged() - count
			}).Should(BeZero())
			end(servers[1])
			awaitWrites(book)

			report := finish(book)
			Expect(report.Lost).To(BeEmpty())
			Expect(report.LongestGap.Length).To(BeNumerically(">=", outage))
		},
		Entry("when it pauses writes",
			func(s *server) { s.do("CLIENT", "PAUSE", "600000", "WRITE") },
			func(s *server) { s.do("CLIENT", "UNPAUSE") }),
		Entry("when it refuses writes at once",
			func(s *server) { s.do("CONFIG", "SET", "min-replicas-to-write", "1") },
			func(s *server) { s.do("CONFIG", "SET", "min-replicas-to-write", "0") }),
		Entry("when it is frozen",
			func(s *server) { Expect(s.cmd.Process.Signal(syscall.SIGSTOP)).To(Succeed()) },
			func(s *server) { Expect(s.cmd.Process.Signal(syscall.SIGCONT)).To(Succeed()) }),
	)

	It("counts a gap that is open at the end, never acknowledges a refusal, and leaks no connection", func() {
		servers := newCluster(2)
		book := start(ledger.Options{Seeds: servers.addresses(), Writers: 1, StringsOnly: true})
		servers[0].do("CONFIG", "SET", "min-replicas-to-write", "1")
		awaitRefusals(servers[0], "NOREPLICAS", 1)
		refused := time.Now()
		awaitRefusals(servers[0], "NOREPLICAS", 50)
		waited := time.Since(refused)

		report := finish(book)
		Expect(report.Lost).To(BeEmpty())
		Expect(report.Failed).To(BeNumerically(">", 50))
		Expect(report.SampleFailure).To(HaveOccurred())
		Expect(report.LongestGap.Open).To(BeTrue())
		Expect(report.LongestGap.Length).To(BeNumerically(">=", waited))
		for _, s := range servers {
			s.await("connected_clients:1\r", "INFO", "clients")
		}
	})

	DescribeTable("follows servers that all move to new addresses",
		func(options func(*directory) ledger.Options) {
			servers := newCluster(3, "appendonly yes")
			var addresses directory
			addresses.publish(servers)
			book := start(options(&addresses))
			awaitWrites(book)
			for _, s := range servers {
				s.kill()
			}
			addresses.publish(nil)
			for _, s := range servers {
				s.start()
			}
			servers.meet()
			addresses.publish(servers)
			for _, s := range servers {
				Eventually(s.keyCount).Should(BeNumerically(">", s.keyCount()+10))
			}

			report := finish(book)
			Expect(report.Lost).To(BeEmpty())
			Expect(report.Failed).To(BeNumerically(">", 0))
		},
		Entry("by a DNS name", func(d *directory) ledger.Options {
			return ledger.Options{Seeds: []string{serviceName + ".:" + port}, Resolver: d.resolver()}
		}),
		Entry("by Discover", func(d *directory) ledger.Options { return ledger.Options{Discover: d.list} }),
	)

	It("takes a failed read for neither loss nor success, and reads again", func(ctx context.Context) {
		servers := newCluster(2, "user app on >secret ~ledger:* +set +get +cluster|shards")
		book := start(ledger.Options{Seeds: servers.addresses(), Username: "app", Password: "secret", Preload: 1000, StringsOnly: true})
		book.Stop()
		servers[0].do("ACL", "SETUSER", "app", "-get")
		finishWhile := func(ctx context.Context, meanwhile func()) (report ledger.Report, err error) {
			done := make(chan struct{})
			go func() { report, err = book.Finish(ctx); close(done) }()
			awaitRefusals(servers[0], "NOPERM", 2000)
			meanwhile()
			<-done
			return report, err
		}

		short, giveUp := context.WithCancel(ctx)
		defer giveUp()
		report, err := finishWhile(short, giveUp)
		Expect(err).To(MatchError(ContainSubstring("could not be read back")))
		Expect(report.Lost).To(BeEmpty())
		Expect(report.Unverified).To(And(BeNumerically(">", 490), BeNumerically("<=", servers[0].keyCount())))

		report, err = finishWhile(ctx, func() { servers[0].do("ACL", "SETUSER", "app", "+get") })
		Expect(err).NotTo(HaveOccurred())
		Expect(report.Lost).To(BeEmpty())
		Expect(report.Unverified).To(BeZero())
	})

	It("logs in anew over TLS when the credentials change", func() {
		directives, client := newTLS()
		servers := newCluster(1, append(directives, "user app on >old ~* +@all")...)
		book := start(ledger.Options{Seeds: servers.addresses(), TLS: client, Username: "app", Password: "old"})
		book.SetCredentials("app", "new")
		awaitRefusals(servers[0], "WRONGPASS", 8)
		servers[0].do("ACL", "SETUSER", "app", "<old", ">new")
		awaitWrites(book)

		Expect(finish(book).Lost).To(BeEmpty())
	})

	DescribeTable("says when a bound ended the writers",
		func(opts ledger.Options) {
			servers := newCluster(1)
			opts.Seeds, opts.Writers, opts.WriteTimeout = servers.addresses(), 1, time.Minute
			book := start(opts)
			servers[0].await("connected_clients:1\r", "INFO", "clients")
			_, err := book.Finish(context.Background())
			Expect(err).To(MatchError(ContainSubstring("raise MaxAttempts or MaxDuration")))
		},
		Entry("in count", ledger.Options{MaxAttempts: 3}),
		Entry("in time", ledger.Options{MaxDuration: 100 * time.Millisecond}),
	)

	It("does not start on a server that is no cluster", func() {
		alone := newServer("cluster-enabled no")
		_, err := ledger.Start(context.Background(), ledger.Options{
			Seeds: []string{alone.address()}, Patience: 200 * time.Millisecond, WriteTimeout: time.Minute,
		})
		Expect(err).To(MatchError(ContainSubstring("enable cluster mode")))
		Expect(alone.keyCount()).To(BeZero())
	})

	DescribeTable("refuses bad options",
		func(opts ledger.Options, message string) {
			_, err := ledger.Start(context.Background(), opts)
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("no seeds", ledger.Options{}, "set Seeds or Discover"),
		Entry("no port", ledger.Options{Seeds: []string{"127.0.0.1"}}, "Seeds as host:port"),
		Entry("a negative count", ledger.Options{Writers: -1}, "Writers is -1"),
	)
})
