package nodeset

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/plan"
	"valkey.io/valkey-operator/controllers/topology"
)

func TestNodeSet(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Node set")
}

// waiting is a pass of a cluster in which nothing has changed for an hour.
func waiting(state v1alpha2.ClusterState, servers int) *Pass {
	p := &Pass{Plan: &plan.Plan{}, notes: &notes{}, status: &v1alpha2.Summary{State: state}}
	p.Views = Views{Lines: servers * servers, Known: servers * servers}
	for range servers {
		p.Members = append(p.Members, &Member{Node: &v1alpha2.ValkeyNode{}, Server: &topology.Server{}})
	}
	since := time.Now().Add(-time.Hour)
	p.notes.pace = pace{wait: change{value: p.awaited(), since: since}, servers: change{value: p.serverStates(), since: since}}
	return p
}

var _ = Describe("The next look at a set", func() {
	It("stays late while meetings begin and fail", func() {
		p := waiting(v1alpha2.StateInitializing, 2)
		p.Views.Lines++
		Expect(p.nextLook()).To(Equal(latest))
	})

	It("comes early again once a server takes a step", func() {
		p := waiting(v1alpha2.StateReconciling, 2)
		p.Members[1].Server.LinkUp = true
		Expect(p.nextLook()).To(BeNumerically("<", latest))
	})

	DescribeTable("is held back after a pass of a large cluster's change, and not after one of its repair", func(state v1alpha2.ClusterState, rests bool) {
		p, before := waiting(state, 120), time.Now()
		p.nextLook()
		Expect(p.notes.pace.restUntil.After(before)).To(Equal(rests))
	}, Entry(nil, v1alpha2.StateReconciling, true), Entry(nil, v1alpha2.StateDegraded, false), Entry(nil, v1alpha2.StateReady, false))
})
