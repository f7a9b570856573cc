package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/backup"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

const operatorPassword = "the operator's"

// set is the servers of one object. They have the users that the operator renders, beside an open default user.
type set struct {
	owner   backup.Owner
	cluster bool
	config  string
	// program is empty for Valkey.
	program             string
	primaries, replicas []*loopback.Server
	sessions            map[string]*loopback.Session
}

func newSet(cluster bool, config string) *set {
	return &set{owner: backup.Owner{Namespace: "shop", Name: "db", UID: strings.ToLower(rand.Text())}, cluster: cluster, config: config, sessions: map[string]*loopback.Session{}}
}

func (s *set) startServer() *loopback.Server {
	GinkgoHelper()
	wanting := &v1alpha2.Valkey{Spec: v1alpha2.ValkeySpec{Backup: &v1alpha2.Backup{}, Bootstrap: &v1alpha2.Bootstrap{}}}
	passwords, config := map[string][]byte{agent.OperatorUser: []byte(operatorPassword)}, "save \"\"\nrepl-diskless-sync-delay 0\n"
	if s.program == "" {
		// Rendered apart, since a recovery turns the importer off, and an import takes the recovery's writes.
		config += render.ACL{}.WithImporter(render.ImportCopying, passwords).File() + render.ACL{}.WithBackupUsers(wanting, passwords).File() + "enable-debug-command yes\n"
	}
	if s.cluster {
		config += "cluster-enabled yes\ncluster-node-timeout 1000\ncluster-allow-replica-migration no\ncluster-require-full-coverage no\n"
	}
	server := must(loopback.StartServer(loopback.ServerOptions{Config: config + s.config, Program: s.program}))
	DeferCleanup(server.Stop)
	s.sessions[server.IP] = must(loopback.Dial(server.IP))
	DeferCleanup(s.sessions[server.IP].Close)
	return server
}

func valkey(config string) *set { return shaped("", 0, config) }

func cluster(shards int, config string) *set { return shaped("", shards, config) }

// shaped is a single server if it has no shards.
func shaped(program string, shards int, config string) *set {
	GinkgoHelper()
	s := newSet(shards > 0, config)
	if s.program = program; shards == 0 {
		s.primaries = append(s.primaries, s.startServer())
		return s
	}
	for shard := range shards {
		s.addShard(topology.EvenShare(shard, shards))
	}
	s.awaitAgreement()
	return s
}

func (s *set) addShard(slots topology.Slots) *loopback.Server {
	server := s.startServer()
	for _, r := range slots {
		s.on(server, "CLUSTER", "ADDSLOTSRANGE", r.First, r.Last)
	}
	for _, other := range s.primaries {
		s.on(server, "CLUSTER", "MEET", other.IP, agent.ClientPort)
	}
	s.primaries = append(s.primaries, server)
	return server
}

func (s *set) awaitAgreement() {
	GinkgoHelper()
	for _, server := range s.primaries {
		Eventually(loopback.Fields).WithArguments(server.IP, "CLUSTER", "INFO").Should(And(
			HaveKeyWithValue("cluster_state", "ok"), HaveKeyWithValue("cluster_slots_ok", "16384"), HaveKeyWithValue("cluster_known_nodes", strconv.Itoa(len(s.ips())))))
		Eventually(func() string { return s.on(server, "CLUSTER", "NODES") }).ShouldNot(ContainSubstring("handshake"))
	}
}

// addReplica is for the first shard.
func (s *set) addReplica() *loopback.Server {
	GinkgoHelper()
	replica := s.startServer()
	if s.replicas = append(s.replicas, replica); s.cluster {
		s.on(replica, "CLUSTER", "MEET", s.primaries[0].IP, agent.ClientPort)
		s.awaitAgreement()
		Eventually(loopback.Ask).WithArguments(replica.IP, "CLUSTER", "REPLICATE", s.on(s.primaries[0], "CLUSTER", "MYID")).Should(Equal("OK"))
	} else {
		s.on(replica, "REPLICAOF", s.primaries[0].IP, agent.ClientPort)
	}
	Eventually(info).WithArguments(replica).Should(HaveKeyWithValue("master_link_status", "up"))
	return replica
}

func info(server *loopback.Server) map[string]string {
	GinkgoHelper()
	return must(loopback.Fields(server.IP, "INFO"))
}

func (s *set) ips() (ips []string) {
	for _, server := range slices.Concat(s.primaries, s.replicas) {
		ips = append(ips, server.IP)
	}
	return ips
}

func text(words []any) (texts []string) {
	for _, word := range words {
		texts = append(texts, fmt.Sprint(word))
	}
	return texts
}

func (s *set) on(server *loopback.Server, words ...any) string {
	GinkgoHelper()
	return must(s.sessions[server.IP].Do(text(words)...))
}

// do sends a command to the primary that takes it.
func (s *set) do(words ...any) string {
	GinkgoHelper()
	var reply string
	var err error
	for _, primary := range s.primaries {
		if reply, err = s.sessions[primary.IP].Do(text(words)...); err == nil || !strings.HasPrefix(err.Error(), "MOVED") {
			break
		}
	}
	Expect(err).NotTo(HaveOccurred(), "%.100v", words)
	return reply
}

func (s *set) everywhere(words ...any) {
	GinkgoHelper()
	for _, primary := range s.primaries {
		s.on(primary, words...)
	}
}

// content describes each key of each database, with all that a client can learn of it, and each library.
func (s *set) content() map[string]string {
	GinkgoHelper()
	return s.contentBy(s.describe)
}

func (s *set) contentBy(describe func(*loopback.Server, string) string) map[string]string {
	GinkgoHelper()
	all := map[string]string{}
	for _, primary := range s.primaries {
		for name := range info(primary) {
			if database, isDatabase := strings.CutPrefix(name, "db"); isDatabase && !strings.Contains(name, "_") {
				s.on(primary, "SELECT", database)
				for key := range strings.SplitSeq(s.on(primary, "KEYS", "*"), "\n") {
					Expect(all).NotTo(HaveKey(name + " " + key))
					all[name+" "+key] = describe(primary, key)
				}
			}
		}
		s.on(primary, "SELECT", 0)
		// Every shard must have them all.
		var libraries string
		if s.program != redis6 {
			libraries = s.on(primary, "FUNCTION", "LIST", "WITHCODE")
		}
		all["libraries "+strings.Join(slices.Sorted(strings.SplitSeq(libraries, "\n")), " ")] = ""
	}
	return all
}

func (s *set) describe(server *loopback.Server, key string) string {
	kind := s.on(server, "TYPE", key)
	parts := []string{kind, s.on(server, "DEBUG", "DIGEST-VALUE", key), s.on(server, "PEXPIRETIME", key)}
	switch kind {
	case "hash":
		fields := slices.Sorted(strings.SplitSeq(s.on(server, "HKEYS", key), "\n"))
		parts = append(parts, must(s.sessions[server.IP].Do(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields...)...)))
	case "stream":
		// Replication carries neither the times at which consumers were seen, nor the layout in memory.
		lines := strings.Split(s.on(server, "XINFO", "STREAM", key, "FULL", "COUNT", 0), "\n")
		for i, line := range lines {
			if i == 0 || !slices.Contains([]string{"seen-time", "active-time", "radix-tree-keys", "radix-tree-nodes", "entries-read", "lag"}, lines[i-1]) {
				parts = append(parts, line)
			}
		}
	}
	return strings.Join(parts, " ")
}

// expectContent names only the keys that differ, since all of them would drown the report.
func (s *set) expectContent(want map[string]string, filters ...func(map[string]string) map[string]string) {
	GinkgoHelper()
	got := s.content()
	for _, filter := range filters {
		got = filter(got)
	}
	expectSame(got, maps.Clone(want))
}

func expectSame(got, want map[string]string) {
	GinkgoHelper()
	for key, value := range maps.Clone(got) {
		if wanted, found := want[key]; found && wanted == value {
			delete(got, key)
			delete(want, key)
		}
	}
	Expect(got).To(Equal(want))
}

func (s *set) expectEmpty() {
	GinkgoHelper()
	s.expectContent(map[string]string{"libraries ": ""})
}
