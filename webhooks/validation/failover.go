package validation

import (
	"fmt"

	"valkey.io/valkey-operator/api/v1alpha2"
	"valkey.io/valkey-operator/controllers/topology"
	"valkey.io/valkey-operator/conversion"
)

// failoverRequest is a value of the annotation valkey.io/failover that a write sets or changes.
type failoverRequest struct {
	*workload
	value  string
	create bool
}

// newFailoverRequest is nil where the write makes none. An old value has been answered, and may name a node that has since gone.
func newFailoverRequest(stored conversion.Object, after *workload) *failoverRequest {
	if after == nil || after.set == nil {
		return nil
	}
	value, set := after.object.GetAnnotations()[v1alpha2.AnnotationFailover]
	if old, had := stored.Annotation(v1alpha2.AnnotationFailover); !set || had && old == value {
		return nil
	}
	return &failoverRequest{workload: after, value: value, create: stored == nil}
}

func invalidFailoverRequest(r *failoverRequest) []Fault {
	naming, last := r.naming(), lastPosition(r.set)
	at, wellFormed := naming.Position(v1alpha2.FailoverTarget(r.value))
	// A backup may carry a request from before a scale-in, and must restore.
	if wellFormed && (r.create || at.Shard <= last.Shard && at.Index <= last.Index) {
		return nil
	}
	last.Index = replicasOf(r.set)
	nodes := naming.NodeName(topology.Position{})
	if last != (topology.Position{}) {
		nodes += " to " + naming.NodeName(last)
	}
	return []Fault{{Path: "metadata.annotations[" + v1alpha2.AnnotationFailover + "]", Value: r.value, Detail: fmt.Sprintf(
		`must be NODE or NODE@ANYTHING, where NODE is one of this %s's ValkeyNodes (%s); name the one that is to become primary, or remove the annotation`,
		r.set.KindName(), nodes)}}
}
