package v1alpha2

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodeSet is a resource that runs ValkeyNodes: a *ValkeyCluster or a *Valkey.
// +kubebuilder:object:generate=false
type NodeSet interface {
	metav1.Object
	runtime.Object
	// KindName is the kind's name, whether or not TypeMeta is filled in.
	KindName() string
	// SharedSpec is the fields that both kinds have. A Valkey is one shard. Maps and pointers are shared with the object.
	SharedSpec() ValkeyClusterSpec
	// Summary is the part of the status that both kinds have.
	Summary() Summary
	// SetSummary replaces that part.
	SetSummary(Summary)
}

// ControlledBySet reports whether a ValkeyCluster or a Valkey controls an object. Other API groups have kinds of those names too.
func ControlledBySet(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	return owner != nil && (owner.Kind == KindValkeyCluster || owner.Kind == KindValkey) &&
		strings.HasPrefix(owner.APIVersion, GroupVersion.Group+"/")
}

// Summary is the part of the status that every NodeSet has.
type Summary struct {
	ObservedGeneration int64
	State              ClusterState
	Reason             string
	Message            string
	FailoverRequest    *FailoverRequestStatus
	VolumeSize         *resource.Quantity
	Losses             []DataLoss
	Conditions         []metav1.Condition

	UsedMemory           *resource.Quantity
	ConnectionSecretName string

	UserConnectionSecretNames []string
	Endpoints                 []Endpoint
	Backup                    *BackupStatus
	Listeners                 Listeners
}

// FailoverRequestStatus is the outcome of a request made with the annotation valkey.io/failover.
type FailoverRequestStatus struct {
	// Value is the annotation's value.
	Value string `json:"value"`

	// Refusal is why the request was not carried out; absent if it was.
	// +optional
	Refusal string `json:"refusal,omitempty"`
}

// FailoverTarget is the ValkeyNode that a value of AnnotationFailover names.
func FailoverTarget(value string) string {
	node, _, _ := strings.Cut(value, "@")
	return node
}

// KindName implements NodeSet.
func (*ValkeyCluster) KindName() string { return KindValkeyCluster }

// SharedSpec implements NodeSet.
func (c *ValkeyCluster) SharedSpec() ValkeyClusterSpec { return c.Spec }

// Summary implements NodeSet.
func (c *ValkeyCluster) Summary() Summary {
	s := &c.Status
	return Summary{
		s.ObservedGeneration, s.State, s.Reason, s.Message, s.FailoverRequest, s.VolumeSize, s.Losses, s.Conditions,
		s.UsedMemory, s.ConnectionSecretName, s.UserConnectionSecretNames, s.Endpoints, s.Backup, s.Listeners,
	}
}

// SetSummary implements NodeSet.
func (c *ValkeyCluster) SetSummary(from Summary) {
	s := &c.Status
	s.ObservedGeneration, s.State, s.Reason, s.Message = from.ObservedGeneration, from.State, from.Reason, from.Message
	s.UsedMemory, s.ConnectionSecretName, s.Listeners = from.UsedMemory, from.ConnectionSecretName, from.Listeners
	s.UserConnectionSecretNames, s.Endpoints, s.Backup = from.UserConnectionSecretNames, from.Endpoints, from.Backup
	s.FailoverRequest, s.VolumeSize, s.Losses, s.Conditions = from.FailoverRequest, from.VolumeSize, from.Losses, from.Conditions
}

// KindName implements NodeSet.
func (*Valkey) KindName() string { return KindValkey }

// SharedSpec implements NodeSet.
func (v *Valkey) SharedSpec() ValkeyClusterSpec {
	s := &v.Spec
	return ValkeyClusterSpec{
		Shards: 1, Replicas: s.Replicas, ServerSpec: s.ServerSpec, Exporter: s.Exporter, Scheduling: s.Scheduling,
		Networking: s.Networking, Users: s.Users, PodDisruptionBudget: s.PodDisruptionBudget, Paused: s.Paused, DeletionProtection: s.DeletionProtection,
		Backup: s.Backup, Bootstrap: s.Bootstrap,
	}
}

// Summary implements NodeSet.
func (v *Valkey) Summary() Summary {
	s := &v.Status
	var losses []DataLoss
	for _, at := range s.Losses {
		losses = append(losses, DataLoss{Time: at})
	}
	return Summary{
		s.ObservedGeneration, s.State, s.Reason, s.Message, s.FailoverRequest, s.VolumeSize, losses, s.Conditions,
		s.UsedMemory, s.ConnectionSecretName, s.UserConnectionSecretNames, s.Endpoints, s.Backup, s.Listeners,
	}
}

// SetSummary implements NodeSet.
func (v *Valkey) SetSummary(from Summary) {
	s := &v.Status
	s.ObservedGeneration, s.State, s.Reason, s.Message = from.ObservedGeneration, from.State, from.Reason, from.Message
	s.UsedMemory, s.ConnectionSecretName, s.Listeners = from.UsedMemory, from.ConnectionSecretName, from.Listeners
	s.UserConnectionSecretNames, s.Endpoints, s.Backup = from.UserConnectionSecretNames, from.Endpoints, from.Backup
	s.FailoverRequest, s.VolumeSize, s.Losses, s.Conditions = from.FailoverRequest, from.VolumeSize, nil, from.Conditions
	for _, loss := range from.Losses {
		s.Losses = append(s.Losses, loss.Time)
	}
}
