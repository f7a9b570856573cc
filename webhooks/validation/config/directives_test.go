package config_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/test/admission"
)

var _ = Describe("Config", func() {
	const (
		on90      = `image: "valkey/valkey:9.0.3", `
		onNightly = `image: "example.com/valkey:nightly", `
		withTLS   = "networking: {tls: {certificates: {server: {secretName: s}}}}, "
	)
	said := func(object conversion.Object) []string {
		return admission.SaidUnder("spec.config", admission.Review(nil, object))
	}

	DescribeTable("of every kind, in every version", func(spec, pattern string) {
		for _, version := range []string{"v1alpha1", "v1alpha2"} {
			admission.ExpectSaid(said(admission.Cluster(version, spec)), pattern)
			admission.ExpectSaid(said(admission.Node(version, spec)), pattern)
		}
		admission.ExpectSaid(said(admission.Valkey("", spec)), pattern)
	}, admission.DescribeSaid,
		Entry(nil, `persistence: {size: 1Gi}, config: {MaxMemory: 100MB, appendonly: "YES", save: '""', notify-keyspace-events: "", slave-lazy-flush: "no"}`, ""),
		Entry(nil, `config: {maxmemory-polcy: allkeys-lru}`, `refuses UnknownDirective: .*did you mean "maxmemory-policy"`),
		Entry(nil, `config: {lazyFreeLazyUserDel: "no"}`, `refuses UnknownDirective: .*did you mean "lazyfree-lazy-user-del"`),
		Entry(nil, `config: {"--maxmemory": "1"}`, `refuses UnknownDirective: .*one word.*did you mean "maxmemory"`),
		Entry(nil, `config: {zzzzzz: "1"}`, `refuses UnknownDirective: .*correct the name`),
		Entry(nil, on90+`config: {tls-auto-reload-interval: "60"}`, `refuses UnknownDirective: .*needs Valkey 9\.1`),
		Entry(nil, on90+`config: {log-format: json}`, `refuses InvalidDirectiveValue: .*needs Valkey 9\.1`),
		Entry(nil, `containers: [{name: server, image: "valkey/valkey:9.0.3"}], config: {hash-seed: a}`, `refuses UnknownDirective`),
		Entry(nil, on90+`containers: [{name: server, image: "valkey/valkey:9.1.0"}], config: {hash-seed: a}`, ""),
		Entry(nil, `containers: [{name: other, image: "valkey/valkey:9.0.3"}], config: {hash-seed: a}`, ""),
		Entry(nil, onNightly+`config: {brand-new: "1"}`, `warns UnverifiedDirective: .*brand-new`),
		Entry(nil, `image: "valkey/valkey:99.0", config: {maxmemory-policy: brand-new}`, `warns UnverifiedDirective`),
		Entry(nil, onNightly+`config: {maxmemory: 1Gi}`, `refuses InvalidDirectiveValue`),
		Entry(nil, onNightly+`config: {loglevel: "a\nport 0"}`, `refuses InvalidDirectiveValue: .*line break`),
		Entry(nil, onNightly+`config: {"a b": "1"}`, `refuses UnknownDirective`),
		Entry(nil, `config: {dynamic-hz: "yes"}`, `warns IneffectiveDirective: .*retired`),
		Entry(nil, `config: {events-per-io-thread: "2"}`, `warns IneffectiveDirective`),
		Entry(nil, on90+`config: {events-per-io-thread: "2"}`, ""),
		Entry(nil, `config: {search.threads: "2"}`, `refuses UnknownDirective: .*loadmodule`),
		Entry(nil, `config: {search.threads: "2", LoadModule: /search.so}`, `warns UnverifiedDirective: .*module`),
		Entry(nil, `config: {search.threads: "2"}, containers: [{name: server, args: [--loadmodule, /s.so]}]`, `warns UnverifiedDirective`),
		Entry(nil, `config: {threads: "2", loadmodule: /search.so}`, `refuses UnknownDirective`),
		Entry(nil, `config: {loadmodule: " "}`, `refuses InvalidDirectiveValue`),
		Entry(nil, `config: {Include: /x}`, `refuses ForbiddenDirective`),
		Entry(nil, onNightly+`config: {rename-command: "KEYS x"}`, `refuses ForbiddenDirective`),
		Entry(nil, `config: {TLS-Port: "1"}`, `refuses OwnedDirective: .*the tls field`),
		Entry(nil, `config: {maxmemory: 1Gi}`, `refuses InvalidDirectiveValue: .*write 1gb$`),
		Entry(nil, `config: {maxmemory: 1.5gb}`, `refuses InvalidDirectiveValue: .*write 1536mb$`),
		Entry(nil, `config: {maxmemory: 2 TB}`, `refuses InvalidDirectiveValue: .*write 2048gb$`),
		Entry(nil, `config: {maxmemory: gb}`, `refuses InvalidDirectiveValue`),
		Entry(nil, `config: {maxclients: 10k}`, `refuses InvalidDirectiveValue: .*write 10000$`),
		Entry(nil, `config: {appendonly: "true"}`, `refuses InvalidDirectiveValue: .*write "yes"$`),
		Entry(nil, `config: {appendonly: true}`, `warns IneffectiveDirective: .*no volume`),
		Entry(nil, `config: {save: "900 1"}`, `warns IneffectiveDirective: .*no volume`),
		Entry(nil, `config: {port: 6379, daemonize: false, dbfilename: dump.rdb, slave-read-only: "yes", dir: /data}`, ""),
		Entry(nil, `config: {port: 6380}`, `refuses OwnedDirective`),
		Entry(nil, `image: "valkey/valkey:9.2.0", config: {new-in-9-2: 1}`, `warns UnverifiedDirective`),
		Entry(nil, `image: "valkey/valkey:9", config: {new-in-9-2: 1}`, `warns UnverifiedDirective`),
		Entry(nil, `image: "valkey/valkey:9.2.0", config: {maxmemory-policy: new-policy}`, `warns UnverifiedDirective`),
		Entry(nil, `persistence: {size: 1Gi}, config: {save: "900  1"}`, `refuses InvalidDirectiveValue: .*write "900 1"$`),
		Entry(nil, `config: {maxmemory-policy: lru}`, `refuses InvalidDirectiveValue: .*allkeys-lru`),
		Entry(nil, `config: {shutdown-timeout: 5s}`, `refuses InvalidTimeout`),
		Entry(nil, `config: {maxmemory: 1gb, MaxMemory: 1024MB}`, ""),
		Entry(nil, `config: {slave-priority: "1", replica-priority: "2"}`, `refuses ConflictingDirectives`),
		Entry(nil, `config: {logfile: /data/log}`, ""),
		Entry(nil, `config: {logfile: /data/logs/log}`, `warns UnverifiedDirective`),
		Entry(nil, `config: {logfile: /var/log/valkey.log}`, `refuses UnusableDirective: .*read-only`),
		Entry(nil, `config: {logfile: /var/log/valkey.log}, containers: [{name: server, volumeMounts: [{name: data, mountPath: /var/log}]}]`, ""),
		Entry(nil, `config: {protected-mode: "yes"}`, ""),
		Entry(nil, `config: {tls-protocols: junk}`, ""),
		Entry(nil, `persistence: {size: 1Gi}, config: {appendfilename: a.aof}`, `warns UnverifiedDirective: .*new volumes only`),
	)

	DescribeTable("of a cluster", func(spec, pattern string) { admission.ExpectSaid(said(admission.Cluster("v1alpha2", spec)), pattern) }, admission.DescribeSaid,
		Entry(nil, `config: {slaveof: "no one"}`, `refuses OwnedDirective: .*the replicas field`),
		Entry(nil, `config: {databases: 16}`, `warns IneffectiveDirective: .*cluster-databases`),
		Entry(nil, `config: {databases: 16, cluster-databases: 16, cluster-enabled: true}`, ""),
		Entry(nil, withTLS+`config: {port: 6379}`, `refuses OwnedDirective`),
		Entry(nil, `config: {databases: 4}`, `warns IneffectiveDirective: .*cluster-databases`),
		Entry(nil, `config: {protected-mode: true}, users: [{name: default}]`, ""),
		Entry(nil, `config: {protected-mode: true}, users: [{name: default, permissions: nopass}]`, `refuses UnusableDirective`),
		Entry(nil, `replicas: 2, config: {maxclients: 8}`, `refuses UnusableDirective: .*at least 9`),
		Entry(nil, withTLS+`config: {tls-ciphers: "DEFAULT:!MEDIUM:@STRENGTH"}`, ""),
		Entry(nil, withTLS+`config: {tls-ciphers: "DEFAULT:!MEDIUM+"}`, `warns UnverifiedDirective`),
		Entry(nil, withTLS+`config: {tls-protocols: junk}`, `refuses UnusableDirective`),
		Entry(nil, withTLS+`config: {tls-ciphers: TLS_AES_256_GCM_SHA384}`, `refuses UnusableDirective: .*tls-ciphersuites`),
	)

	DescribeTable("of a plain node", func(spec, pattern string) { admission.ExpectSaid(said(admission.Node("v1alpha2", spec)), pattern) }, admission.DescribeSaid,
		Entry(nil, `config: {slaveof: "no one", masterauth: x, databases: 4}`, ""),
		Entry(nil, `serverConfigMapName: base, config: {search.threads: 2}`, `warns UnverifiedDirective`),
	)

	DescribeTable("on update", func(old, sent string, rules ...string) {
		Expect(admission.RulesOf(admission.Review(admission.Node("v1alpha2", old), admission.Node("v1alpha2", sent)).Refused)).To(ConsistOf(rules))
	}, admission.DescribeRow,
		Entry(nil, `config: {hash-seed: a}`, on90+`config: {hash-seed: a}`, "UnknownDirective"),
		Entry(nil, onNightly+`config: {brand-new: a}`, `config: {brand-new: a}`, "UnknownDirective"),
		Entry(nil, `config: {loadmodule: /m.so, m.x: 1}`, `config: {m.x: 1}`, "UnknownDirective"),
		Entry(nil, `config: {maxmemory: 1Gi}`, `config: {maxmemory: 1Gi, hz: 20}`),
		Entry(nil, `config: {maxmemory: 1Gi}`, `config: {maxmemory: 2Gi}`, "InvalidDirectiveValue"),
		Entry(nil, `config: {maxclients: 1}`, `config: {maxclients: 2}`),
		Entry(nil, `config: {maxclients: 2}`, `config: {maxclients: 1}`, "UnusableDirective"),
	)

	DescribeTable("never shows a password", func(config string) {
		Expect(said(admission.Node("v1alpha2", "config: {"+config+"}"))).To(And(Not(BeEmpty()), HaveEach(Not(ContainSubstring("hunter2")))))
	},
		Entry("that the operator owns", `requirepass: hunter2`),
		Entry("under a misspelt name", `requirepas: hunter2`),
		Entry("with a line break", `primaryauth: "hunter2\n"`),
		Entry("on a second line", `loglevel: "notice\nrequirepass hunter2"`),
		Entry("given twice", `primaryauth: hunter2, masterauth: hunter2b`),
		Entry("in a user", `user: "a on >hunter2"`),
		Entry("of a module", `loadmodule: /m.so, ldap.secret: hunter2`),
	)

	It("refuses a name of any length", func() {
		name := strings.Join(slices.Repeat([]string{"maxmemory"}, 100), "-")
		admission.ExpectSaid(said(admission.Node("v1alpha2", "config: {"+name+": 1}")), "refuses ")
	})
})
