package v1alpha2

import corev1 "k8s.io/api/core/v1"

// Placement holds the pod's own scheduling fields.
type Placement struct {
	// Affinity is the pods' node affinity, pod affinity and pod anti-affinity.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// NodeSelector limits the pods to Kubernetes nodes with these labels.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`

	// Tolerations let the pods run on tainted Kubernetes nodes.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`

	// TopologySpreadConstraints spread the pods. One with no labelSelector is scoped to the pod's shard.
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitzero"`

	// PriorityClassName is the pods' priority class.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// Scheduling says where a cluster's pods run.
type Scheduling struct {
	Placement `json:",inline"`

	// Node spreads the pods over Kubernetes nodes.
	// +optional
	Node *NodeScheduling `json:"node,omitempty"`

	// Zone spreads the pods over zones, or pins them to zones.
	// +optional
	Zone *ZoneScheduling `json:"zone,omitempty"`
}

// NodeScheduling places pods by kubernetes.io/hostname.
type NodeScheduling struct {
	// Spread says which pods keep to different Kubernetes nodes.
	// +optional
	Spread *Spread `json:"spread,omitempty"`
}

// ZoneScheduling places pods by topology.kubernetes.io/zone.
type ZoneScheduling struct {
	// Spread says which pods spread evenly over zones.
	// +optional
	Spread *Spread `json:"spread,omitempty"`

	// Pinning gives each pod a fixed zone. It excludes zone spreading.
	// +optional
	Pinning *ZonePinning `json:"pinning,omitempty"`
}

// Spread names the groups of pods that are kept apart.
type Spread struct {
	// Shard keeps the pods of one shard apart.
	// +optional
	Shard *SpreadRule `json:"shard,omitempty"`

	// Primaries spreads the first pod of every shard, which starts as its primary. After a
	// failover the role moves back to it, once the cluster has been Ready for a minute.
	// +optional
	Primaries *SpreadRule `json:"primaries,omitempty"`

	// Pods spreads all pods of the cluster.
	// +optional
	Pods *SpreadRule `json:"pods,omitempty"`
}

// SpreadRule says how firmly one group of pods is spread.
type SpreadRule struct {
	// Mode is Required (a pod stays Pending otherwise), Preferred, or Disabled.
	// The default is Preferred for the pods of one shard, and Disabled for the other groups.
	// +optional
	Mode SpreadMode `json:"mode,omitempty"`
}

// EffectiveMode is the mode that the spec asks for, or Disabled if it names none.
func (r *SpreadRule) EffectiveMode() SpreadMode {
	if r == nil || r.Mode == "" {
		return SpreadDisabled
	}
	return r.Mode
}

// SpreadMode is the strength of a spread rule.
// +kubebuilder:validation:Enum=Disabled;Preferred;Required
type SpreadMode string

// The spread modes.
const (
	SpreadDisabled  SpreadMode = "Disabled"
	SpreadPreferred SpreadMode = "Preferred"
	SpreadRequired  SpreadMode = "Required"
)

// ZonePinning assigns zones in turn.
type ZonePinning struct {
	// Zones lists the zones. A pod runs in zones[(shard index + node index) % length].
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +listType=atomic
	// +required
	Zones []string `json:"zones,omitzero"`
}
