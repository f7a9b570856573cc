package supervisor

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/cmd/valkey-agent/decide"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = DescribeTable("A demoted nodes.conf boots, at a new address, as the successor's replica", func(secure bool) {
	opts := loopback.ServerOptions{Config: "cluster-enabled yes\ncluster-node-timeout 2000\nrepl-diskless-sync-delay 0\n", Files: map[string]string{}}
	if secure {
		opts.Config, opts.Files = opts.Config+loopback.TLSConfig, must(loopback.NewCertificate("db"))
	}
	former, successor := startServer(opts), startServer(opts)
	joinShard(former.Socket, former.IP, successor.Socket)
	id := must(loopback.Ask(former.Socket, "CLUSTER", "MYID"))
	Expect(loopback.Ask(former.Socket, "SET", "key", "value")).To(Equal("OK"))
	Expect(loopback.Ask(former.Socket, "CLUSTER", "SAVECONFIG")).To(Equal("OK"))
	Eventually(loopback.Ask).WithArguments(successor.Socket, "DBSIZE").Should(Equal("1"))
	former.Kill()
	Expect(loopback.Ask(successor.Socket, "CLUSTER", "FAILOVER", "TAKEOVER")).To(Equal("OK"))

	named := decide.Peer{Address: successor.IP, ClusterServer: &topology.ClusterServer{ID: must(loopback.Ask(successor.Socket, "CLUSTER", "MYID"))}}
	opts.Files[nodesFile] = demote(string(must(os.ReadFile(filepath.Join(former.Dir, nodesFile)))), named)
	returned := startServer(opts)
	Expect(loopback.Ask(returned.Socket, "SET", "key", "other")).Error().To(HaveOccurred())
	Expect(loopback.Ask(returned.Socket, "CLUSTER", "MYID")).To(Equal(id))
	Eventually(loopback.Fields).WithArguments(returned.Socket, "INFO", "replication").Should(follow(successor.IP))
	Expect(loopback.Ask(returned.Socket, "DBSIZE")).To(Equal("1"))
	Expect(returned.Log.String()).NotTo(ContainSubstring("Configuration change detected"), "it was never a primary")
	Eventually(loopback.Ask).WithArguments(successor.Socket, "CLUSTER", "REPLICAS", named.ID).Should(HavePrefix(id + " " + returned.IP + ":"))
}, Entry("in plaintext", false), Entry("with TLS", true))

var _ = It("A demoted nodes.conf keeps IPv6 addresses whole, and drops slots in migration", func() {
	view := must(topology.ParseView(demote(
		"me fd00::1:6379@16379,,tls-port=0,shard-id=s myself,master - 0 0 3 connected 0-99 [7->-other]\n"+
			"other fd00::9:6379@16379,,tls-port=0,shard-id=t master - 0 0 1 connected 100-16383\nvars currentEpoch 3 lastVoteEpoch 0\n",
		decide.Peer{Address: "fd00::2", ClusterServer: &topology.ClusterServer{ID: "successor"}})))
	Expect(view).To(Equal(topology.View{
		"me":        {ID: "me", IP: "fd00::1", Port: "6379", Myself: true, PrimaryID: "successor", Epoch: 3},
		"successor": {ID: "successor", IP: "fd00::2", Port: "6379", Primary: true, Epoch: 3, Slots: must(topology.ParseSlots("0-99"))},
		"other":     {ID: "other", IP: "fd00::9", Port: "6379", Primary: true, Epoch: 1, Slots: must(topology.ParseSlots("100-16383"))},
	}))
})
