package validation

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"valkey.io/valkey-operator/api/v1alpha2"
)

// history is what the status of any kind says about which parts of the spec took effect.
type history struct {
	ObservedGeneration int64                  `json:"observedGeneration"`
	VolumeSize         *resource.Quantity     `json:"volumeSize"`
	UsedMemory         *resource.Quantity     `json:"usedMemory"`
	Shards             int32                  `json:"shards"`
	Topology           []v1alpha2.ShardStatus `json:"topology"`
	PodName            string                 `json:"podName"`
	Primary            string                 `json:"primary"`
}

func (w *workload) history() history {
	var h history
	if data, err := json.Marshal(w.status); err != nil || unboundedQuantity(w.status, "status", "") != nil || json.Unmarshal(data, &h) != nil {
		return history{}
	}
	return h
}

// noClaim and noServer hold only once this operator has reported. Until then nothing is known.
func (h history) noClaim() bool { return h.ObservedGeneration > 0 && h.VolumeSize == nil }

func (h history) noServer() bool {
	return h.ObservedGeneration > 0 && h.Shards == 0 && h.PodName == "" && h.Primary == "" &&
		!slices.ContainsFunc(h.Topology, func(shard v1alpha2.ShardStatus) bool { return len(shard.ServerIDs) > 0 })
}
