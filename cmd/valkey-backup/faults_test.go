package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/objectstore"
)

func (s *set) files(dir string) []string {
	GinkgoHelper()
	return must(s3.Keys(ctx, prefix+"/"+s.owner.Folder()+"/"+dir))
}

var _ = Describe("The archiver", func() {
	It("never counts as a copy, and moves to a replica as soon as there is one", func() {
		source := valkey("")
		primary, archiver := source.primaries[0], archiving(source)
		source.do("SET", "key", 1)
		archiver.second()
		Expect(info(primary)).To(HaveKeyWithValue("connected_slaves", "1"))
		Expect(source.do("WAIT", 1, 600)).To(Equal("0"))

		source.do("CONFIG", "SET", "min-replicas-to-write", 1)
		Eventually(info).WithArguments(primary).Should(HaveKeyWithValue("connected_slaves", "0"))
		Consistently(func() error { _, err := loopback.Ask(primary.IP, "SET", "key", "2"); return err }, 2*time.Second).Should(MatchError(HavePrefix("NOREPLICAS")))
		replica := source.addReplica()
		Eventually(info).WithArguments(replica).Should(HaveKeyWithValue("connected_slaves", "1"))
		Expect(info(primary)).To(HaveKeyWithValue("connected_slaves", "1"))

		By("beginning a new window where only the primary's backlog would do")
		replica.Kill()
		source.do("CONFIG", "SET", "min-replicas-to-write", 0)
		archiver.Signal(syscall.SIGSTOP)
		source.do("SET", "missed", 1)
		source.do("CONFIG", "SET", "min-replicas-to-write", 1)
		replica = source.addReplica()
		archiver.Signal(syscall.SIGCONT)
		archiver.request.IPs = source.ips()
		archiver.second()

		By("leaving a stopping server, which would otherwise wait for it")
		source.do("CONFIG", "SET", "min-replicas-to-write", 0, "shutdown-timeout", 3600)
		replica.Kill()
		source.do("SET", "last", 1)
		content := source.content()
		archiver.second()
		primary.Terminate()
		Eventually(primary.Done()).Should(BeClosed())
		recoverInto(valkey(""), source, backup.Recovery{}).expectContent(content)
	})

	It("lets go of a server's fork while the store hangs, and loses nothing when that dies", func() {
		source, noise := valkey("rdbcompression no"), make([]byte, 128<<10)
		for key := range 400 {
			_, _ = rand.Read(noise)
			source.do("SET", key, string(noise))
		}
		archiver := archiving(source)
		source.do("CONFIG", "SET", "rdb-key-save-delay", 3000)
		archiver.request.Backups = []backup.Wanted{{Name: "slow", UID: "slow"}}
		forked := func() string { archiver.report(); return info(source.primaries[0])["rdb_bgsave_in_progress"] }
		Eventually(forked).WithPolling(time.Millisecond).Should(Equal("1"))
		s3.Signal(syscall.SIGSTOP)
		Eventually(forked).Should(Equal("0"))
		Eventually(func() backup.Progress { return archiver.report().Backups["slow"] }).Should(failWith(backup.ReasonStoreUnreachable, "to spare the server"))
		source.do("CONFIG", "SET", "rdb-key-save-delay", 0)
		source.do("SET", "meanwhile", 1)
		content, from := source.content(), quietSecond()
		source.do("FLUSHALL")

		s3.Kill()
		Expect(s3.Restart(ctx)).To(Succeed())
		Eventually(func() time.Time { return archiver.report().Backups["slow"].End }).ShouldNot(BeZero())
		recoverInto(valkey(""), source, backup.Recovery{TargetTime: archiver.secondFrom(from)}).expectContent(content)
	})

	It("keeps the newest backup and what the kept window starts from, and removes the rest", func() {
		source := valkey("")
		archiver := archiving(source)
		first := archiver.backUp("first")
		source.do("SET", "a", 1)
		second := archiver.backUp("second")
		source.do("SET", "b", 1)
		content, kept := source.content(), archiver.second()
		source.do("SET", "c", 1)
		archiver.backUp("third")
		archiver.second()
		archiver.Kill()
		// As if from the days before.
		old := prefix + "/" + source.owner.Folder() + "/stream/20200101T000000.000Z"
		Expect(s3.Put(ctx, old, "expired")).To(Succeed())
		archiver.Retention = time.Since(second.End) - time.Millisecond
		archiver.start()
		Eventually(source.files).WithArguments("").ShouldNot(ContainElement(Or(ContainSubstring(first.ID), ContainSubstring("/bases/"), Equal(old))))
		recoverInto(valkey(""), source, backup.Recovery{TargetTime: kept}).expectContent(content)
		Expect(archiver.report().Windows[0].Start).To(BeTemporally(">", second.End))

		archiver.Kill()
		archiver.Retention, archiver.Continuous = time.Nanosecond, false
		archiver.start()
		Eventually(source.files).WithArguments("backups/").Should(ConsistOf(HaveSuffix("-third/manifest.json"), HaveSuffix("-third/shard-0.rdb.zst")))
		recoverInto(valkey(""), source, backup.Recovery{}).expectContent(source.content())
	})

	It("answers only the operator", func() {
		archiver := newPod("archive", valkey("")).start()
		Expect(archiver.post(archiver.Password)).Error().To(MatchError("status 401"))
	})

	It("uses TLS with a private authority, and asks for encryption", func() {
		source := valkey("")
		archiver := newPod("archive", source)
		archiver.Store.Endpoint, archiver.Store.CASecret, archiver.Store.Encrypt = s3.TLSEndpoint, "store-ca", true
		Expect(archiver.start().attempt("early")).To(failWith(backup.ReasonSecretMissing, "store-ca", "ca.crt"))
		archiver.mount(backup.StoreCADir, agent.CAFile, s3.CA)
		Eventually(archiver.report).Should(HaveField("Started", true))
		archiver.backUp("encrypted")
		for _, file := range source.files("") {
			Expect(s3.Encryption(ctx, file)).To(Equal("AES256"), file)
		}
	})
})

var _ = DescribeTable("A backup and a recovery both name", func(spoil func(*pod), reason backup.Reason, texts ...string) {
	source := valkey("")
	archiver, recovery := newPod("archive", source), recoveryOf(source, source, backup.Recovery{})
	spoil(archiver)
	spoil(recovery)
	Expect(archiver.start().attempt("b")).To(And(failWith(reason, texts...), HaveField("Failed", true)))
	Expect(recovery.start().outcome()).To(failWith(reason, texts...))
},
	Entry("a wrong key", func(p *pod) { p.mount(backup.CredentialsDir, backup.KeySecretKey, "wrong") }, backup.ReasonStoreRefused, "credentials"),
	Entry("a Secret that lacks one, and look for no other", func(p *pod) {
		Expect(os.Remove(filepath.Join(p.root, backup.CredentialsDir, backup.KeySecretKey))).To(Succeed())
		p.env = []string{"AWS_ACCESS_KEY_ID=" + objectstore.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + objectstore.SecretKey}
	}, backup.ReasonSecretMissing, "Secret s3", backup.KeySecretKey),
	Entry("a missing bucket", func(p *pod) { p.Store.Bucket = "nonesuch" }, backup.ReasonBucketMissing, "nonesuch"),
	Entry("an unknown authority", func(p *pod) { p.Store.Endpoint = s3.TLSEndpoint }, backup.ReasonStoreRefused, "caSecret"),
)

var _ = Describe("A recovery", func() {
	It("names a damaged or missing file and what would work, and leaves nothing behind", func() {
		source := valkey("")
		archiver := archiving(source)
		source.writeEveryType(1)
		archiver.second()
		archiver.backUp("b")
		archiver.second()
		source.writeEveryType(2)
		archiver.second()
		archiver.second()
		archiver.Kill()
		segments := source.files("stream/")
		written := segments[slices.IndexFunc(segments, func(name string) bool {
			return name > segments[len(segments)-4] && len(must(s3.Get(ctx, name))) > 20_000
		})]
		manifest, snapshot := source.files("backups/")[0], source.files("backups/")[1]
		flip := func(at func(size int) int) func(string) string {
			return func(content string) string {
				data := []byte(content)
				data[at(len(data))] ^= 1
				return string(data)
			}
		}
		middle, cut := flip(func(size int) int { return size / 2 }), func(content string) string { return content[:len(content)/2] }
		for _, fault := range []struct {
			file   string
			spoil  func(string) string
			wanted backup.Recovery
			reason backup.Reason
		}{
			{snapshot, middle, backup.Recovery{Backup: "b"}, backup.ReasonFileDamaged},
			{snapshot, cut, backup.Recovery{}, backup.ReasonFileDamaged},
			{snapshot, nil, backup.Recovery{}, backup.ReasonFileMissing},
			{manifest, cut, backup.Recovery{Backup: "b"}, backup.ReasonFileDamaged},
			{source.files("index.json")[0], nil, backup.Recovery{}, backup.ReasonFileMissing},
			{written, middle, backup.Recovery{}, backup.ReasonFileDamaged},
			{written, flip(func(int) int { return 100 }), backup.Recovery{}, backup.ReasonFileDamaged},
			{written, cut, backup.Recovery{}, backup.ReasonFileDamaged},
			{written, nil, backup.Recovery{}, backup.ReasonFileMissing},
		} {
			By(fault.file + " " + string(fault.reason))
			whole, target := must(s3.Get(ctx, fault.file)), valkey("")
			if Expect(s3.Delete(ctx, fault.file)).To(Succeed()); fault.spoil != nil {
				Expect(s3.Put(ctx, fault.file, fault.spoil(whole))).To(Succeed())
			}
			recovery := recoveryOf(source, target, fault.wanted).start()
			report := recovery.outcome()
			recovery.Kill()
			Expect(report).To(failWith(fault.reason, "s3://backups/"+prefix, "the nearest earlier "))
			target.expectEmpty()

			_, nearest, _ := strings.Cut(report.Problem.Message, "the nearest earlier ")
			words := strings.Fields(nearest)
			instead := backup.Recovery{Backup: strings.TrimSuffix(words[2], ",")}
			if words[0] == "targetTime" {
				instead = backup.Recovery{TargetTime: must(time.Parse(time.RFC3339, words[2]))}
			}
			Expect(recoverInto(target, source, instead).content()).To(HaveKey("db0 list:0"))
			Expect(s3.Put(ctx, fault.file, whole)).To(Succeed())
		}
	})

	Describe("of a large backup", func() {
		var source *set
		BeforeEach(func() {
			source = valkey("")
			source.do("DEBUG", "POPULATE", 200_000, "key", 100)
			newPod("archive", source).start().backUp("large")
		})
		// interrupted kills a recovery of which the target has a part.
		interrupted := func(target *set) *pod {
			recovery := recoveryOf(source, target, backup.Recovery{})
			recovery.start()
			Eventually(func() string { return target.do("DBSIZE") }).WithPolling(time.Millisecond).ShouldNot(Equal("0"))
			recovery.Kill()
			Expect(target.do("DBSIZE")).NotTo(Equal("200000"))
			return recovery
		}

		It("begins again after a crash, and never again once it is complete", func() {
			target := valkey("")
			target.addReplica()
			recovery := interrupted(target)
			Expect(recovery.start().outcome()).To(And(HaveField("FoundData", false), HaveField("Summary", HaveSuffix(": 200000 keys"))))
			Expect(target.on(target.replicas[0], "DEBUG", "DIGEST")).To(Equal(source.do("DEBUG", "DIGEST")))
			Expect(target.do("FUNCTION", "LIST")).To(BeEmpty())

			target.do("DEL", "key:1")
			recovery.Kill()
			recovery.Store.Bucket = "gone"
			Expect(recovery.start().outcome()).To(HaveField("FoundData", true))
			Expect(target.do("DBSIZE")).To(Equal("199999"))
		})

		It("begins again if a server loses the data before the operator has heard of the end", func() {
			target := valkey("")
			recovery := recoveryOf(source, target, backup.Recovery{}).start()
			Eventually(func() string { return target.do("DBSIZE") }).Should(Equal("200000"))
			Consistently(func() string { return target.do("FUNCTION", "LIST") }, time.Second).Should(ContainSubstring("valkey_operator_recovery"))
			target.do("CLIENT", "KILL", "USER", backup.RecoveryUser)
			target.do("DEL", "key:1")
			target.do("FUNCTION", "FLUSH")
			Expect(recovery.outcome()).To(HaveField("FoundData", false))
			Expect(target.do("DBSIZE")).To(Equal("200000"))
		})

		It("neither serves nor erases what another object left unfinished", func() {
			target := valkey("")
			interrupted(target)
			target.do("SET", "live", 1)
			target.owner.UID = "another"
			Expect(recoveryOf(source, target, backup.Recovery{}).start().outcome()).To(failWith(backup.ReasonUnfinishedRecovery, "claims"))
			Expect(target.do("GET", "live")).To(Equal("1"))
		})

		DescribeTable("fails where it does not fit, and succeeds once it does", func(policy string) {
			target := valkey("maxmemory 10mb\nmaxmemory-policy " + policy)
			recovery := recoveryOf(source, target, backup.Recovery{}).start()
			Expect(recovery.outcome()).To(failWith(backup.ReasonDataWouldNotFit, " MiB", "raise the memory"))
			target.do("CONFIG", "SET", "maxmemory", "200mb")
			recovery.request.Generation++
			Eventually(recovery.report).Should(HaveField("Recovery.End", Not(BeZero())))
			Expect(target.do("DBSIZE")).To(Equal("200000"))
		}, Entry(nil, "noeviction"), Entry(nil, "allkeys-lru"))
	})

	It("takes an object's successor for the same source, and asks where two had the name at once", func() {
		first, second := valkey(""), valkey("")
		first.do("SET", "from", "first")
		second.do("SET", "from", "second")
		archiver := newPod("archive", first).start()
		archiver.backUp("old")
		newPod("archive", second).start().backUp("new")
		Expect(recoverInto(valkey(""), first, backup.Recovery{}).do("GET", "from")).To(Equal("second"))
		Expect(recoverInto(valkey(""), first, backup.Recovery{Backup: "old"}).do("GET", "from")).To(Equal("first"))
		outcome := func(wanted backup.Recovery) backup.Report {
			return recoveryOf(first, valkey(""), wanted).start().outcome()
		}
		Expect(outcome(backup.Recovery{Backup: "odl"})).To(failWith(backup.ReasonBackupNotFound, "it has: new, old"))
		Expect(outcome(backup.Recovery{Source: "bd"})).To(failWith(backup.ReasonBackupNotFound, "under which are: db"))
		Expect(outcome(backup.Recovery{TargetTime: time.Now().Add(time.Hour)})).To(failWith(backup.ReasonTimeNotRecoverable, "nearest earlier backup is 20", "-new"))

		archiver.backUp("old")
		Expect(outcome(backup.Recovery{})).To(failWith(backup.ReasonSourceAmbiguous, first.owner.Folder(), second.owner.Folder()))
		Expect(outcome(backup.Recovery{Source: first.owner.Folder(), Backup: "old"})).To(failWith(backup.ReasonSourceAmbiguous, "Z-old, 20"))
		Expect(recoverInto(valkey(""), first, backup.Recovery{Source: first.owner.Folder()}).do("GET", "from")).To(Equal("first"))
	})
})
