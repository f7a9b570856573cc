package topology_test

import (
	"embed"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/topology"
)

// These are outputs of Valkey 9.1.0.
//
//go:embed testdata/*.txt testdata/nodes.conf
var outputs embed.FS

func viewOf(file string) topology.View {
	GinkgoHelper()
	text, err := outputs.ReadFile("testdata/" + file)
	Expect(err).NotTo(HaveOccurred())
	view, err := topology.ParseView(string(text))
	Expect(err).NotTo(HaveOccurred())
	return view
}

var _ = Describe("ParseView", func() {
	DescribeTable("reads IPv6 addresses, roles and slots, and skips a legacy migration", func(file string) {
		const me, other, replica = "6959487a8641958e1dbfaba1c20a6a6849d6f572", "8cdd63e276a0d62be2f77db2dd4b9ab4a59256d7", "f4211c8a1c720616ae547236f346edcbc63e73c4"
		view := viewOf(file)
		Expect(view).To(Equal(topology.View{
			me:      {ID: me, IP: "::1", Port: "27911", Myself: true, Primary: true, Epoch: 1, Slots: topology.Slots{{First: 0, Last: 5000}, {First: 5002, Last: 5002}}},
			other:   {ID: other, IP: "::1", Port: "27912", Primary: true, Epoch: 2, Slots: topology.Slots{{First: 5003, Last: 16383}}},
			replica: {ID: replica, IP: "::1", Port: "27913", PrimaryID: me, Epoch: 1},
		}))
		Expect(view.ReplicasOf(me)).To(ConsistOf(view[replica]))
		Expect(view.CanElectWithout(other)).To(BeFalse(), "one of two primaries is no majority")
	},
		Entry("in CLUSTER NODES", "ipv6.txt"),
		Entry("in nodes.conf", "nodes.conf"),
	)

	It("reads a new server, which does not know its own address", func() {
		me := viewOf("alone.txt").Myself()
		Expect(me.IP).To(BeEmpty())
		Expect(me.Slots).To(BeEmpty())
		Expect(me.Reachable()).To(BeTrue())
	})

	It("reads suspected, failed and half-met peers as unreachable", func() {
		view := viewOf("troubled.txt")
		Expect(view).To(ConsistOf(
			HaveField("Myself", true), HaveField("Suspected", true), HaveField("Failed", true), HaveField("Handshake", true),
		))
		for _, peer := range view {
			Expect(peer.IP).To(Equal("127.0.0.1"))
			Expect(peer.Reachable()).To(Equal(peer.Myself))
		}
		all, reachable := view.Voters()
		Expect([]int{all, reachable}).To(Equal([]int{2, 1}))
	})

	It("takes no address from a noaddr line, and ignores a hostname", func() {
		view, err := topology.ParseView("a 10.0.0.1:6379@16379,a.example myself,master - 0 0 1 connected\r\nb 10.0.0.2:6379@16379 master,noaddr - 0 0 2 disconnected\r\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(view["a"].IP).To(Equal("10.0.0.1"))
		Expect(view["b"].Reachable()).To(BeFalse())
	})

	DescribeTable("refuses", func(text, why string) {
		Expect(topology.ParseView(text)).Error().To(MatchError(ContainSubstring(why)))
	},
		Entry("no text", "", "flagged myself"),
		Entry("a view without its own line", "a :1@2 master - 0 0 0 connected", "flagged myself"),
		Entry("a cut line", "a :1@2 myself,master -", "want at least 8"),
		Entry("a bad epoch", "a :1@2 myself,master - 0 0 x connected", "epoch"),
		Entry("a bad slot", "a :1@2 myself,master - 0 0 0 connected 0-16384", "not a slot range"),
	)
})

func FuzzParseView(f *testing.F) {
	files, err := outputs.ReadDir("testdata")
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range files {
		text, err := outputs.ReadFile("testdata/" + file.Name())
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		view, err := topology.ParseView(text)
		if err != nil {
			return
		}
		g := NewWithT(t)
		g.Expect(view.Myself().Myself).To(BeTrue())
		for id, peer := range view {
			g.Expect(peer.ID).To(Equal(id))
			g.Expect(peer.Slots.Without(topology.AllSlots())).To(BeEmpty())
			g.Expect(topology.ParseSlots(peer.Slots.String())).To(Equal(peer.Slots))
		}
	})
}
