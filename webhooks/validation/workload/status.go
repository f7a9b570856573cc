package workload

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// Status is what the status of any kind says about which parts of the spec took effect.
type Status struct {
	ObservedGeneration int64                  `json:"observedGeneration"`
	VolumeSize         *resource.Quantity     `json:"volumeSize"`
	UsedMemory         *resource.Quantity     `json:"usedMemory"`
	Listeners          v1alpha2.Listeners     `json:"listeners"`
	Shards             int32                  `json:"shards"`
	Topology           []v1alpha2.ShardStatus `json:"topology"`
	PodName            string                 `json:"podName"`
	Primary            string                 `json:"primary"`
	Conditions         []metav1.Condition     `json:"conditions"`
}

// Status reads the stored status. One that cannot be read says nothing.
func (w *Workload) Status() Status {
	var s Status
	if data, err := json.Marshal(w.status); err != nil || UnboundedQuantity(w.status, "status", "") != nil || json.Unmarshal(data, &s) != nil {
		return Status{}
	}
	return s
}

// NoClaim reports that no PersistentVolumeClaim exists. It is false until this operator has written a status.
func (s Status) NoClaim() bool { return s.ObservedGeneration > 0 && s.VolumeSize == nil }

// NoServer reports that no server has started. It is false until this operator has written a status.
func (s Status) NoServer() bool {
	return s.ObservedGeneration > 0 && s.Shards == 0 && s.PodName == "" && s.Primary == "" &&
		!slices.ContainsFunc(s.Topology, func(shard v1alpha2.ShardStatus) bool { return len(shard.ServerIDs) > 0 })
}
