package validation

import (
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/render"
	"valkey.io/valkey-operator/controllers/topology"
)

// nodeSet is a ValkeyCluster or a Valkey, as the rules that they share see it.
type nodeSet struct {
	v1alpha2.NodeSet
	// Spec shows a Valkey as one shard.
	Spec v1alpha2.ValkeyClusterSpec
	// setup is set once the workload is rendered.
	setup *serverSetup
}

func (s *nodeSet) sharded() bool { return render.ModeOfSet(s) == agent.ModeCluster }

// say picks the words that suit the kind.
func (s *nodeSet) say(ofCluster, ofValkey string) string {
	if s.sharded() {
		return ofCluster
	}
	return ofValkey
}

func schedulingOf(set *nodeSet) v1alpha2.Scheduling {
	return ptr.Deref(set.Spec.Scheduling, v1alpha2.Scheduling{})
}

func replicasOf(set *nodeSet) int { return int(ptr.Deref(set.Spec.Replicas, 0)) }

// lastPosition has the highest indices of any node. With no replicas, a roll may add a temporary one.
func lastPosition(set *nodeSet) topology.Position {
	return topology.Position{Shard: max(int(set.Spec.Shards), 1) - 1, Index: max(replicasOf(set), 1)}
}
