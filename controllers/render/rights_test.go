package render_test

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

// replicating has a call of each command that can change a key. K stands for a hash tag.
const replicating = `set Ks 1; append Ks 0; incr Ks; incrby Ks 2; decr Ks; decrby Ks 2; incrbyfloat Ks 1.5; setrange Ks 1 x; getset Ks v; getex Ks ex 900
setnx Ks2 v; setex Ks3 900 v; psetex Ks4 900000 v; mset Ks5 v Ks6 v; msetnx Ks7 v Ks8 v; getdel Ks5; delifeq Ks6 v; del Ks7; unlink Ks8
setbit Kb 7 1; bitfield Kb incrby u8 8 3; bitop not Kb2 Kb; copy Kb Kb3; rename Kb3 Kb4; renamenx Kb4 Kb5; move Kb5 1
expire Kb 900; pexpire Kb 900000; expireat Kb 4000000000; pexpireat Kb 4000000000000; persist Kb; restore Kr 0 DUMP; restore-asking Kr2 0 DUMP
hset Kh a 1 b 2 c 3; hmset Kh d 4; hsetnx Kh e 5; hincrby Kh a 1; hincrbyfloat Kh b 0.5; hdel Kh c; hsetex Kh ex 900 fields 1 f 6
hgetex Kh ex 900 fields 1 a; hexpire Kh 900 fields 1 b; hpexpire Kh 900000 fields 1 b; hexpireat Kh 4000000000 fields 1 d
hpexpireat Kh 4000000000000 fields 1 d; hpersist Kh fields 1 d
rpush Kl 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; lpush Kl 0; lpushx Kl 0; rpushx Kl 16; linsert Kl before 5 4; lset Kl 0 9; lrem Kl 1 4; ltrim Kl 0 16
lpop Kl; rpop Kl; blpop Kl 1; brpop Kl 1; lmpop 1 Kl left; blmpop 1 1 Kl left; lmove Kl Kl2 left left; blmove Kl Kl2 left left 1
rpoplpush Kl Kl2; brpoplpush Kl Kl2 1; sort Kl store Kl3
sadd Kt a b c d e; srem Kt a; smove Kt Kt2 b; spop Kt; sdiffstore Kt3 Kt Kt2; sinterstore Kt4 Kt Kt3; sunionstore Kt5 Kt Kt2
zadd Kz 1 a 1 b 1 c 2 d 3 e 4 f 5 g 6 h 7 i 8 j 9 k 10 l 11 m 12 n; zincrby Kz 1 n; zrem Kz a; zremrangebylex Kz [b [b; zremrangebyrank Kz 0 0
zremrangebyscore Kz 2 2; zpopmin Kz; zpopmax Kz; bzpopmin Kz 1; bzpopmax Kz 1; zmpop 1 Kz min; bzmpop 1 1 Kz min
zrangestore Kz2 Kz 0 0; zdiffstore Kz3 2 Kz Kz2; zinterstore Kz4 2 Kz Kz2; zunionstore Kz5 2 Kz Kz2
geoadd Kg 13 38 a; georadius Kg 13 38 9 km store Kg2; georadiusbymember Kg a 9 km store Kg3; geosearchstore Kg4 Kg frommember a byradius 9 km
pfadd Kp a b; pfcount Kp; pfmerge Kp2 Kp; pfdebug todense Kp2
xadd Kx 1 f v; xadd Kx 2 f v; xadd Kx 3 f v; xadd Kx 4 f v; xdel Kx 4; xtrim Kx maxlen 2; xsetid Kx 9; xgroup|create Kx g 0; xgroup|createconsumer Kx g c
xreadgroup group g c streams Kx >; xclaim Kx g d 0 2; xautoclaim Kx g e 0 0; xack Kx g 2; xgroup|delconsumer Kx g d; xgroup|setid Kx g 0
xgroup|create Kx h 0; xgroup|destroy Kx h; hgetdel Kh fields 1 e`

// neverForwarded replicate too, but name no key, or reach a target as DEL. Valkey 9.1.0 finds no slot for MSETEX, and so neither redirects nor forwards it.
var neverForwarded = strings.Fields("cluster|flushslot flushall flushdb function|delete function|flush function|load function|restore migrate swapdb msetex")

var _ = Describe("The user _replication", func() {
	acl := render.ACL{{Name: "default", Rules: strings.Fields("on nopass ~* &* +@all")}}.WithSystemUsers(map[string][]byte{"_replication": []byte("r")})

	It("has a right to each command that replicates, in every release", func() {
		rules := acl[slices.IndexFunc(acl, func(user render.ACLUser) bool { return user.Name == "_replication" })].Rules
		for _, release := range catalog.Releases() {
			for _, command := range release.Commands {
				if command.Replicates && slices.Contains(command.Categories, "write") {
					Expect(rules).To(ContainElement("+@write"))
				} else if command.Replicates {
					Expect(rules).To(ContainElement("+"+command.Name), "release %s", release)
				}
			}
		}
	})

	It("carries each of them through a migration", func() {
		start := func() string {
			server := must(loopback.StartServer(loopback.ServerOptions{Files: map[string]string{"users.acl": acl.File()}, Config: `aclfile users.acl
				cluster-enabled yes
				cluster-databases 2
				enable-debug-command yes
				primaryuser _replication
				primaryauth r`}))
			DeferCleanup(server.Stop)
			return server.IP
		}
		ask := func(at string, words ...string) string {
			GinkgoHelper()
			answer, err := loopback.Ask(at, words...)
			Expect(err).NotTo(HaveOccurred(), "%q", words)
			return answer
		}
		await := func(at, text string, words ...string) {
			GinkgoHelper()
			Eventually(func() string { return ask(at, words...) }, time.Minute).Should(ContainSubstring(text))
		}
		source, target := start(), start()
		ask(source, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")
		ask(source, "CLUSTER", "MEET", target, "6379")
		await(source, "cluster_state:ok", "CLUSTER", "INFO")
		await(target, "cluster_state:ok", "CLUSTER", "INFO")
		await(source, ask(target, "CLUSTER", "MYID"), "CLUSTER", "NODES")
		ask(source, "SET", "{k}dumped", "v")
		dump := ask(source, "DUMP", "{k}dumped")
		ask(source, "DEBUG", "SLOTMIGRATION", "PREVENT-PAUSE", "1")
		ask(source, "CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "0", "16383", "NODE", ask(target, "CLUSTER", "MYID"))
		await(source, "waiting-to-pause", "CLUSTER", "GETSLOTMIGRATIONS")

		release, _ := catalog.ForVersion(must(loopback.Fields(source, "INFO", "server"))["valkey_version"])
		called := slices.Clone(neverForwarded)
		for call := range strings.FieldsFuncSeq(replicating, func(r rune) bool { return r == ';' || r == '\n' }) {
			words := strings.Fields(strings.NewReplacer("K", "{k}", "|", " ").Replace(call))
			if words[len(words)-1] == "DUMP" {
				words[len(words)-1] = dump
			}
			if command, known := release.Command(strings.Fields(call)[0]); known {
				ask(source, words...)
				called = append(called, command.Name)
			}
		}
		for _, command := range release.Commands {
			Expect(slices.Contains(called, command.Name)).To(Equal(command.Replicates), command.Name)
		}
		ask(source, "EVAL", "redis.call('INCR', KEYS[1]) redis.call('INCR', KEYS[1])", "1", "{k}scripted")
		ask(source, "SPUBLISH", "{k}channel", "message")
		digest := ask(source, "DEBUG", "DIGEST")

		ask(source, "DEBUG", "SLOTMIGRATION", "PREVENT-PAUSE", "0")
		Eventually(func() string { return ask(source, "CLUSTER", "GETSLOTMIGRATIONS") }, time.Minute).Should(MatchRegexp("state\n(success|failed)"))
		Expect(ask(target, "ACL", "LOG")).To(BeEmpty())
		Expect(ask(target, "DEBUG", "DIGEST")).To(Equal(digest))
	})
})
