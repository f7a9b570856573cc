package differential

import (
	"fmt"
	"math"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/catalog"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
)

// configSource makes configs. Each has some plain entries and one that is put to the test,
// so that a fault seldom hides behind another.
type configSource struct {
	dice
	release *catalog.Release
	// fixed are all the values of directives that name a host or a path, or that could exhaust the machine. None is ever altered.
	fixed map[string][]string
	// queue holds the directives that have not had their turn in this round.
	queue []catalog.Directive
}

func newConfigSource(release *catalog.Release, root string) *configSource {
	// A replica dials its primary, so that must be a port of ours.
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	DeferCleanup(listener.Close)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	certificate, key := filepath.Join(root, agent.CertFile), filepath.Join(root, agent.KeyFile)
	loopback := []string{"", "127.0.0.1", "::1", "127.0.0.256", "127.0.0.01", "::ffff:127.0.0.1", "::1%lo", ":::1", " 127.0.0.1"}
	return &configSource{dice: newDice(), release: release, fixed: map[string][]string{
		"replicaof": {
			"", "no one", "NO  ONE", "no", "127.0.0.1 " + port, " 127.0.0.1  +" + port, "127.0.0.1:" + port,
			"127.0.0.1 65536", "127.0.0.1 -1", "127.0.0.1 x", "127.0.0.1 " + port + " 1",
		},
		"cluster-announce-client-ipv4": loopback, "cluster-announce-client-ipv6": loopback,
		"cluster-announce-ip": loopback[:3], "replica-announce-ip": loopback[:3], "rdma-bind": loopback[:2],
		"cluster-announce-hostname": {"", "localhost", "local_host", "localhost:1", strings.Repeat("_", 256)},
		"logfile":                   {"", "log", "./log", `""`, "missing/log", ".", "log/", strings.Repeat("l", 256)},
		"pidfile":                   {"", "pid", "missing/pid"},
		"cluster-config-file":       {"", "n.conf"},
		"appendfilename":            {"", "a.aof", "a b", "a/b", `a\b`, strings.Repeat("a", 241), strings.Repeat("a", 242)},
		"tls-client-cert-file":      {"", certificate, "missing"},
		"tls-client-key-file":       {"", key, "missing"},
		"tls-dh-params-file":        {"", "missing"},
		"tls-ca-cert-dir":           {"", root, "missing"},
		"syslog-enabled":            {"no", "NO", "false", "maybe"},
		"rdma-port":                 {"0", "-1", "65536", port},
		"maxclients":                {"0", "1", "3", "13", "14", "500", "1k", "-1", "4294967295", "4294967296"},
		"databases":                 {"0", "1", "16", "4096", "-1", "016", "2147483648"},
		"cluster-databases":         {"0", "1", "16", "4096", "-1", "016", "2147483648"},
		"io-threads":                {"0", "1", "2", "4", "257", "two"},
		"watchdog-period":           {"0", "600000", "-1", "1s"},
		"timeout":                   {"0", "300", "2147483647", "2147483648", "-1", "5m", "+300"},
	}}
}

// samples seed the directives with a grammar of their own. The first is valid.
var samples = map[string][]string{
	"save": {
		"900 1", "900 1 300 10", "", `""`, "900", "0 1", "1 0", "1 -1", "+900 01", "900  1", " 900 1", "900 1 ", "900,1", `"900 1"`, "15m 1", "no",
		"900 4294967296",
	},
	"client-output-buffer-limit": {
		"replica 256mb 64mb 60", "normal 0 0 0 pubsub 32mb 8mb 60", "SLAVE 1g 1G +5", "primary 0 0 0", "master 0 0 0", "replica 1Gi 0 0",
		"replica 1gb 1gb", "pubsub gb 0 0", "pubsub 0 0 -1", "pubsub 0 0 2147483648", "pubsub 0 0 1m", "", "pubsub 0 0 0 pubsub 1gb 0 0",
	},
	"oom-score-adj-values":              {"0 200 800", "-2000 0 2000", "0 0 2001", "1 2", "1 2 3 4", "+1 02 3", "800 200 0", "1 2 x", ""},
	"latency-tracking-info-percentiles": {"50 99 99.9", "", "0 100", "100.1", "-1", "1e1 .5 5.", "+5", "nan", "inf", "0x10", "1e-400", "50,99", "p99"},
	"proc-title-template": {
		"{title} {listen-addr}", "valkey", "{title}", "{port}{tls-port}", "{server-mode}", "{unixsocket}", "{config-file}", "{{x}", "{x}", "{", "}", "{}", "", " ",
	},
	"shutdown-on-sigterm":             {"save now", "failover", "save nosave", "default force", "safe", "now  force", "now,force", ""},
	"shutdown-on-sigint":              {"nosave", "NOSAVE Save", "now now", "later", " now"},
	"notify-keyspace-events":          {"KEA", "", `""`, "Ex", "Kg$lshzxetmdn", "kea", "K E", "EE", "Q"},
	"tls-protocols":                   {"TLSv1.2 TLSv1.3", "tlsv1.3", "TLSv1.1 TLSv1.2", "TLSv1.1", "TLSv1.2,TLSv1.3", "1.3", "TLSv1.2  TLSv1.3", ""},
	"tls-ciphers":                     {"DEFAULT:!MEDIUM", "HIGH", "ECDHE-RSA-AES256-GCM-SHA384", "TLS_AES_256_GCM_SHA384", "junk", "junk:HIGH", ""},
	"tls-ciphersuites":                {"TLS_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256:junk", "HIGH", "TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384", "tls_aes_128_gcm_sha256", ""},
	"locale-collate":                  {"C", "", "POSIX", "xx_XX.UTF-8"},
	"hash-seed":                       {"seed", "", strings.Repeat("s", 256), strings.Repeat("s", 257)},
	"cluster-announce-human-nodename": {"node-1", "a b", "a;b", "a,b=c", "é"},
}

var (
	strays    = []string{" ", "  ", "\t", "\n", "\x00", `"`, "'", `\`, "#", "0", "-", "+", ".", "%", "b", "é", "\u212a"}
	freeTexts = []string{"", "a", "two words", `say "x"`, `it's`, `back\slash`, `\x41`, "# no comment", "é☃", "0-1", "a\nport 0", "tab\t"}
	numbers   = []string{
		"0", "1", "-1", "-0", "+5", "05", "5.0", "5e3", "0x10", "1k", "5s", " 5", "5 ", "", `""`, "1_000", "five", "100%",
		"2147483647", "2147483648", "-2147483649", "9223372036854775807", "9223372036854775808", "18446744073709551616",
	}
	sizes = []string{
		"1b", "2k", "2KB", "10m", "10Mb", "1g", "1GB", "010mb", "1Gi", "512Mi", "1GiB", "1.5gb", "1tb", "1 gb", "-1mb", "gb",
		"0%", "50%", "101%", "05%", "%", "8589934592gb", "1kbb",
	}
)

// plain is a value that the catalog calls valid.
func (s *configSource) plain(directive catalog.Directive) string {
	switch {
	case s.fixed[directive.Name] != nil:
		return directive.Default
	case samples[directive.Name] != nil:
		return samples[directive.Name][0]
	case directive.Type == catalog.TypeBool:
		return s.recase(pick(s.dice, "yes", "no"))
	case directive.Type == catalog.TypeEnum:
		return s.recase(pick(s.dice, directive.Values...))
	case directive.Range != nil:
		least := max(directive.Range.Min, 0)
		return strconv.FormatInt(least+s.Int64N(int64(min(directive.Range.Max-uint64(least), 100000))+1), 10)
	}
	return directive.Default
}

// daring is a value at or past the edge of what is valid.
func (s *configSource) daring(directive catalog.Directive) string {
	if values := s.fixed[directive.Name]; values != nil {
		return pick(s.dice, values...)
	}
	if s.oneIn(5) {
		return s.slip(s.plain(directive), strays...)
	}
	switch bounds := directive.Range; {
	case samples[directive.Name] != nil:
		return pick(s.dice, samples[directive.Name]...)
	case directive.Type == catalog.TypeBool:
		return pick(s.dice, "yes", "No", "true", "false", "1", "0", "on", "y", "", `"yes"`)
	case directive.Values != nil:
		newest := catalog.Releases()[len(catalog.Releases())-1]
		later, _ := newest.Directive(directive.Name)
		return pick(s.dice, slices.Concat(directive.Values, later.Values, []string{"", "true", "lru", "yes no"})...)
	case bounds != nil && s.oneIn(2):
		return pick(s.dice, fmt.Sprint(bounds.Min), fmt.Sprint(max(bounds.Min, math.MinInt64+1)-1),
			fmt.Sprint(bounds.Max), fmt.Sprint(min(bounds.Max, math.MaxUint64-1)+1))
	case bounds != nil && directive.Type != catalog.TypeInteger && !s.oneIn(3):
		return pick(s.dice, sizes...)
	case bounds != nil:
		return pick(s.dice, numbers...)
	}
	return pick(s.dice, freeTexts...)
}

// subject gives each directive its turn, and those with hand-written checks many more.
func (s *configSource) subject() catalog.Directive {
	if len(s.queue) == 0 {
		for _, directive := range s.release.Directives {
			s.queue = append(s.queue, directive)
			if samples[directive.Name] != nil || s.fixed[directive.Name] != nil {
				s.queue = append(s.queue, directive, directive, directive)
			}
		}
		s.Shuffle(len(s.queue), func(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] })
	}
	next := s.queue[0]
	s.queue = s.queue[1:]
	return next
}

func (s *configSource) spelling(directive catalog.Directive) string {
	return s.recase(pick(s.dice, append([]string{directive.Name}, directive.Aliases...)...))
}

// value sometimes writes text as the JSON number or boolean that YAML makes of it.
func (s *configSource) value(text string) v1alpha2.ConfigValue {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && fmt.Sprint(n) == text && s.oneIn(2) {
		return v1alpha2.ConfigValue{Raw: []byte(text)}
	}
	if (text == "yes" || text == "no") && s.oneIn(2) {
		return v1alpha2.ConfigValue{Raw: []byte(strconv.FormatBool(text == "yes"))}
	}
	return v1alpha2.ConfigString(text)
}

func (s *configSource) next() (mode, v1alpha2.Config) {
	subject := s.subject()
	m := mode{Clustered: s.oneIn(2), TLS: s.oneIn(8) || strings.HasPrefix(subject.Name, "tls-") && !s.oneIn(4)}
	config, used := v1alpha2.Config{}, []string{subject.Name, "protected-mode", "mptcp", "repl-mptcp", "oom-score-adj"}
	for range s.IntN(4) {
		other := pick(s.dice, s.release.Directives...)
		if _, owned := render.OwnedDirective(other.Name, m.Clustered); !owned && !slices.Contains(used, other.Name) {
			config[s.spelling(other)], used = s.value(s.plain(other)), append(used, other.Name)
		}
	}
	_, owned := render.OwnedDirective(subject.Name, m.Clustered)
	switch roll := s.IntN(20); {
	case roll == 0:
		config[s.strangeName(subject)] = s.value("0")
	case roll == 1:
		config[s.spelling(subject)] = s.value(s.plain(subject))
		config[strings.ToUpper(s.spelling(subject))] = s.value(s.plain(subject))
	case roll < 5 || owned:
		config[s.spelling(subject)] = s.value(s.plain(subject))
	default:
		config[s.spelling(subject)] = s.value(s.daring(subject))
	}
	return m, config
}

// strangeName is misspelt, retired, of another release, of a module that is not loaded, or no directive at all.
func (s *configSource) strangeName(near catalog.Directive) string {
	if s.oneIn(2) {
		// Two different slips can never undo each other into a real name, whose value would then be untamed.
		return s.slip(near.Name, "_", " ", "x", "\n", ".") + pick(s.dice, "s-", "_", "-x")
	}
	names := []string{"", "search.threads", "include", "user", "rename-command", "sentinel", "#", "tls-auto-reload-interval", "hash-seed"}
	for _, release := range catalog.Releases() {
		names = append(names, release.Retired...)
	}
	return s.recase(pick(s.dice, names...))
}
