package topology_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("A PrimaryConfig", func() {
	It("gives a primary its term before the agent has recorded it, and a replica none", func() {
		server := topology.ReplicatedServer{Data: agent.DataStatus{Term: 1}, Config: agent.PrimaryConfig{Term: 2}}
		Expect(server.Term()).To(BeEquivalentTo(1))
		server.Primary = true
		Expect(server.Term()).To(BeEquivalentTo(2))
	})
})

var _ = Describe("Contact", func() {
	at := func(second int) time.Time { return time.Unix(1e9+int64(second), 0) }
	replica := func(silence time.Duration) *topology.ReplicatedServer {
		return &topology.ReplicatedServer{PrimarySilence: silence}
	}

	It("never moves back", func() {
		var c topology.Contact
		c.Heard(at(10), 2*time.Second)
		c.Heard(at(11), 9*time.Second)
		Expect(c.Lost(at(12))).To(Equal(4 * time.Second))
	})

	It("counts from the first look that finds the parties apart", func() {
		var c topology.Contact
		c.Apart(at(5))
		c.Apart(at(8))
		Expect(c.Lost(at(9))).To(Equal(4 * time.Second))
		c.Touch(at(10))
		c.Apart(at(20))
		Expect(c.Lost(at(21))).To(Equal(time.Second))
	})

	DescribeTable("follows a member's link", func(server *topology.ReplicatedServer, down bool, lost time.Duration) {
		var c topology.Contact
		c.Apart(at(0))
		c.Follow(at(20), server, down)
		Expect(c.Lost(at(20))).To(Equal(lost))
	},
		Entry("which a silent one may have", nil, false, time.Duration(0)),
		Entry("which one that is down has not", nil, true, 20*time.Second),
		Entry("by a replica's own count", replica(3*time.Second), false, 3*time.Second),
		Entry("which a held one has not", replica(topology.Never), false, 20*time.Second),
		Entry("which a primary has not", &topology.ReplicatedServer{Server: topology.Server{Primary: true}}, false, 20*time.Second),
	)
})

var _ = Describe("Naming", func() {
	DescribeTable("reads a position back from its name", func(naming topology.Naming, at topology.Position, name string) {
		Expect(naming.NodeName(at)).To(Equal(name))
		read, ok := naming.Position(name)
		Expect(ok).To(BeTrue())
		Expect(read).To(Equal(at))
	},
		Entry("in a Valkey", topology.Naming{Owner: "a-1", Mode: agent.ModeReplication}, topology.Position{Index: 2}, "a-1-2"),
		Entry("in a cluster", topology.Naming{Owner: "a", Mode: agent.ModeCluster}, topology.Position{Shard: 1, Index: 2}, "a-1-2"),
	)

	DescribeTable("reads none of a Valkey's from another name", func(name string) {
		_, ok := topology.Naming{Owner: "v", Mode: agent.ModeReplication}.Position(name)
		Expect(ok).To(BeFalse())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "w-0"), Entry(nil, "v-"), Entry(nil, "v-0-0"), Entry(nil, "v-01"), Entry(nil, "v-16384"))
})
