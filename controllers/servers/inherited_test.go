package servers_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/servers"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/test/integration/podrunner/loopback"
)

var _ = DescribeTable("A server with no agent is electable once it has owned slots or synced", func(ctx SpecContext, rights string) {
	connect := func(config string) (*loopback.Server, *servers.Conn) {
		server, endpoint := start(loopback.ServerOptions{Config: "cluster-enabled yes\nrepl-diskless-sync-delay 0\nuser narrow on >" + password + " " + rights + "\n" + config})
		endpoint.Username = "narrow"
		return server, dial(ctx, endpoint)
	}
	primary, toPrimary := connect("")
	replica, toReplica := connect("primaryuser nobody\nprimaryauth wrong")
	observe := func(conn *servers.Conn) AsyncAssertion { return Eventually(conn.Observe, time.Minute).WithContext(ctx) }
	id := must(loopback.Ask(primary.IP, "CLUSTER", "MYID"))
	Expect(toPrimary.ID(ctx)).To(Equal(id))
	observe(toPrimary).Should(HaveField("Electable", false))
	Expect(loopback.Ask(primary.IP, "CLUSTER", "ADDSLOTSRANGE", "0", "16383")).To(Equal("OK"))
	observe(toPrimary).Should(And(HaveField("Electable", true), HaveField("Slots", topology.AllSlots())))

	Expect(loopback.Ask(replica.IP, "CLUSTER", "MEET", primary.IP, "6379")).To(Equal("OK"))
	Eventually(loopback.Ask, time.Minute).WithArguments(replica.IP, "CLUSTER", "REPLICATE", id).Should(Equal("OK"))
	Eventually(loopback.Ask, time.Minute).WithArguments(primary.IP, "ACL", "LOG").Should(ContainSubstring("nobody"), "the replica has tried")
	observe(toReplica).Should(And(HaveField("PrimaryID", id), HaveField("Electable", false)))
	Expect(loopback.Ask(replica.IP, "CONFIG", "SET", "primaryuser", "admin", "primaryauth", password)).To(Equal("OK"))
	observe(toReplica).Should(And(HaveField("LinkUp", true), HaveField("Electable", true)))
	primary.Kill()
	observe(toReplica).Should(And(HaveField("LinkUp", false), HaveField("Electable", true)))
},
	Entry("with the fewest rights", "+info +cluster|info +cluster|nodes"),
	Entry("with all rights", "+@all"),
)
