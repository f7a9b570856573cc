package topology_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/topology"
)

var _ = Describe("An agent's word", func() {
	It("is read back with any flags, and has only a host name's characters", func() {
		for bits := range 1 << 6 {
			word := topology.Word{Term: 7, Offset: 1 << 62, Live: bits&1 > 0, Final: bits&2 > 0, Alone: bits&4 > 0, Emptied: bits&8 > 0, Stopping: bits&16 > 0, PowerCut: bits&32 > 0}
			read, ok := topology.ParseWord(word.String())
			Expect(ok).To(BeTrue())
			Expect(read).To(Equal(word))
			Expect(word.String()).To(MatchRegexp(`^[a-z0-9.-]+$`))
		}
	})

	It("keeps its spelling, and passes over a later agent's flags", func() {
		word := topology.Word{Term: 3, Offset: 40, Live: true, Final: true, Alone: true, Emptied: true, Stopping: true, PowerCut: true}
		Expect(word.String()).To(Equal("3.40.-lfaesp"))
		read, _ := topology.ParseWord("3.40.-lxfaespz")
		Expect(read).To(Equal(word))
	})

	DescribeTable("is not read from other text", func(text string) {
		word, ok := topology.ParseWord(text)
		Expect(ok).To(BeFalse())
		Expect(word).To(BeZero())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "3.-l"), Entry(nil, "3.4."), Entry(nil, "leaf"))
})

var _ = Describe("A charter", func() {
	DescribeTable("keeps its spelling", func(charter topology.Charter, text string) {
		Expect(charter.String()).To(Equal(text))
		Expect(topology.ParseCharter(text)).To(Equal(charter))
	},
		Entry(nil, topology.Charter{Term: 1}, "1.-"),
		Entry(nil, topology.Charter{Term: 12, Fence: true}, "12.-f"),
		Entry(nil, topology.Charter{Term: 3, Alone: true}, "3.-a"),
	)

	DescribeTable("is not read from other text", func(text string) {
		Expect(topology.ParseCharter(text)).To(BeZero())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "cache.example"), Entry("a host name that starts with a number", "3.cafe.example"))

	It("gives a primary its term before the agent has recorded it, and a replica none", func() {
		server := topology.Server{Replication: &topology.Replication{Word: topology.Word{Term: 1}, Charter: topology.Charter{Term: 2}}}
		Expect(server.Term()).To(BeEquivalentTo(1))
		server.Primary = true
		Expect(server.Term()).To(BeEquivalentTo(2))
	})
})

var _ = Describe("Contact", func() {
	at := func(second int) time.Time { return time.Unix(1e9+int64(second), 0) }
	replica := func(silence time.Duration) *topology.Server {
		return &topology.Server{Replication: &topology.Replication{PrimarySilence: silence}}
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

	DescribeTable("follows a member's link", func(server *topology.Server, down bool, lost time.Duration) {
		var c topology.Contact
		c.Apart(at(0))
		c.Follow(at(20), server, down)
		Expect(c.Lost(at(20))).To(Equal(lost))
	},
		Entry("which a silent one may have", nil, false, time.Duration(0)),
		Entry("which one that is down has not", nil, true, 20*time.Second),
		Entry("by a replica's own count", replica(3*time.Second), false, 3*time.Second),
		Entry("which a held one has not", replica(topology.Never), false, 20*time.Second),
		Entry("which a primary has not", &topology.Server{Peer: topology.Peer{Primary: true}, Replication: &topology.Replication{}}, false, 20*time.Second),
	)
})

var _ = Describe("Naming", func() {
	DescribeTable("reads a position back from its name", func(naming topology.Naming, at topology.Position, name string) {
		Expect(naming.NodeName(at)).To(Equal(name))
		read, ok := naming.Position(name)
		Expect(ok).To(BeTrue())
		Expect(read).To(Equal(at))
	},
		Entry("in a Valkey", topology.Naming{Owner: "a-1", Unsharded: true}, topology.Position{Index: 2}, "a-1-2"),
		Entry("in a cluster", topology.Naming{Owner: "a"}, topology.Position{Shard: 1, Index: 2}, "a-1-2"),
	)

	DescribeTable("reads none of a Valkey's from another name", func(name string) {
		_, ok := topology.Naming{Owner: "v", Unsharded: true}.Position(name)
		Expect(ok).To(BeFalse())
	}, Entry(nil, ""), Entry(nil, "3"), Entry(nil, "w-0"), Entry(nil, "v-"), Entry(nil, "v-0-0"), Entry(nil, "v-01"), Entry(nil, "v-16384"))
})
