package render_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const (
	reads = "ping; hello 3; info; role; select 1; client setname a; client setinfo lib-name a; client tracking on; command docs; cluster info; cluster slots; cluster shards; cluster nodes; " +
		"readonly; get k; keys *; scan 0; sort_ro k; pfcount k; xread streams k 0; subscribe c; psubscribe c*; script load x; eval_ro x 1 k; fcall_ro f 1 k; multi; watch k; wait 1 1"
	writes = "set k v nx px 1; del k; expire k 1; hset k f v; blmove k l left left 1; bzpopmin k 1; xadd k * f v; xreadgroup group g c streams k >; sort k; " +
		"eval x 1 k; evalsha x 1 k; function load x; fcall f 1 k; publish c m; spublish c m"
	administration = "flushall; flushdb; swapdb 0 1; script flush; function flush; function restore x; cluster flushslot 1; config get *; config set a b; acl setuser a; " +
		"replicaof no one; sync; psync a 1; failover; cluster failover; cluster reset; migrate h 1 k 0 1; restore k 0 x; shutdown; save; monitor; client kill id 1; client pause 1; script debug sync"
)

var _ = DescribeTable("A server holds a user with a preset to its rights", func(user, allowed, denied string) {
	var declared v1alpha2.User
	Expect(yaml.Unmarshal([]byte("{name: app, "+user+"}"), &declared)).To(Succeed())
	acl := must(render.UsersACL([]v1alpha2.User{declared}, nil))
	server := must(loopback.StartServer(loopback.ServerOptions{Files: map[string]string{"users.acl": acl.File()}, Config: "aclfile users.acl"}))
	DeferCleanup(server.Stop)
	for commands, answer := range map[string]string{allowed: "^OK$", denied: "has no permissions"} {
		for command := range strings.SplitSeq(commands, "; ") {
			if command != "" {
				Expect(loopback.Ask(server.IP, append([]string{"ACL", "DRYRUN", "app"}, strings.Fields(command)...)...)).To(MatchRegexp(answer), command)
			}
		}
	}
},
	Entry(nil, "preset: ReadOnly", reads, writes+"; "+administration),
	Entry(nil, "preset: ReadWrite", reads+"; "+writes, administration),
	Entry(nil, "preset: Admin", reads+"; "+writes+"; "+administration, ""),
	Entry(nil, `preset: ReadWrite, keys: {readWrite: ["app:*"]}`, "set app:1 v; publish c m", "get k"),
	Entry(nil, `preset: ReadWrite, channels: {patterns: []}`, "set k v", "publish c m; subscribe c"),
	Entry(nil, `preset: ReadWrite, commands: {allow: [flushdb], deny: [keys]}`, "flushdb", "flushall; keys *"),
)
