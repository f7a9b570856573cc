package main

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = Describe("An import that cannot succeed", func() {
	DescribeTable("is refused before either side is changed", func(prepare func() (source, target *set), reason backup.Reason, text string) {
		source, target := prepare()
		before := target.content()
		p := importOf(source, target)
		for _, p.request.Step = range []backup.Step{backup.StepCheck, backup.StepCopy} {
			Expect(p.start().await(failWith(reason, text)).Import.Checked).To(BeFalse())
			p.Kill()
		}
		target.expectContent(before)
		Expect(info(source.primaries[0])).To(HaveKeyWithValue("sync_full", "0"))
	},
		Entry("with a target that has a key", func() (*set, *set) {
			target := valkey(importMode)
			target.do("SET", "mine", 1)
			return valkey(""), target
		}, backup.ReasonTargetNotEmpty, "an import would delete"),
		Entry("with a target that is the source", func() (*set, *set) {
			target := valkey(importMode)
			return target, target
		}, backup.ReasonTargetIsSource, "source.address"),
		Entry("with a target that is too small", func() (*set, *set) {
			source := shaped(redis6, 0, "")
			fillMiB(source.primaries[0], 12)
			return source, valkey(importMode + "maxmemory 8mb")
		}, backup.ReasonDataWouldNotFit, "comes to 8 MiB"),
		Entry("with a database that the target lacks", func() (*set, *set) {
			source := shaped(redis7, 0, "")
			source.do("SELECT", 5)
			source.do("SET", "a", 1)
			return source, cluster(1, importMode)
		}, backup.ReasonTooManyDatabases, "at least 6"),
		Entry("with a module's type", func() (*set, *set) {
			source := shaped(redis8, 0, "")
			source.do("VADD", "vectors", "VALUES", 2, 1, 2, "element")
			return source, valkey(importMode)
		}, backup.ReasonSourceUnsupported, `"vectors" has the type vectorset`),
		Entry("with no right to stop the writes", func() (*set, *set) {
			return shaped(redis7, 0, "user default on nopass ~* &* +@all -config|set"), valkey(importMode)
		}, backup.ReasonSourceRefused, "config|set"),
		Entry("with no right to read", func() (*set, *set) {
			source := shaped(redis6, 0, "user default on nopass ~* &* +@all -@read")
			source.do("SET", "a", 1)
			return source, valkey(importMode)
		}, backup.ReasonSourceRefused, "+@read"),
	)

	DescribeTable("stops at what only shows later, and names the key", func(inSnapshot bool, text string, commands ...string) {
		source, target := shaped(redis8, 0, ""), shaped("", map[bool]int{true: 1}[strings.Contains(text, "slots")], importMode)
		source.do("SET", "a", 1)
		p := importOf(source, target)
		if !inSnapshot {
			p.start().inSync()
		}
		for _, command := range commands {
			must(loopback.Ask(source.primaries[0].IP, strings.Fields(command)...))
		}
		if inSnapshot {
			p.start()
		}
		Expect(p.await(failWith(backup.ReasonDataRefused, text)).Import.InSync).To(BeFalse())
		By("leaving a whole copy when it is deleted, and no part of one")
		p.release()
		Expect(target.do("KEYS", "*")).To(Equal(map[bool]string{false: "a"}[inSnapshot]))
	},
		Entry(nil, false, `RENAME on the keys "a" and "b", which are in different slots`, "RENAME a b"),
		Entry(nil, false, `ARSET on the key "array"`, "ARSET array 0 x"),
		Entry(nil, true, `the key "s": the data cannot be loaded: it has idempotent producers`, "XADD s IDMP producer id * a 1"),
		Entry(nil, true, "XNACK", "XADD s 1-1 a 1", "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >", "XNACK s g FAIL IDS 1 1-1"),
	)

	DescribeTable("gives the source its writes back if the sides differ, and cuts over after a new copy", func(text string, damage ...any) {
		source, target := shaped(redis6, 0, "min-replicas-max-lag 0"), valkey(importMode)
		source.do("HSET", "h", "f", 1)
		p := importOf(source, target).start().inSync()
		target.do(damage...)
		Expect(p.attemptCutOver().CutOverProblem).To(And(HaveField("Reason", backup.ReasonSidesDiffer), HaveField("Message", ContainSubstring(text+"; the source takes writes again"))))
		source.do("EVAL", "return redis.call('SET', 'after', 1)", 0)
		source.do("INCR", "after")
		Expect(source.do("CONFIG", "GET", "min-replicas-max-lag")).To(HaveSuffix("\n0"))
		p.cutOver()
		Expect(loopback.Ask(source.primaries[0].IP, "INCR", "after")).Error().To(MatchError(HavePrefix("NOREPLICAS")))
		target.expectCopyOf(source)
	},
		Entry(nil, "1 keys in the source, and 2 in the target", "SET", "stray", 1),
		Entry(nil, `"h" of database 0 is not the same on both sides`, "HSET", "h", "f", 2),
	)

	It("gives a cut-over up when a replica of the target's last shard lacks the last writes", func() {
		source, target := valkey(""), cluster(2, importMode+"cluster-node-timeout 60000")
		slices.Reverse(target.primaries)
		replica := target.addReplica()
		p := importOf(source, target).start().inSync()
		// It answers, and applies nothing.
		target.on(replica, "CLIENT", "PAUSE", 60_000, "WRITE")
		source.do("SET", "{a}last", 1)
		Expect(p.attemptCutOver().CutOverProblem).To(HaveField("Message", HaveSuffix("within 10s; the source takes writes again")))
		source.do("INCR", "{a}last")
		target.on(replica, "CLIENT", "UNPAUSE")
		p.cutOver()
		Expect(target.on(replica, "KEYS", "*")).To(Equal("{a}last"))
	})

	It("does not cut over a scanned source whose owner was never told to stop the writes", func() {
		p := importOf(shaped(redis7, 0, "user default on nopass ~* &* +@all -replconf"), valkey(importMode))
		p.request.Step = backup.StepCheck
		Expect(p.start().attemptCutOver().CutOverProblem).To(HaveField("Message", ContainSubstring("stop all writes to it first")))
		p.inSync().cutOver()
	})

	It("spares a source that keeps ending the link", func() {
		source, target := shaped(redis7, 0, "client-output-buffer-limit replica 16kb 0 0\nrepl-backlog-size 16kb\nrdb-key-save-delay 5000"), valkey(importMode)
		source.count()
		importOf(source, target).start().await(failWith(backup.ReasonCopyKeepsFailing, "3 copies", "client-output-buffer-limit"))
		Expect(info(source.primaries[0])).To(HaveKeyWithValue("sync_full", "3"))
	})

	It("undoes the cut-over of an importer that was killed, and keeps one that was decided", func() {
		source, target := valkey(""), valkey(importMode)
		replica := source.addReplica()
		source.do("SET", "a", 1)
		p := importOf(source, target).start().inSync()
		// This is what it leaves when it dies between stopping the writes and comparing.
		p.Kill()
		record := target.do("KEYS", "valkey-operator-import:*")
		var stops []string
		for _, server := range []*loopback.Server{source.primaries[0], replica} {
			source.on(server, "CONFIG", "SET", "min-replicas-to-write", 1000000)
			stops = append(stops, fmt.Sprintf(`{"address": %q, "minReplicas": "0", "maxLag": "10"}`, addressOf(server)))
		}
		target.do("HSET", record, "cutOver", `{"stops": [`+strings.Join(stops, ", ")+`]}`)
		p.start().inSync()
		source.do("INCR", "a")
		Expect(source.on(replica, "CONFIG", "GET", "min-replicas-to-write")).To(HaveSuffix("\n0"))

		Expect(p.attemptCutOver().Compared).To(BeTrue())
		p.Kill()
		p.request.Step = backup.StepCopy
		p.start().await(HaveField("Import.Compared", true))
		p.release()
		Expect(source.on(replica, "CONFIG", "GET", "min-replicas-to-write")).To(HaveSuffix("\n1000000"))
		target.expectCopyOf(source)

		By("never touching the target again")
		p.Kill()
		p.request.Step = backup.StepCopy
		p.start().await(failWith(backup.ReasonTargetNotEmpty))
		target.expectCopyOf(source)
	})
})
