package metadata

import (
	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/conversion"
	"valkey.io/valkey-operator/webhooks/validation/fault"
	"valkey.io/valkey-operator/webhooks/validation/workload"
)

// FailoverRequest is a value of the annotation valkey.io/failover that a write sets or changes.
type FailoverRequest struct {
	*workload.Workload
	value  string
	create bool
}

// NewFailoverRequest is nil unless the write sets or changes the annotation. An unchanged value is not judged,
// since the operator has answered it and its node may have gone since.
func NewFailoverRequest(stored conversion.Object, after *workload.Workload) *FailoverRequest {
	if after == nil || after.Set == nil {
		return nil
	}
	value, set := after.Object.GetAnnotations()[v1alpha2.AnnotationFailover]
	if old, had := stored.Annotation(v1alpha2.AnnotationFailover); !set || had && old == value {
		return nil
	}
	return &FailoverRequest{Workload: after, value: value, create: stored == nil}
}

// InvalidFailoverRequest finds a request that names none of the set's nodes.
func InvalidFailoverRequest(r *FailoverRequest, faults *fault.List) {
	naming, last := namingOf(r.Workload), r.Set.LastPosition()
	at, wellFormed := naming.Position(v1alpha2.FailoverTarget(r.value))
	// A backup may carry a request from before a scale-in, and must restore.
	if wellFormed && (r.create || at.Shard <= last.Shard && at.Index <= last.Index) {
		return
	}
	last.Index = r.Set.Replicas()
	nodes := naming.NodeName(topology.Position{})
	if last != (topology.Position{}) {
		nodes += " to " + naming.NodeName(last)
	}
	faults.Add("metadata.annotations["+v1alpha2.AnnotationFailover+"]", r.value,
		`must be NODE or NODE@ANYTHING, where NODE is one of this %s's ValkeyNodes (%s); name the one that is to become primary, or remove the annotation`,
		r.Set.KindName(), nodes)
}
