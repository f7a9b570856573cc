package valkeycluster

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan/cluster"
)

func TestValkeyCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "ValkeyCluster")
}

var _ = DescribeTable("A status from an earlier release", func(primaryRun string, want cluster.ShardMemory) {
	Expect(memoryOf(&v1alpha2.ValkeyClusterStatus{Topology: []v1alpha2.ShardStatus{{PrimaryRun: primaryRun}}}).Shards[0]).To(Equal(want))
},
	Entry("gives the primary's process", "0a1b2c3d/7/9f8e7d6c", cluster.ShardMemory{Process: cluster.Process{ID: "0a1b2c3d", Epoch: 7, RunID: "9f8e7d6c"}}),
	Entry("gives a hand-over in flight", "0a1b2c3d/0/9f8e7d6c>db-0-1", cluster.ShardMemory{Process: cluster.Process{ID: "0a1b2c3d", RunID: "9f8e7d6c"}, Successor: "db-0-1"}),
	Entry("may have neither", "", cluster.ShardMemory{}),
)
