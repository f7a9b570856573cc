package main

import (
	"flag"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const severalDatabases = "cluster-databases 4\n"

// quietSecond waits until a second has begun in which nothing was written. Unlike pod.second it does not wait for the store.
func quietSecond() (from time.Time) {
	from = time.Now()
	// A busy machine may cost the archiver one.
	time.Sleep(time.Until(from.Truncate(time.Second).Add(3*time.Second + time.Second/2)))
	return from
}

var _ = Describe("A recovery has exactly the source's data", func() {
	It("from a Valkey, in any shape, as of a backup, a second or the latest moment", func() {
		source := valkey("")
		source.addReplica()
		source.writeEveryType(1)
		source.writeInDatabase(3, 2)
		source.everywhere("SELECT", 3)
		source.do("SET", "the stream is left in this database", 1)
		archiver := archiving(source)
		source.do("SET", "and goes on in it", 1)
		source.everywhere("SELECT", 0)

		By("writing what no cluster could replay, and extending a key that has expired by the time of the replay")
		source.do("SET", "extended", 1, "PX", 1500)
		source.do("PEXPIREAT", "extended", farAway)
		source.do("MSET", "a", 1, "b", 2)
		source.do("RENAME", "list:0", "renamed")
		source.do("SUNIONSTORE", "union", "set:0", "{set}:1")
		source.do("SWAPDB", 0, 3)
		source.writeEveryType(3)
		atSecond, from := source.content(), quietSecond()
		source.do("FLUSHALL")
		source.writeEveryType(4)
		second := archiver.secondFrom(from)
		atBackup := source.content()
		archiver.backUp("named")
		source.do("DEL", "hash:0")
		archiver.second()

		recoverInto(cluster(3, severalDatabases), source, backup.Recovery{TargetTime: second}).expectContent(atSecond)
		recoverInto(valkey(""), source, backup.Recovery{Backup: "named"}).expectContent(atBackup)
		recoverInto(valkey("appendonly yes"), source, backup.Recovery{}).expectContent(source.content())
		Expect(info(source.primaries[0])).To(HaveKeyWithValue("sync_full", "1"), "only the replica has made the primary fork")

		By("refusing databases that the target lacks")
		narrow := cluster(1, "")
		Expect(recoveryOf(source, narrow, backup.Recovery{TargetTime: second}).start().outcome()).To(failWith(backup.ReasonTooManyDatabases, "cluster-databases", "at least 4"))
		narrow.expectEmpty()
	})

	It("from a cluster, before, between and after moves of slots", func() {
		source := cluster(2, "rdbcompression no")
		source.writeEveryType(1)
		archiver := archiving(source)
		contents := map[time.Time]map[string]string{}
		note := func() { content := source.content(); contents[archiver.second()] = content }
		move := func(from, to *loopback.Server, first, last int) {
			source.on(from, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", first, last, "NODE", source.on(to, "CLUSTER", "MYID"))
			Eventually(func() string { return source.on(from, "CLUSTER", "GETSLOTMIGRATIONS") }).Should(MatchRegexp(`^(?s:.{0,300}?)\nstate\nsuccess`))
			source.awaitAgreement()
		}
		third := source.addShard(nil)
		source.on(third, "FUNCTION", "LOAD", strings.SplitAfterN(source.on(source.primaries[0], "FUNCTION", "LIST", "WITHCODE"), "library_code\n", 2)[1])
		source.awaitAgreement()
		archiver.request.IPs = source.ips()
		move(source.primaries[0], third, 0, 4000)
		source.writeEveryType(2)
		note()

		By("taking a snapshot in the middle of an import, and flushing a slot")
		source.on(source.primaries[1], "CONFIG", "SET", "rdb-key-save-delay", 30_000)
		source.on(source.primaries[1], "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 8192, 16383, "NODE", source.on(source.primaries[0], "CLUSTER", "MYID"))
		Eventually(func() string { return source.on(source.primaries[0], "CLUSTER", "GETSLOTMIGRATIONS") }).Should(ContainSubstring("IMPORT"))
		archiver.backUp("moving")
		moving := source.content()
		Eventually(func() string { return source.on(source.primaries[1], "DBSIZE") }).Should(Equal("0"))
		move(third, source.primaries[0], 0, 4000)
		source.on(source.primaries[0], "CLUSTER", "FLUSHSLOT", source.do("CLUSTER", "KEYSLOT", "{list}:1"))
		source.writeEveryType(3)
		note()

		for second, content := range contents {
			recoverInto(valkey(""), source, backup.Recovery{TargetTime: second}).expectContent(content)
		}
		recoverInto(cluster(2, ""), source, backup.Recovery{Backup: "moving"}).expectContent(moving)
	})

	It("less the writes of a deposed primary, and across the death of the archiver", func() {
		source := valkey("")
		deposed, ahead := source.primaries[0], source.addReplica()
		source.writeEveryType(1)
		archiver := archiving(source)
		behind := source.addReplica()
		archiver.request.IPs = source.ips()
		source.writeEveryType(2)
		Expect(source.do("WAIT", 2, 0)).To(Equal("2"))
		kept := source.content()
		source.on(behind, "REPLICAOF", "127.0.0.1", 1)
		source.do("SET", "discarded", 1)
		whileDeposed := archiver.second()

		ahead.Kill()
		source.do("SET", "discarded", strings.Repeat("x", 1<<20))
		archiver.backUp("of the deposed")
		source.on(behind, "REPLICAOF", "NO", "ONE")
		source.primaries, source.replicas = []*loopback.Server{behind}, nil
		source.writeEveryType(3)
		withTwo, whileTwo := source.content(), archiver.second()
		deposed.Kill()
		archiver.Kill()
		source.writeEveryType(4)
		archiver.Retention = time.Nanosecond // the only backup cannot stand in for the base
		archiver.start().second()

		recoverInto(valkey(""), source, backup.Recovery{TargetTime: whileTwo}).expectContent(withTwo)
		recoverInto(valkey(""), source, backup.Recovery{TargetTime: whileDeposed}).expectContent(kept)
		recoverInto(valkey(""), source, backup.Recovery{}).expectContent(source.content())
		Expect(s3.Keys(ctx, prefix+"/"+source.owner.Folder()+"/bases/")).To(HaveLen(2), "one base and its manifest, since the stream had no gap")
	})

	It("of a primary that outlasts a replica which was promoted by hand", func() {
		source := valkey("")
		replica := source.addReplica()
		archiver := archiving(source)
		source.on(replica, "REPLICAOF", "NO", "ONE")
		archiver.second()
		replica.Kill()
		source.writeEveryType(1)
		recoverInto(valkey(""), source, backup.Recovery{TargetTime: archiver.second()}).expectContent(source.content())
	})

	It("on both sides of a gap, after which the archiver takes a base by itself", func() {
		source := valkey("repl-backlog-size 16kb")
		archiver := archiving(source)
		source.writeEveryType(1)
		before, first := source.content(), archiver.second()
		archiver.Kill()
		time.Sleep(2 * time.Second)
		missed := time.Now().Truncate(time.Second)
		source.writeEveryType(2)
		last := archiver.start().second()

		recoverInto(valkey(""), source, backup.Recovery{TargetTime: first}).expectContent(before)
		recoverInto(valkey(""), source, backup.Recovery{TargetTime: last}).expectContent(source.content())
		Expect(recoveryOf(source, valkey(""), backup.Recovery{TargetTime: missed}).start().outcome()).To(
			failWith(backup.ReasonTimeNotRecoverable, "nearest earlier targetTime is 20", "nearest later targetTime is "+last.UTC().Format(time.RFC3339)))
	})
})

var _ = It("A snapshot is an RDB file that a server loads, also from a server that syncs through its disk", func() {
	source := cluster(1, "repl-diskless-sync no")
	source.writeEveryType(1)
	id := newPod("archive", source).start().backUp("plain").ID
	file := must(zstd.NewReader(strings.NewReader(must(s3.Get(ctx, prefix+"/"+source.owner.Folder()+"/backups/"+id+"/shard-0.rdb.zst")))))
	defer file.Close()
	server := must(loopback.StartServer(loopback.ServerOptions{Config: "enable-debug-command yes", Files: map[string]string{"dump.rdb": string(must(io.ReadAll(file)))}}))
	DeferCleanup(server.Stop)
	Expect(loopback.Ask(server.IP, "DEBUG", "DIGEST")).To(Equal(source.do("DEBUG", "DIGEST")))
})

// timeless leaves out when each pending entry of a stream was delivered.
func timeless(content map[string]string) map[string]string {
	for key, description := range content {
		if strings.HasPrefix(description, "stream ") {
			content[key] = regexp.MustCompile(`\b\d{13}\b`).ReplaceAllString(description, "TIME")
		}
	}
	return content
}

var record = flag.String("record", "", "write a backup in this release's format into this new folder of testdata")

// A folder of testdata is never written again: it stands for the backups that its release has left in users' buckets.
var _ = It("Every format that a release has written can be recovered", func() {
	fill := func(s *set) { s.writeEveryType(1); s.writeInDatabase(2, 2) }
	if *record != "" {
		source := cluster(2, severalDatabases)
		replica := source.startServer()
		source.replicas = append(source.replicas, replica)
		source.on(replica, "CLUSTER", "MEET", source.primaries[0].IP, agent.ClientPort)
		source.awaitAgreement()
		source.on(replica, "CLUSTER", "REPLICATE", source.on(source.primaries[0], "CLUSTER", "MYID"))
		fill(source)
		archiver := newPod("archive", source)
		archiver.Continuous = true
		archiver.start().second()
		archiver.backUp("stored")
		source.on(replica, "CLUSTER", "FAILOVER")
		Eventually(info).WithArguments(source.primaries[0]).Should(HaveKeyWithValue("master_link_status", "up"))
		source.primaries[0], source.replicas[0] = replica, source.primaries[0]
		source.writeEveryType(3)
		archiver.second()
		archiver.Kill()
		for _, key := range must(s3.Keys(ctx, prefix)) {
			if path := filepath.Join("testdata", *record, strings.TrimPrefix(key, prefix)); !strings.Contains(key, "/bases/") {
				Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
				Expect(os.WriteFile(path, []byte(must(s3.Get(ctx, key))), 0o644)).To(Succeed())
			}
		}
	}

	folders := must(os.ReadDir("testdata"))
	Expect(folders).NotTo(BeEmpty())
	for _, folder := range folders {
		prefix += "-" + folder.Name()
		files := os.DirFS(filepath.Join("testdata", folder.Name()))
		Expect(fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			return s3.Put(ctx, prefix+"/"+path, string(must(fs.ReadFile(files, path))))
		})).To(Succeed())
		same := valkey("")
		fill(same)
		recoverInto(valkey(""), same, backup.Recovery{Backup: "stored"}).expectContent(timeless(same.content()), timeless)
		same.writeEveryType(3)
		recoverInto(valkey(""), same, backup.Recovery{}).expectContent(timeless(same.content()), timeless)
	}
})
