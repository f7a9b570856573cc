// Package overview joins what the status, the pods and their agents say of a ValkeyCluster or a Valkey.
package overview

import (
	"time"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Overview is one object as it is now. Its JSON form is an interface: add to it, but rename nothing.
// What is not known is absent, never zero.
type Overview struct {
	Kind      string                `json:"kind"`
	Namespace string                `json:"namespace"`
	Name      string                `json:"name"`
	State     v1alpha2.ClusterState `json:"state"`
	Reason    string                `json:"reason,omitempty"`
	Message   string                `json:"message,omitempty"`
	Paused    bool                  `json:"paused"`
	// Shards are in order. A Valkey has one.
	Shards []Shard `json:"shards"`
	// Blockers stand between the object and its spec.
	Blockers []Notice `json:"blockers"`
	// Warnings need a person, and hold nothing up.
	Warnings []Notice `json:"warnings"`
	// Gaps say, once for each cause, why something is not known.
	Gaps []Gap `json:"unknown"`
}

// Shard is a primary and its replicas.
type Shard struct {
	Index     int    `json:"index"`
	Slots     string `json:"slots,omitempty"`
	SlotCount int    `json:"slotCount,omitempty"`
	// Primary is the node that the operator last saw as the primary.
	Primary string `json:"primary,omitempty"`
	// Leaving is true of a shard beyond spec.shards.
	Leaving bool   `json:"leaving,omitempty"`
	Nodes   []Node `json:"nodes"`
}

// Node is a ValkeyNode, its pod and its server.
type Node struct {
	Name  string `json:"name"`
	Role  string `json:"role,omitempty"`
	Ready bool   `json:"ready"`
	// Reason is why the node is not ready.
	Reason string `json:"reason,omitempty"`
	// InSync is whether a replica follows its primary.
	InSync         *bool  `json:"inSync,omitempty"`
	Offset         *int64 `json:"offset,omitempty"`
	LagBytes       *int64 `json:"lagBytes,omitempty"`
	UsedMemory     *int64 `json:"usedMemoryBytes,omitempty"`
	MaxMemory      *int64 `json:"maxMemoryBytes,omitempty"`
	Pod            string `json:"pod,omitempty"`
	KubernetesNode string `json:"kubernetesNode,omitempty"`
	// Zone is empty where the Kubernetes node is known to have none.
	Zone        *string `json:"zone,omitempty"`
	RollPending bool    `json:"rollPending,omitempty"`
	// Temporary is true of a replica that only carries a roll, and Leaving of a node that is being deleted.
	Temporary bool `json:"temporary,omitempty"`
	Leaving   bool `json:"leaving,omitempty"`
}

// Notice is something that a person may need to know.
type Notice struct {
	// Node is empty where the notice is about the whole object.
	Node    string     `json:"node,omitempty"`
	Reason  string     `json:"reason"`
	Message string     `json:"message"`
	Since   *time.Time `json:"since,omitempty"`
}

// What a Gap can be about.
const (
	GapNodes = "nodes"
	GapPods  = "lag, memory and placement"
	GapAgent = "lag and memory"
	GapZone  = "zone"
)

// Gap is one cause of missing facts.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Nodes are those affected; none means all.
	Nodes []string `json:"nodes,omitempty"`
}
