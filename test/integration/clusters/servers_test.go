package clusters_test

import (
	"context"
	"fmt"
	"net"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

func fields(ip string, words ...string) map[string]string {
	GinkgoHelper()
	answer, err := loopback.Fields(ip, words...)
	Expect(err).NotTo(HaveOccurred())
	return answer
}

func dial(ip string) *loopback.Session {
	GinkgoHelper()
	session, err := loopback.Dial(ip)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(session.Close)
	return session
}

// routed sends a command to the server that owns its key.
func routed(ip string, words ...string) (string, error) {
	answer, err := loopback.Ask(ip, words...)
	if err != nil && strings.HasPrefix(err.Error(), "MOVED ") {
		owner, _, _ := net.SplitHostPort(strings.Fields(err.Error())[2])
		return loopback.Ask(owner, words...)
	}
	return answer, err
}

func (s site) fill(ctx context.Context, count int, padding string) {
	GinkgoHelper()
	ip := s.ips(ctx)[0]
	for i := range count {
		Expect(routed(ip, "SET", fmt.Sprint("key", i), fmt.Sprint(i, padding))).To(Equal("OK"))
	}
}

func (s site) expectKeys(ctx context.Context, count int, padding string) {
	GinkgoHelper()
	ip := s.ips(ctx)[0]
	for i := range count {
		Expect(routed(ip, "GET", fmt.Sprint("key", i))).To(Equal(fmt.Sprint(i, padding)))
	}
}

// runs identifies the server processes, so that two equal results prove that none restarted.
func (s site) runs(ctx context.Context) []string {
	GinkgoHelper()
	var runs []string
	for _, pod := range s.pods(ctx) {
		Expect(pod.DeletionTimestamp).To(BeNil(), "%s is being deleted", pod.Name)
		runs = append(runs, fields(pod.Status.PodIP, "INFO", "server")["run_id"])
	}
	return runs
}

// expectConfig does not wait: Ready must mean that every server has the value.
func (s site) expectConfig(ctx context.Context, values map[string]string) {
	GinkgoHelper()
	for _, ip := range s.ips(ctx) {
		for name, value := range values {
			Expect(loopback.Config(ip, name)).To(Equal(value), "%s at %s", name, ip)
		}
	}
}

// expectFormed asks the servers themselves, once, whether they make a whole and balanced cluster.
func expectFormed(addresses map[string]string, shards, replicas int) {
	GinkgoHelper()
	Expect(addresses).To(HaveLen(shards * (replicas + 1)))
	shardAt := map[string]string{}
	for name, ip := range addresses {
		shardAt[ip] = name[:strings.LastIndexByte(name, '-')]
	}
	pictures, primaries := map[string]bool{}, 0
	for name, ip := range addresses {
		Expect(fields(ip, "CLUSTER", "INFO")).To(And(
			HaveKeyWithValue("cluster_state", "ok"), HaveKeyWithValue("cluster_slots_ok", "16384"),
			HaveKeyWithValue("cluster_size", fmt.Sprint(shards)), HaveKeyWithValue("cluster_known_nodes", fmt.Sprint(len(addresses))),
		), name)
		if replication := fields(ip, "INFO", "replication"); replication["role"] == "master" {
			primaries++
			Expect(replication).To(HaveKeyWithValue("connected_slaves", fmt.Sprint(replicas)), name)
		} else {
			Expect(replication).To(HaveKeyWithValue("master_link_status", "up"), name)
			Expect(loopback.Config(ip, "cluster-replica-no-failover")).To(Equal("no"), "%s could not take over", name)
			Expect(shardAt[replication["master_host"]]).To(Equal(shardAt[ip]), "%s follows another shard's primary", name)
		}
		pictures[pictureAt(ip, shards)] = true
	}
	Expect(primaries).To(Equal(shards))
	Expect(pictures).To(HaveLen(1), "the servers disagree")
}

// pictureAt is a server's view, less what differs from one viewer to the next.
func pictureAt(ip string, shards int) string {
	GinkgoHelper()
	view, err := loopback.Ask(ip, "CLUSTER", "NODES")
	Expect(err).NotTo(HaveOccurred())
	picture := map[string]any{}
	for line := range strings.Lines(view) {
		words := strings.Fields(line)
		// A replica alone acts on its nofailover flag, so its peers may learn of a change later.
		picture[words[0]] = []any{strings.TrimSuffix(strings.TrimPrefix(words[2], "myself,"), ",nofailover"), words[3], words[8:]}
		if strings.Contains(words[2], "master") {
			Expect(countSlots(words[8:])).To(BeNumerically("~", 16384/shards, 1), line)
		}
	}
	return fmt.Sprint(picture)
}

func countSlots(ranges []string) (count int) {
	for _, text := range ranges {
		var first, last int
		if read, _ := fmt.Sscanf(text, "%d-%d", &first, &last); read == 1 {
			last = first
		}
		count += last - first + 1
	}
	return count
}
