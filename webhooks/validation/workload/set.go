package workload

import (
	"k8s.io/utils/ptr"

	"valkey.io/valkey-operator/api/agent"
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
)

// Set is a ValkeyCluster or a Valkey, as the rules that they share see it.
type Set struct {
	v1alpha2.NodeSet
	// Spec shows a Valkey as one shard.
	Spec v1alpha2.ValkeyClusterSpec
	Mode agent.Mode
	// Server is filled in once the workload is rendered.
	Server *Server
}

// Say picks the words that suit the kind.
func (s *Set) Say(ofCluster, ofValkey string) string {
	if s.Mode == agent.ModeCluster {
		return ofCluster
	}
	return ofValkey
}

// Scheduling is spec.scheduling, or empty.
func (s *Set) Scheduling() v1alpha2.Scheduling {
	return ptr.Deref(s.Spec.Scheduling, v1alpha2.Scheduling{})
}

// TLS is spec.networking.tls, or nil.
func (s *Set) TLS() *v1alpha2.TLS { return ptr.Deref(s.Spec.Networking, v1alpha2.Networking{}).TLS }

// Replicas is the number of replicas in each shard.
func (s *Set) Replicas() int { return int(ptr.Deref(s.Spec.Replicas, 0)) }

// LastPosition has the highest indices of any node. With no replicas, a roll may add a temporary one.
func (s *Set) LastPosition() topology.Position {
	return topology.Position{Shard: max(int(s.Spec.Shards), 1) - 1, Index: max(s.Replicas(), 1)}
}
