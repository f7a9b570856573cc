package clusters_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = It("A server that drops a replica's messages as stale is brought to agree", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 2, replicas: 1}")
	s.fill(ctx, 20, "")
	viewer, replica := s.addresses(ctx)["db-1-1"], s.cluster(ctx).Status.Topology[0].ServerIDs["db-0-1"]

	// No command reorders messages on the bus, so the viewer restarts from the state that this leaves.
	dir, err := loopback.Config(viewer, "dir")
	Expect(err).NotTo(HaveOccurred())
	pid, err := strconv.Atoi(fields(viewer, "INFO", "server")["process_id"])
	Expect(err).NotTo(HaveOccurred())
	Expect(syscall.Kill(pid, syscall.SIGSTOP)).To(Succeed())
	path := filepath.Join(dir, "nodes.conf")
	nodes, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	line := regexp.MustCompile(`(?m)^(` + replica + ` \S+) slave\S* \S+ (\d+ \d+) \d+ `)
	Expect(nodes).To(MatchRegexp(line.String()))
	Expect(os.WriteFile(path, line.ReplaceAll(nodes, []byte("$1 master - $2 50 ")), 0o600)).To(Succeed())
	Expect(syscall.Kill(pid, syscall.SIGKILL)).To(Succeed())

	Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status", mentioning("db-1-1 does not agree with db-0-1")))
	s.await(ctx, v1alpha2.StateReady, v1alpha2.ReasonClusterHealthy)
	expectFormed(s.addresses(ctx), 2, 1)
	Expect(fields(s.addresses(ctx)["db-0-0"], "CLUSTER", "INFO")).To(HaveKeyWithValue("cluster_my_epoch", "51"), "it is just past the stale one")
	s.expectKeys(ctx, 20, "")
})

var _ = It("A replica that takes over only some of its primary's slots gets the rest, with their keys", func(ctx SpecContext) {
	s := newSite(ctx)
	s.form(ctx, "{shards: 1, replicas: 1}")
	s.fill(ctx, 200, "")
	replica := dial(s.addresses(ctx)["db-0-1"])
	Eventually(replica.Do).WithArguments("DBSIZE").Should(Equal("200"))
	// In one transaction, the primary cannot tell it of the slots again.
	for _, command := range [][]string{{"MULTI"}, {"CLUSTER", "DELSLOTSRANGE", "0", "1999"}, {"CLUSTER", "FAILOVER", "TAKEOVER"}, {"EXEC"}} {
		Expect(replica.Do(command...)).Error().NotTo(HaveOccurred())
	}
	Eventually(s.cluster).WithArguments(ctx).Should(HaveField("Status.Topology", ConsistOf(HaveField("Primary", "db-0-1"))))
	s.awaitWhole(ctx, 1, 1)
	s.expectKeys(ctx, 200, "")
	Expect(loopback.Calls(s.addresses(ctx)["db-0-0"], "cluster|migrateslots")).To(BeNumerically(">", 0))
})
