package topology_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/controllers/topology"
)

func holding(data topology.Server) topology.ClusterServer {
	return topology.ClusterServer{Server: data}
}

var _ = DescribeTable("The newer copy", func(newer, older topology.ClusterServer) {
	Expect(newer.NewerThan(&older)).To(BeTrue())
	Expect(older.NewerThan(&newer)).To(BeFalse())
},
	Entry("is one that has synced", holding(topology.Server{Electable: true}), holding(topology.Server{Offset: 9, Keys: 9})),
	Entry("has the higher offset, even with no keys left", holding(topology.Server{Electable: true, Offset: 2}), holding(topology.Server{Electable: true, Offset: 1, Keys: 9})),
	Entry("has keys, among restarted ones", holding(topology.Server{Keys: 1}), holding(topology.Server{Offset: 9})),
	Entry("has more keys, where one has no offset", holding(topology.Server{Keys: 9}), holding(topology.Server{Offset: 9, Keys: 8})),
	Entry("has the lower ID in a tie", topology.ClusterServer{ID: "a"}, topology.ClusterServer{ID: "b"}),
)

var _ = Describe("A position", func() {
	It("is read back from its name", func() {
		at := topology.Position{Shard: 12, Index: topology.MaxIndex}
		naming := topology.Naming{Owner: "a-1"}
		read, ok := naming.Position(naming.NodeName(at))
		Expect(ok).To(BeTrue())
		Expect(read).To(Equal(at))
	})

	DescribeTable("is not read from another name", func(name string) {
		_, ok := topology.Naming{Owner: "c"}.Position(name)
		Expect(ok).To(BeFalse())
	},
		Entry(nil, "d-0-0"), Entry(nil, "c-0"), Entry(nil, "c-0-0-0"), Entry(nil, "c-01-0"), Entry(nil, "c-+1-0"), Entry(nil, "c--1-0"), Entry(nil, "c-16384-0"),
	)
})
