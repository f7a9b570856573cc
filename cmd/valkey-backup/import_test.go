package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
	"valkey.io/valkey-operator/test/ledger"
)

var _ = Describe("An import", func() {
	DescribeTable("loses nothing and copies every type", func(program string, from, into int) {
		source, target := shaped(program, from, ""), shaped("", into, importMode+"cluster-databases 4")
		if source.writeEveryType(1); from == 0 {
			source.writeInDatabase(3, 2)
		}
		book := source.write()
		p := importOf(source, target).start().inSync()
		if source.writeEveryType(3); from == 0 {
			source.writeInDatabase(3, 4)
		}
		moreWrites(book)
		Expect(p.report().Import.Keys).To(BeNumerically(">", 300))
		Expect(source.on(source.primaries[0], "WAIT", 1, 300)).To(Equal("0"), "the importer is no copy")
		undo := p.cutOver().Undo
		target.expectAllOf(book)
		target.expectCopyOf(source)
		Expect(p.copies()).To(Equal(1))

		By("undoing the cut-over as the status says")
		script := []string{"EVAL", "return redis.call('SET', KEYS[1], 1)", "1", "{b}"}
		Expect(loopback.Ask(source.primaries[0].IP, script...)).Error().To(MatchError(Or(ContainSubstring("NOREPLICAS"), ContainSubstring("NOPERM"))))
		Expect(undo).To(ContainSubstring(addressOf(source.primaries[0])))
		for i, part := range strings.Split(undo, `"`) {
			if i%2 == 1 {
				must(loopback.Ask(source.primaries[0].IP, strings.Fields(part)...))
			}
		}
		Expect(loopback.Ask(source.primaries[0].IP, script...)).To(Equal("OK"))
	},
		Entry("from Redis 6.2 into a Valkey", redis6, 0, 0),
		Entry("from Redis 8 into a Valkey", redis8, 0, 0),
		Entry("from Valkey 9 into a Valkey", "", 0, 0),
		Entry("from one Redis 7.4 into 3 shards", redis7, 0, 3),
		Entry("from 3 shards of Redis 8 into 2", redis8, 3, 2),
	)

	It("applies each write once, with the importer killed twice and the target failed over", func() {
		source, target := shaped(redis8, 0, "repl-backlog-size 64mb"), cluster(2, importMode)
		replica := target.addReplica()
		total := source.count()
		p := importOf(source, target).start().inSync()
		for range 2 {
			p.Kill()
			p.start().inSync()
		}
		target.on(replica, "CLUSTER", "FAILOVER")
		Eventually(info).WithArguments(target.primaries[0]).Should(HaveKeyWithValue("master_link_status", "up"))
		target.primaries[0], target.replicas[0] = replica, target.primaries[0]
		p.inSync()

		By("killing a primary, whose replica may lack the last writes")
		target.primaries[0].Kill()
		target.on(target.replicas[0], "CLUSTER", "FAILOVER", "TAKEOVER")
		target.primaries[0] = target.replicas[0]
		p.await(HaveField("Import.InSync", false))
		p.inSync().cutOver()
		Expect(target.counted()).To(And(Equal(total()), Equal(source.counted())))
		Expect(p.copies()).To(Equal(1))
	})

	It("goes on after a Sentinel group fails over", func() {
		source, target := shaped(redis7, 0, ""), valkey(importMode)
		old, next := source.primaries[0], source.addReplica()
		sentinel := must(loopback.StartServer(loopback.ServerOptions{Program: redis7, Sentinel: true, Config: fmt.Sprintf(
			"port 6379\nsentinel monitor main %s 6379 1\nsentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 2000", old.IP)}))
		DeferCleanup(sentinel.Stop)
		source.writeEveryType(1)
		book := source.write(func(options *ledger.Options) {
			options.Seeds, options.Discover = nil, func(context.Context) ([]string, error) {
				address, err := loopback.Ask(sentinel.IP, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
				return []string{strings.Replace(address, "\n", ":", 1)}, err
			}
		})
		p := importOf(source, target)
		p.Import.Address = addressOf(sentinel)
		p.start().inSync()
		Eventually(loopback.Ask).WithArguments(sentinel.IP, "SENTINEL", "REPLICAS", "main").Should(ContainSubstring("master-link-status\nok"))
		// So that the source itself loses nothing.
		source.on(old, "CLIENT", "PAUSE", 60_000, "WRITE")
		Eventually(info).WithArguments(next).Should(HaveKeyWithValue("master_repl_offset", info(old)["master_repl_offset"]))
		old.Kill()
		Eventually(info).WithArguments(next).Should(HaveKeyWithValue("role", "master"))
		moreWrites(book)
		// The Sentinel has closed its connections.
		source.primaries[0], source.sessions[next.IP] = next, must(loopback.Dial(next.IP))
		DeferCleanup(source.sessions[next.IP].Close)
		source.writeEveryType(2)
		p.cutOver()
		target.expectAllOf(book)
		target.expectCopyOf(source)
		Expect(p.copies()).To(Equal(1))
	})

	It("copies again where the source has discarded writes, flushed a shard or moved a slot", func() {
		source, target := valkey(""), valkey(importMode)
		p := importOf(source, target).start().inSync()
		replica := source.addReplica()
		source.on(replica, "REPLICAOF", "NO", "ONE")
		source.do("SET", "discarded", 1)
		Eventually(target.do).WithArguments("GET", "discarded").Should(Equal("1"))
		source.on(replica, "SET", "kept", strings.Repeat("1", 100))
		source.do("REPLICAOF", replica.IP, agent.ClientPort)
		source.primaries[0] = replica
		p.cutOver()
		target.expectCopyOf(source)

		source, target = shaped(redis7, 2, ""), valkey(importMode)
		source.do("SET", "{b}flushed", 1)
		source.do("SET", "{a}kept", 1)
		p = importOf(source, target).start().inSync()
		from, to := source.primaries[0], source.primaries[1]
		source.on(from, "FLUSHALL")
		Eventually(func() int { p.report(); return p.copies() }).Should(Equal(2))
		p.inSync()
		source.do("SET", "{b}moved", 1)
		slot := source.do("CLUSTER", "KEYSLOT", "b")
		source.on(to, "CLUSTER", "SETSLOT", slot, "IMPORTING", source.on(from, "CLUSTER", "MYID"))
		source.on(from, "CLUSTER", "SETSLOT", slot, "MIGRATING", source.on(to, "CLUSTER", "MYID"))
		source.on(from, "MIGRATE", to.IP, agent.ClientPort, "{b}moved", 0, 5000)
		source.on(to, "CLUSTER", "SETSLOT", slot, "NODE", source.on(to, "CLUSTER", "MYID"))
		source.on(from, "CLUSTER", "SETSLOT", slot, "NODE", source.on(to, "CLUSTER", "MYID"))
		p.cutOver()
		Expect(target.do("KEYS", "*moved")).To(Equal("{b}moved"))
		target.expectCopyOf(source)
	})

	It("copies again where the target has moved slots under writes", func() {
		source, target := valkey(""), cluster(2, importMode)
		total := source.count()
		p := importOf(source, target).start().inSync()
		from, to := target.primaries[0], target.primaries[1]
		target.on(from, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", 4000, 8191, "NODE", target.on(to, "CLUSTER", "MYID"))
		Eventually(func() int {
			Expect(p.report()).NotTo(failWith(backup.ReasonDataRefused))
			return p.copies()
		}).Should(Equal(2))
		p.cutOver()
		Expect(target.counted()).To(Equal(total()))
	})

	It("keeps a key and a field whose expiry the source extended while it was away", func() {
		source, target := shaped(redis8, 0, ""), cluster(1, importMode)
		p := importOf(source, target).start().inSync()
		expiry := time.Now().Add(3 * time.Second)
		source.do("HSET", "cart", "item", 1)
		source.do("HPEXPIREAT", "cart", expiry.UnixMilli(), "FIELDS", 1, "item")
		source.do("MSETEX", 2, "session", 1, "gone", 1, "PXAT", expiry.UnixMilli())
		Eventually(target.do).WithArguments("GET", "session").Should(Equal("1"))
		p.Kill()
		source.do("INCR", "session")
		Expect(source.do("PERSIST", "session") + source.do("HPERSIST", "cart", "FIELDS", 1, "item")).To(Equal("11"))
		time.Sleep(time.Until(expiry) + 500*time.Millisecond)
		p.start().cutOver()
		target.expectCopyOf(source)
		Expect(target.do("GET", "session") + target.do("HGET", "cart", "item")).To(Equal("21"))
		Expect(p.copies()).To(Equal(1))
	})

	It("translates what a cluster of Valkey would not take", func() {
		source, target := shaped(redis8, 0, "hash-max-listpack-value 20000"), cluster(2, importMode)
		// One of each way in which a listpack holds an element.
		packed := []any{"HSET", "packed"}
		for i, value := range []any{5, -5, 4000, -30000, 1 << 22, -1 << 30, 1 << 40, "", strings.Repeat("a", 63), strings.Repeat("a", 126), strings.Repeat("a", 4095), strings.Repeat("a", 16378), strings.Repeat("a", 16379)} {
			packed = append(packed, i, value)
		}
		source.do(packed...)
		source.do("HPEXPIREAT", "packed", farAway, "FIELDS", 1, 3)
		Expect(source.do("OBJECT", "ENCODING", "packed")).To(Equal("listpackex"))
		p := importOf(source, target).start().inSync()
		source.do("MSET", "a", 1, "b", 2, "c", 3, "d", 4)
		source.do("DEL", "a", "b")
		source.do("MSETEX", 2, "a", 1, "b", 2, "NX", "EX", 5000)
		source.do("SET", "c", 5, "IFNE", 4)
		source.do("RESTORE", "restored", 0, source.do("DUMP", "packed"))
		source.do("RENAME", "c", "{c}renamed")
		long := []any{"RPUSH", "long"}
		for i := range 9000 {
			long = append(long, i)
		}
		source.do(long...)
		source.do("FUNCTION", "LOAD", "#!lua name=gone\nredis.register_function('gone', function() end)")
		source.do("FUNCTION", "DELETE", "gone")
		Eventually(target.do).WithArguments("LLEN", "long").Should(Equal("9000"))
		p.cutOver()
		target.expectCopyOf(source)
		Expect(p.copies()).To(Equal(1))

		source, target = valkey(""), cluster(2, importMode)
		source.do("SET", "a", 1)
		p = importOf(source, target).start().inSync()
		source.do("FLUSHALL")
		source.do("SET", "b", 1)
		p.cutOver()
		target.expectCopyOf(source)
		Expect(p.copies()).To(Equal(1))
	})

	It("logs in as an ACL user with the documented rights, over TLS with a client certificate", func() {
		files := must(loopback.NewCertificate("old.example"))
		const user = "user default off\nuser mover on >s3cret ~* +@read +@admin +@connection +@transaction +info +cluster\n"
		old := must(loopback.StartServer(loopback.ServerOptions{Program: redis7, Files: files, Config: user + "user test on nopass ~* +@all\nsave \"\"\nrepl-diskless-sync-delay 0\n" +
			"tls-port 6380\ntls-cert-file tls.crt\ntls-key-file tls.key\ntls-ca-cert-file ca.crt"}))
		DeferCleanup(old.Stop)
		session := must(loopback.Dial(old.IP))
		defer session.Close()
		must(session.Do("AUTH", "test", "any"))
		must(session.Do("SET", "a", "1"))
		target := valkey(importMode)
		p := importOf(&set{primaries: []*loopback.Server{old}}, target)
		p.Import.Address, p.Import.Credentials = old.IP+":6380", backup.Credentials{Secret: "login", PasswordKey: "redis-password"}
		p.Import.TLS = &backup.SourceTLS{ServerName: "old.example", CASecret: "ca", CertificateSecret: "client"}
		p.start().await(failWith(backup.ReasonSecretMissing, "Secret ca"))
		p.mount(backup.SourceCADir, agent.CAFile, must(loopback.NewCertificate("old.example"))[agent.CAFile])
		p.mount(backup.SourceCertificateDir, agent.CertFile, files[agent.CertFile])
		p.mount(backup.SourceCertificateDir, agent.KeyFile, files[agent.KeyFile])
		p.await(failWith(backup.ReasonSourceRefused, "source.tls.caSecret"))
		p.mount(backup.SourceCADir, agent.CAFile, files[agent.CAFile])
		p.mount(backup.SourceCredentialsDir, "redis-password", "s3cret\r\n")
		p.await(failWith(backup.ReasonSourceRefused, "WRONGPASS"))
		p.mount(backup.SourceCredentialsDir, backup.KeyUsername, "mover\n")
		p.inSync().cutOver()
		Expect(target.do("GET", "a")).To(Equal("1"))
		Expect(p.log.String()).NotTo(ContainSubstring("s3cret"))
	})

	DescribeTable("scans a source that refuses replication, and copies again what was written before the cut-over", func(program, config string, into int) {
		source, target := shaped(program, 0, config), shaped("", into, importMode+"cluster-databases 4")
		source.writeEveryType(1)
		source.writeInDatabase(2, 2)
		p := importOf(source, target).start().inSync()
		Expect(p.report().Import.ReplicationRefusal).To(ContainSubstring("PSYNC"))
		source.writeEveryType(3)
		p.await(HaveField("Import.InSync", false))
		total := source.count()
		Expect(p.attemptCutOver().CutOverProblem).To(HaveField("Reason", backup.ReasonSourceWritten))
		source.do("SET", "counter:0", "no number")
		Expect(total()).To(BeNumerically(">", 0))
		Expect(p.cutOver().Undo).To(BeEmpty())
		target.expectCopyOf(source)
		Expect(p.copies()).To(Equal(3))
	},
		Entry("by its name", redis8, `rename-command PSYNC ""`, 2),
		Entry("by its rights", redis6, "user default on nopass ~* &* +@all -psync", 0),
	)
})
